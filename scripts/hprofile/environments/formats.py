"""How an environment lays out its observations, and the way back to that from the arrays that hprofile works on.

Inside hprofile an image is (channels, y, x), anything else is flat with discrete values one-hot, and the frames of a
stack lie end to end. A format is JSON data, so that a dataset can record it.
"""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

Format = Mapping[str, Any]


def image_format(shape: tuple[int, ...], dtype: object, channels: str, depth: int = 1) -> Format:
    """Describe an image, whose `channels` are "first" or "last". With four axes it is a stack already."""
    return {"type": "image", "shape": list(shape), "dtype": str(dtype), "channels": channels, "depth": depth}


def vector_format(space: gym.Space, depth: int = 1) -> Format:
    """Describe anything that `gymnasium.spaces.flatten` takes."""
    common = {"depth": depth, "width": gym.spaces.flatdim(space)}
    if isinstance(space, gym.spaces.Dict):
        return {"type": "dict", "keys": list(space.spaces), "parts": list(map(vector_format, space.values()))} | common
    if isinstance(space, gym.spaces.Tuple):
        return {"type": "tuple", "parts": list(map(vector_format, space))} | common
    array = {"shape": list(space.shape or ()), "dtype": str(space.dtype)} | common
    if isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, gym.spaces.Discrete) else space.nvec
        return {"type": "choices", "sizes": np.ravel(sizes).tolist(), "start": np.ravel(space.start).tolist()} | array
    return {"type": "array"} | array


def restored(batch: np.ndarray, layout: Format) -> Any:
    """Return a new batch of one input as the environment gives it. A stack is joined as by SB3's VecFrameStack."""
    restore = _image if layout["type"] == "image" else _vector
    if layout["depth"] == 1:
        return restore(batch, layout)
    frames = [restore(frame, layout) for frame in np.split(batch, layout["depth"], axis=1)]
    return _stack(frames, axis=1 if layout.get("channels") == "first" else -1)


def _stack(frames: list[Any], axis: int) -> Any:
    if isinstance(frames[0], dict):
        return {key: _stack([frame[key] for frame in frames], axis) for key in frames[0]}
    if isinstance(frames[0], tuple):
        return tuple(_stack(list(parts), axis) for parts in zip(*frames, strict=True))
    return np.column_stack(frames) if frames[0].ndim == 1 else np.concatenate(frames, axis)


def _image(batch: np.ndarray, layout: Format) -> np.ndarray:
    shape = layout["shape"]
    if len(shape) == 2:
        return _cast(batch[:, 0], layout)
    if len(shape) == 4:
        batch = batch.reshape(len(batch), shape[0], -1, *batch.shape[2:])
    return _cast(np.moveaxis(batch, -3, -1) if layout["channels"] == "last" else batch, layout)


def _vector(batch: np.ndarray, layout: Format) -> Any:
    if "parts" in layout:
        columns = _split(batch, [part["width"] for part in layout["parts"]])
        parts = itertools.starmap(_vector, zip(columns, layout["parts"], strict=True))
        return dict(zip(layout["keys"], parts, strict=True)) if layout["type"] == "dict" else tuple(parts)
    if layout["type"] == "choices":  # of a mean of one-hot vectors, that is the commonest value
        batch = np.column_stack([hot.argmax(axis=1) for hot in _split(batch, layout["sizes"])]) + layout["start"]
    assert batch.shape[1] == math.prod(layout["shape"])
    return _cast(batch.reshape(len(batch), *layout["shape"]), layout)


def _split(batch: np.ndarray, widths: list[int]) -> list[np.ndarray]:
    return np.split(batch, np.cumsum(widths)[:-1], axis=1)


def _cast(values: np.ndarray, layout: Format) -> np.ndarray:
    """Copy values to the environment's type. A feature that is held at its mean takes the nearest whole number."""
    dtype = np.dtype(layout["dtype"])
    is_rounded = values.dtype.kind == "f" and dtype.kind != "f"
    return (np.rint(values) if is_rounded else values).astype(dtype, order="C")
