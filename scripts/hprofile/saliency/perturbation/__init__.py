"""Perturbation saliency (Eq. 9–10; Greydanus et al. 2018): ½‖ΔF_c‖² when one spot is blurred."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import scipy.ndimage
import torch
from torch import Tensor
from torch.nn.functional import pad

from hprofile.config.methods import Perturbation
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent, Tensors, as_tensors
from hprofile.saliency.common import chunks, normalized, readout
from hprofile.saliency.perturbation.local import Window, local_response

# From changes that are added to a window of one input, and the sample that each is for, to their ½‖ΔF_c‖².
Response = Callable[[Window, Tensor, Tensor], Tensor]

# With fewer samples a whole row of the grid is one batch. A batch for each point would mostly read the weights.
FEW_SAMPLES = 18


def explain(agent: Agent, data: LabeledDataset, settings: Perturbation) -> Iterator[Tensors]:
    """Yield the maps, scaled to sum to 1 in each sample."""
    means, activations = as_tensors(data.feature_means()), readout(agent, settings.layer)
    for _, x in chunks(data):
        maps, unaltered = {}, activations(x)
        for name, part in x.items():
            respond: Response = functools.partial(_full_response, activations, x, name, unaltered)
            if name in means:
                maps[name] = _vector_map(part, means[name], respond)
            else:
                respond = local_response(agent, x, settings.layer) or respond
                maps[name] = _image_map(part, settings, respond, newest=_frame_channels(data, part.shape[1]))
        yield normalized(maps)


def _frame_channels(data: LabeledDataset, channels: int) -> int:
    """Count the channels of one frame of an image: all of a colour's, and a camera's depth with them."""
    frames = data.settings.get("frames")
    if not isinstance(frames, int) or frames < 1:  # the settings may be a user's, who means something else by it
        return 3 if channels == 3 else 1
    return max(channels // frames, 1)


def unscaled(agent: Agent, x: Tensor, settings: Perturbation, where: Tensor | None = None) -> Tensor:
    """Compute the maps of images. Given a (y, x) mask, only the grid points that bear on it are computed."""
    activations = readout(agent, settings.layer)
    inputs = {None: x}
    full: Response = functools.partial(_full_response, activations, inputs, None, activations(inputs))
    return _image_map(x, settings, local_response(agent, inputs, settings.layer) or full, where)


def _full_response(
    activations: Callable[[Tensors], Tensor],
    x: Tensors,
    name: str | None,
    unaltered: Tensor,
    window: Window,
    change: Tensor,
    samples: Tensor,
) -> Tensor:
    altered = {key: part[samples] for key, part in x.items()}
    altered[name][:, *window] += change
    return (activations(altered) - unaltered[samples]).square().sum(1) / 2


def _vector_map(x: Tensor, mean: Tensor, respond: Response) -> Tensor:
    """Replace each feature in turn by its mean over the dataset."""
    change, samples = mean - x, torch.arange(len(x))
    return torch.stack([respond((slice(i, i + 1),), change[:, i : i + 1], samples) for i in range(x.shape[1])], dim=1)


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
    grid = torch.zeros(len(x), len(rows), len(columns))
    for row, (ys, y_mask) in enumerate(rows):
        points = bearing[row].nonzero()[:, 0].tolist()
        for batch in [points] if points and len(x) < FEW_SAMPLES else [[point] for point in points]:
            xs, x_masks = _side_by_side([columns[point] for point in batch])
            changes = change[:, None, :, ys, xs] * (y_mask[:, None] * x_masks[:, None, None])
            samples = torch.arange(len(x)).repeat_interleave(len(batch))
            grid[:, row, batch] = respond((frames, ys, xs), changes.flatten(0, 1), samples).view(len(x), -1)
    maps = torch.zeros_like(x)
    maps[:, frames] = (y_weights @ grid @ x_weights.T)[:, None]
    return maps


def _side_by_side(masks: list[tuple[slice, Tensor]]) -> tuple[slice, Tensor]:
    """Return the span that holds all of these ascending masks, and each one padded to it."""
    start, stop = masks[0][0].start, masks[-1][0].stop
    return slice(start, stop), torch.stack([pad(mask, (span.start - start, stop - span.stop)) for span, mask in masks])


def _masks(size: int, settings: Perturbation) -> Iterator[tuple[slice, Tensor]]:
    """Yield where each grid point's Gaussian is not 0 along one axis, and its values there. Its peak is 1."""
    radius = int(settings.truncate * settings.mask_sigma)
    for centre in range(0, size, settings.stride):
        span = slice(max(centre - radius, 0), min(centre + radius + 1, size))
        yield span, torch.exp(-(((torch.arange(span.start, span.stop) - centre) / settings.mask_sigma) ** 2) / 2)


def _bilinear(size: int, stride: int) -> Tensor:
    """Return (pixels, grid points) weights that are linear between grid points, and held past the last."""
    points = np.arange(0, size, stride)
    return torch.from_numpy(
        np.stack([np.interp(np.arange(size), points, unit) for unit in np.eye(len(points))], 1)
    ).float()
