"""Perturbation saliency (Eq. 9–10; Greydanus et al. 2018): ½‖ΔF_c‖² when one spot is blurred."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.ndimage
import torch
from torch import Tensor

from hprofile.agents.agent import Agent
from hprofile.arrays import NamedInputs, as_dict, from_dict
from hprofile.config.methods import Perturbation
from hprofile.datasets import LabeledDataset
from hprofile.saliency.common import chunks, feature_means, normalized, readout
from hprofile.saliency.perturbation.local import Window, local_response

# From a change added to a window of one input, to each sample's ½‖ΔF_c‖².
Response = Callable[[Window, Tensor], Tensor]


def explain(agent: Agent, data: LabeledDataset, settings: Perturbation) -> Iterator[Any]:
    """Yield the maps, scaled to sum to 1 in each sample."""
    means, activations = feature_means(data), readout(agent, settings.layer)
    for _, x in chunks(data):
        maps, unaltered = {}, activations(x)
        for name, part in as_dict(x).items():
            respond: Response = functools.partial(_full_response, activations, as_dict(x), name, unaltered)
            if name in means:
                maps[name] = _vector_map(part, means[name], respond)
            else:
                respond = local_response(agent, x, settings.layer) or respond
                maps[name] = _image_map(part, settings, respond, newest=_frame_channels(data, part.shape[1]))
        yield normalized(from_dict(maps))


def _frame_channels(data: LabeledDataset, channels: int) -> int:
    """Count the channels of one frame of an image: all of a colour's, and a camera's depth with them."""
    frames = data.settings.get("frames")
    if not isinstance(frames, int) or frames < 1:  # the settings may be a user's, who means something else by it
        return 3 if channels == 3 else 1
    return max(channels // frames, 1)


def unscaled(agent: Agent, x: Tensor, settings: Perturbation, where: Tensor | None = None) -> Tensor:
    """Compute the maps of images. Given a (y, x) mask, only the grid points that bear on it are computed."""
    activations = readout(agent, settings.layer)
    full: Response = functools.partial(_full_response, activations, as_dict(x), None, activations(x))
    return _image_map(x, settings, local_response(agent, x, settings.layer) or full, where)


def _full_response(
    activations: Callable[[Any], Tensor], x: NamedInputs, name: Any, unaltered: Tensor, window: Window, change: Tensor
) -> Tensor:
    altered = x[name].clone()
    altered[:, *window] += change
    return (activations(from_dict(x | {name: altered})) - unaltered).square().sum(1) / 2


def _vector_map(x: Tensor, mean: Tensor, respond: Response) -> Tensor:
    """Replace each feature in turn by its mean over the dataset."""
    change = mean - x
    return torch.stack([respond((slice(i, i + 1),), change[:, i : i + 1]) for i in range(x.shape[1])], dim=1)


def _image_map(
    x: Tensor, settings: Perturbation, respond: Response, where: Tensor | None = None, newest: int = 1
) -> Tensor:
    """Blur each spot in turn. Eq. 9 is I + M ⊙ (A − I), so nothing changes outside the mask or on a flat picture."""
    frames = slice(0 if settings.frames == "all" else x.shape[1] - newest, x.shape[1])
    sharp = x[:, frames].numpy()
    change = torch.from_numpy(scipy.ndimage.gaussian_filter(sharp, settings.blur_sigma, axes=(2, 3)) - sharp)
    rows, columns = (list(_masks(size, settings)) for size in x.shape[2:])
    y_weights, x_weights = (_bilinear(size, settings.stride) for size in x.shape[2:])
    bearing = y_weights.T @ (torch.ones(x.shape[2:]) if where is None else where.float()) @ x_weights
    scores = [
        respond((frames, ys, xs), change[:, :, ys, xs] * torch.outer(y_mask, x_mask)) if bears else torch.zeros(len(x))
        for ((ys, y_mask), (xs, x_mask)), bears in zip(itertools.product(rows, columns), bearing.flatten(), strict=True)
    ]
    grid = torch.stack(scores, dim=1).unflatten(1, (len(rows), len(columns)))
    maps = torch.zeros_like(x)
    maps[:, frames] = (y_weights @ grid @ x_weights.T)[:, None]
    return maps


def _masks(size: int, settings: Perturbation) -> Iterator[tuple[slice, Tensor]]:
    """Yield where each grid point's Gaussian is not 0 along one axis, and its values there. Its peak is 1."""
    radius = int(settings.truncate * settings.mask_sigma)
    for centre in range(0, size, settings.stride):
        span = slice(max(centre - radius, 0), min(centre + radius + 1, size))
        yield span, torch.exp(-(((torch.arange(span.start, span.stop) - centre) / settings.mask_sigma) ** 2) / 2)


def _bilinear(size: int, stride: int) -> Tensor:
    """Give (pixels, grid points) weights that are linear between grid points, and held past the last."""
    points = np.arange(0, size, stride)
    return torch.from_numpy(
        np.stack([np.interp(np.arange(size), points, unit) for unit in np.eye(len(points))], 1)
    ).float()
