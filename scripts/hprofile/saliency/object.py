"""Object saliency (Iyer et al. 2018): how far the outputs move when one object is ablated."""

from collections.abc import Iterator

import numpy as np

from hprofile.arrays import Arrays, NamedInputs, as_floats, map_values, take
from hprofile.config.methods import Object
from hprofile.datasets import LabeledDataset
from hprofile.interventions import Hide, Hold, Screen
from hprofile.policies.agent import Agent
from hprofile.saliency.common import layer_outputs
from hprofile.saliency.effects import LazyMaps, as_maps


def explain(agent: Agent, data: LabeledDataset, settings: Object) -> Iterator[NamedInputs[LazyMaps]]:
    """Yield each object's ‖Δoutputs‖₂, scaled to sum to 1 in each sample."""
    means = data.feature_means()
    for samples in data.chunk_slices():
        x = map_values(as_floats, take(data.inputs, samples))
        labels = take(data.input_labels, samples)
        unaltered = layer_outputs(agent, x, settings.layer)
        effects = np.zeros(data.areas[samples].shape)
        for label in range(1, len(data.objects) + 1):
            ablated = layer_outputs(agent, _without(x, labels, label, means, settings.fill), settings.layer)
            effects[:, label] = np.linalg.norm(ablated - unaltered, axis=1)
        with np.errstate(invalid="ignore"):  # a sample that no object moves is NaN
            effects /= effects.sum(axis=1, keepdims=True)
        yield as_maps(effects, data, samples)


def _without(x: Arrays, labels: Arrays, label: int, means: Arrays, fill: float | None) -> Arrays:
    """Hide an object in each frame of the images, and hold its features of vectors at their means."""
    hidden = {name: x[name].copy() for name in x.keys() - means.keys()}
    for name, images in hidden.items():
        for sample, frame in np.argwhere((labels[name] == label).any(axis=(2, 3))):
            frame_labels = labels[name][sample, frame]
            masks = {"ablated": frame_labels == label, "all": frame_labels > 0}
            images[sample, frame] = Hide(["ablated"], fill).on_screen(Screen(images[sample, frame], masks.copy)).pixels
    return Hold({name: labels[name] == label for name in means}, means).on_observation(x | hidden)
