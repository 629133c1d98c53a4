"""What SB3 does to an observation before its network sees it, in operations that LRP and gradients can follow."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hprofile.agents.sb3.spaces import Space
from hprofile.arrays import NamedInputs, as_dict, from_dict
from hprofile.errors import HProfileError

BRIGHTEST = 16  # no image in 0–1 gets there, even with SmoothGrad's noise


class Normalization(NamedTuple):
    """VecNormalize's."""

    statistics: NamedInputs  # by input, something with a `mean` and a `var`. Those of a live model go on changing
    epsilon: float
    clip: float


def normalization_of(wrapper: Any) -> Normalization | None:
    """None for a VecNormalize that touches only rewards."""
    if wrapper is None or not wrapper.norm_obs:
        return None
    return Normalization(as_dict(wrapper.obs_rms), float(wrapper.epsilon), float(wrapper.clip_obs))


class Inputs(nn.Module):
    """From hprofile's form, with images channel-first and in 0–1, to the form that the policy's extractor takes."""

    def __init__(self, spaces: NamedInputs, normalize_images: bool, normalization: Normalization | None = None) -> None:
        super().__init__()
        self.spaces, self.normalize_images, self.normalization = spaces, normalize_images, normalization
        for name, statistics in (normalization.statistics if normalization else {}).items():
            if name not in spaces or statistics.mean.shape != spaces[name].shape:
                raise HProfileError(
                    f"VecNormalize's statistics have the shape {_named({name: statistics.mean.shape})}, but the policy"
                    f" takes {self._expected()}. They are another agent's, or frames were stacked after normalising;"
                    " in that case, wrap the network in hprofile.Agent and normalise in preprocess=."
                )

    def _expected(self) -> Any:
        return _named({name: space.shape for name, space in self.spaces.items()})

    def forward(self, x: Any) -> Any:
        given = as_dict(x)
        if given.keys() != self.spaces.keys():
            raise ValueError(f"each must be {self._expected()}.")
        return from_dict(
            {name: self._scaled(name, self._shaped(given[name], space)) for name, space in self.spaces.items()}
        )

    def _shaped(self, x: Tensor, space: Space) -> Tensor:
        shape, width = tuple(x.shape[1:]), x.shape[1:].numel()
        if space.categories and width == len(space.categories):
            return _one_hot(x.reshape(len(x), -1), space.categories)
        if shape == space.shape or (space.categories and shape == (space.width,)):
            return x
        if len(shape) == 3 and (*shape[1:], shape[0]) == space.shape:  # SB3 moves the channels of uint8 images alone
            return x.permute(0, 2, 3, 1)
        if shape == (1, *space.shape) and len(shape) == 3:  # to SB3 a lone grey frame is no image
            return x[:, 0] * 255 if space.dtype == "uint8" else x[:, 0]
        if len(shape) == 1 and len(space.shape) != 3 and width == space.width:
            return x.reshape(len(x), *space.shape)
        raise ValueError(f"each must be {self._expected()}.")

    def _scaled(self, name: Any, x: Tensor) -> Tensor:
        space, normalization = self.spaces[name], self.normalization
        divided = self.normalize_images and space.is_image
        if space.is_bytes and x.detach().max() > BRIGHTEST:
            raise HProfileError("this agent takes images as uint8 or as floats in 0–1, and got floats far above 1.")
        if not normalization or name not in normalization.statistics:
            return x * 255 if space.is_bytes and not divided else x
        # VecNormalize declares the images that it normalises to be floats within its clipping range.
        if space.is_bytes or (len(space.shape) == 3 and space.low == -normalization.clip == -space.high):
            x = x * 255
        statistics = normalization.statistics[name]
        mean, variance = (torch.tensor(array, device=x.device) for array in (statistics.mean, statistics.var))
        x = ((x - mean) / (variance + normalization.epsilon).sqrt()).clamp(-normalization.clip, normalization.clip)
        return x / 255 if divided else x


def _named(shapes: NamedInputs) -> Any:
    return from_dict({name: tuple(shape) for name, shape in shapes.items()})


def _one_hot(x: Tensor, categories: tuple[int, ...]) -> Tensor:
    """Linear between whole numbers. The floor is just under 0, so that the gradient is a central difference, not 0."""
    columns = torch.from_numpy(np.repeat(np.arange(len(categories)), categories)).to(x.device)
    values = torch.cat([torch.arange(size, device=x.device) for size in categories])
    return (1 - (x[:, columns] - values).abs()).clamp(min=-1e-20)
