"""Object saliency (Iyer et al. 2018): how far the outputs move when one object is taken away."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from hprofile.arrays import as_dict, from_dict
from hprofile.config.methods import Object
from hprofile.datasets import LabeledDataset
from hprofile.interventions.background import surrounding_colour
from hprofile.policies.agent import Agent
from hprofile.saliency.common import chunks, feature_means, normalized, readout


def _hidden(images: torch.Tensor, labels: np.ndarray, label: int, fill: float | None) -> torch.Tensor:
    result = images.numpy().copy()
    for index in np.argwhere((labels == label).any(axis=(2, 3))):
        frame, frame_labels = result[*index], labels[*index]
        mask = frame_labels == label
        frame[mask] = surrounding_colour(frame, mask, frame_labels > 0) if fill is None else fill
    return torch.from_numpy(result)


def explain(agent: Agent, data: LabeledDataset, settings: Object) -> Iterator[Any]:
    """Yield ‖Δoutputs‖₂, spread evenly over each object's features. A vector's features are set to their means."""
    outputs, means = readout(agent, settings.layer), feature_means(data)
    for samples, x in chunks(data):
        labels = {name: array[samples].astype(np.int64) for name, array in as_dict(data.labels).items()}
        unaltered = outputs(x)
        change = torch.zeros(len(unaltered), len(data.objects) + 1)
        for label in range(1, len(data.objects) + 1):
            without = {
                name: torch.where(torch.from_numpy(labels[name] == label), means[name], part)
                if name in means
                else _hidden(part, labels[name], label, settings.fill)
                for name, part in as_dict(x).items()
            }
            change[:, label] = (outputs(from_dict(without)) - unaltered).norm(dim=1)
        per_feature = change / torch.from_numpy(data.areas[samples]).clamp(min=1)
        maps = {
            name: per_feature.gather(1, torch.from_numpy(array).flatten(1)).reshape(array.shape)
            for name, array in labels.items()
        }
        yield normalized(from_dict(maps))
