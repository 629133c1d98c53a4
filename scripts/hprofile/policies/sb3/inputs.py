"""What SB3 does to an observation before its network sees it, in operations that LRP and gradients can follow."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hprofile.arrays import NamedInputs, as_dict, from_dict
from hprofile.environments.formats import Format
from hprofile.errors import HProfileError
from hprofile.policies.sb3.spaces import Space

BRIGHTEST = 16  # no image in 0–1 gets there, even with SmoothGrad's noise
GOAL_INPUTS = ("observation", "desired_goal")  # which SB3 1.0's HER joined into one vector


class Normalization(NamedTuple):
    """What VecNormalize does to observations."""

    statistics: NamedInputs  # by input, something with a `mean` and a `var`. Those of a live model go on changing
    epsilon: float
    clip: float
    are_bytes: NamedInputs[bool]  # by input, whether it was uint8 before it was normalised, if that is known


def normalization_of(wrapper: Any) -> Normalization | None:
    """Read a VecNormalize, live or unpickled. One that touches only rewards yields None."""
    if wrapper is None or not wrapper.norm_obs:
        return None
    # Only a live one has the environment. A saved one has the last observations, if there were any.
    inner = vars(wrapper).get("venv")
    raw = as_dict(vars(wrapper).get("old_obs") if inner is None else inner.observation_space)
    known = {name: part for name, part in raw.items() if len(getattr(part, "shape", None) or ()) > 2}
    are_bytes = {name: part.dtype == np.uint8 for name, part in known.items()}
    return Normalization(as_dict(wrapper.obs_rms), float(wrapper.epsilon), float(wrapper.clip_obs), are_bytes)


class Inputs(nn.Module):
    """The step from hprofile's inputs, with images channel-first and in 0–1, to those of the policy's extractor.

    Attributes:
        formats: By input, how the environment lays it out, once that is known. It settles what shapes leave open.
    """

    formats: Mapping[str, Format] = {}

    def __init__(
        self, spaces: NamedInputs[Space], normalize_images: bool, normalization: Normalization | None = None
    ) -> None:
        super().__init__()
        self.spaces = spaces
        self.normalize_images = normalize_images
        self.normalization = normalization
        for name, space in spaces.items():
            if (found := self._statistics(name)) and _stacking_axis(found[0].shape, space.shape) is None:
                raise self._mismatch_error()
        if normalization and not any(map(self._statistics, spaces)):
            raise self._mismatch_error()

    def changes_nothing(self, observations: NamedInputs[np.ndarray]) -> bool:
        """Return whether the extractor takes such a batch as it is, as it does one flat Box that is not normalised."""
        space, batch = self.spaces.get(None), observations.get(None)
        if space is None or batch is None or self.normalization or space.categories or space.is_bytes:
            return False
        return batch.ndim == 2 and batch.shape[1:] == space.shape

    def _mismatch_error(self) -> HProfileError:
        assert self.normalization is not None
        shapes = {name: statistics.mean.shape for name, statistics in self.normalization.statistics.items()}
        return HProfileError(
            f"VecNormalize's statistics have the shape {_named(shapes)}, but the policy takes {self._input_shapes()}."
            " They are another agent's, or a wrapper changed the observations after them; in that case, wrap the"
            " network in hprofile.Agent and normalise in preprocess=."
        )

    def _statistics(self, name: str | None) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the mean and the variance of an input, if it is normalised."""
        known = self.normalization.statistics if self.normalization else {}
        if name is None and known.keys() >= {*GOAL_INPUTS}:
            means, variances = zip(*((known[key].mean, known[key].var) for key in GOAL_INPUTS), strict=True)
            return np.concatenate(means), np.concatenate(variances)
        return (known[name].mean, known[name].var) if name in known else None

    def _input_shapes(self) -> object:
        return _named({name: space.shape for name, space in self.spaces.items()})

    def forward(self, x: Tensor | NamedInputs[Tensor]) -> Tensor | NamedInputs[Tensor]:
        given = as_dict(x)
        if None in self.spaces and given.keys() >= {*GOAL_INPUTS}:
            given = {None: torch.cat([given[name] for name in GOAL_INPUTS], dim=1)}
        if given.keys() != self.spaces.keys():
            raise ValueError(f"each must be {self._input_shapes()}.")
        return from_dict({name: self._scaled(name, self._shaped(name, given[name])) for name in self.spaces})

    def _shaped(self, name: str | None, x: Tensor) -> Tensor:
        space, layout = self.spaces[name], self.formats.get(name or "", {})
        shape, width = tuple(x.shape[1:]), x.shape[1:].numel()
        if space.categories and width == len(space.categories):
            return _one_hot(x.reshape(len(x), -1), space.categories)
        if (
            len(shape) == 3 == len(space.shape)
            and len({*shape, *space.shape}) == 1
            and layout.get("channels") == "last"
        ):
            return x.permute(0, 2, 3, 1)  # SB3 takes a cube as the environment gives it
        frame, depth = tuple(layout.get("shape", ())), layout.get("depth", 1)
        if depth > 1 and len(frame) == 2 and space.shape == (frame[0], depth * frame[1]):
            joined = x.reshape(len(x), depth, *frame).transpose(1, 2).flatten(2)  # as VecFrameStack joins tables
            return joined * 255 if space.dtype == "uint8" else joined
        if shape == space.shape or (space.categories and shape == (space.width,)):
            return x
        if len(shape) == 3 and (*shape[1:], shape[0]) == space.shape:  # SB3 moves the channels of uint8 images alone
            return x.permute(0, 2, 3, 1)
        if len(shape) == 3 and (shape[2], *shape[:2]) == space.shape and space.is_image:  # it took them to be last
            return x.permute(0, 3, 1, 2)
        if shape == (1, *space.shape) and len(shape) == 3:  # to SB3 a lone grey frame is no image
            return x[:, 0] * 255 if space.dtype == "uint8" else x[:, 0]
        if len(shape) == 1 and width == space.width and (len(space.shape) != 3 or space.dtype == "int8"):
            return x.reshape(len(x), *space.shape)
        raise ValueError(f"each must be {self._input_shapes()}.")

    def _scaled(self, name: str | None, x: Tensor) -> Tensor:
        space, normalization = self.spaces[name], self.normalization
        divided = self.normalize_images and space.is_image
        if space.is_bytes and x.detach().max() > BRIGHTEST:
            raise HProfileError("this agent takes images as uint8 or as floats in 0–1, and got floats far above 1.")
        if not normalization or not (statistics := self._statistics(name)):
            return x * 255 if space.is_bytes and not divided else x
        # VecNormalize declares the images that it normalises to be floats within its clipping range.
        looks_like_image = len(space.shape) == 3 and space.low == -normalization.clip == -space.high
        if space.is_bytes or (looks_like_image and normalization.are_bytes.get(name, True)):
            x = x * 255
        x = _normalized(x, *statistics, normalization)
        return x / 255 if divided else x


def _stacking_axis(frame: tuple[int, ...], stack: tuple[int, ...]) -> int | None:
    """Find the axis along which VecFrameStack has repeated a frame. If the shapes are equal, any will do."""
    if frame == stack or not frame:
        return 0 if frame == stack else None
    is_last = frame[:-1] == stack[:-1] and len(frame) == len(stack) and not stack[-1] % frame[-1]
    is_first = frame[1:] == stack[1:] and len(frame) == len(stack) and not stack[0] % frame[0]
    return len(frame) - 1 if is_last else 0 if is_first else None


def _normalized(x: Tensor, mean: np.ndarray, variance: np.ndarray, normalization: Normalization) -> Tensor:
    """Normalise a batch. Where the statistics are of one frame of a stack, each frame gets them."""
    axis = _stacking_axis(mean.shape, tuple(x.shape[1:])) or 0
    frames = x.shape[1 + axis] // mean.shape[axis] if mean.ndim else 1
    centre, spread = (
        torch.tensor(np.concatenate([np.atleast_1d(a)] * frames, axis), device=x.device) for a in (mean, variance)
    )
    result = ((x - centre) / (spread + normalization.epsilon).sqrt()).clamp(-normalization.clip, normalization.clip)
    if frames == 1:
        return result
    # The zeros that stand before an episode's first frame were put there after the normalisation.
    is_zero = (x == 0).movedim(1 + axis, 1).reshape(len(x), frames, -1).all(dim=2)
    is_padding = is_zero.cumprod(dim=1).bool() & (torch.arange(frames, device=x.device) < frames - 1)
    if not is_padding.any():
        return result
    mask = is_padding.repeat_interleave(mean.shape[axis], dim=1).reshape(len(x), -1, *[1] * (x.ndim - 2))
    return result.masked_fill(mask.movedim(1, 1 + axis), 0)


def _named(shapes: NamedInputs[tuple[int, ...]]) -> object:
    return from_dict({name: tuple(shape) for name, shape in shapes.items()})


def _one_hot(x: Tensor, categories: tuple[int, ...]) -> Tensor:
    """Encode categories in a way that is linear between whole numbers.

    The floor is just under 0, so that the gradient is a central difference, and not 0.
    """
    columns = torch.from_numpy(np.repeat(np.arange(len(categories)), categories)).to(x.device)
    values = torch.cat([torch.arange(size, device=x.device) for size in categories])
    return nn.functional.threshold(1 - (x[:, columns] - values).abs(), -1e-20, -1e-20)
