"""The first convolutions on a batch of frames, computing a patch only once if the frames have it in common.

Most of a frame is the same throughout a batch. So a layer's output is kept as a table, with a row for each position
of one typical image, and a further row for each position at which an image differs from that one.
"""

import functools

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from hprofile.policies.networks import Gain

MAX_DIFFERING = 0.75  # of a layer's positions; past this, gathering its patches costs more than it saves


def _split(layers: nn.Sequential) -> tuple[float, list[nn.Module]]:
    """Return the input's gain, and the layers after it."""
    first, *rest = layers
    return (first.factor, rest) if isinstance(first, Gain) else (1, [first, *rest])


def can_share(layers: nn.Sequential, images: torch.Tensor) -> bool:
    """Return whether these are bytes on the CPU, and the network starts with a kernel that is two strides wide."""
    match _split(layers)[1]:
        case [nn.Conv2d(stride=(stride, across), padding=(0, 0), dilation=(1, 1), groups=1) as first, nn.ReLU(), *_]:
            is_square = stride == across > 1 and first.kernel_size == (2 * stride, 2 * stride)
            are_bytes = images.dtype == torch.uint8 and images.is_cpu
            return is_square and are_bytes and not any(side % stride for side in images.shape[2:])
    return False


def apply_shared(layers: nn.Sequential, images: torch.Tensor) -> tuple[torch.Tensor, list[nn.Module]]:
    """Apply the first convolutions and ReLUs to `images / 255`, within rounding. Also return the other layers."""
    gain, (first, _, *rest) = _split(layers)
    assert isinstance(first, nn.Conv2d)
    patches, rows = distinct_patches(images.numpy(), first.stride[0])
    table = nn.functional.linear(patches, first.weight.flatten(1) * (gain / 255), first.bias).relu_()
    while _is_plain_convolution(rest) and (shared := _convolve_shared(table, rows, rest[0])):
        table, rows = shared
        rest = rest[2:]
    x = table.index_select(0, torch.from_numpy(rows.ravel())).unflatten(0, rows.shape)
    return x.permute(0, 3, 1, 2), rest  # channels last


def _is_plain_convolution(layers: list[nn.Module]) -> bool:
    match layers:
        case [nn.Conv2d(padding=(0, 0), dilation=(1, 1), groups=1), nn.ReLU(), *_]:
            return True
    return False


def _convolve_shared(table: torch.Tensor, rows: np.ndarray, layer: nn.Module) -> tuple[torch.Tensor, np.ndarray] | None:
    """Take a table and its rows through a further convolution and its ReLU, unless too little is shared."""
    assert isinstance(layer, nn.Conv2d)
    height, width = layer.kernel_size
    down, across = layer.stride
    typical = np.arange(rows[0].size).reshape(rows[:1].shape)
    windows = sliding_window_view(np.concatenate([typical, rows]), (height, width), axis=(1, 2))[:, ::down, ::across]
    windows = windows.reshape(*windows.shape[:3], -1)
    is_distinct = windows[1:].max(axis=3) >= typical.size
    if is_distinct.mean() + 1 / len(rows) > MAX_DIFFERING:
        return None
    sources = np.concatenate([windows[0].ravel(), windows[1:][is_distinct].ravel()])
    patches = table.index_select(0, torch.from_numpy(sources)).view(-1, height * width * table.shape[1])
    return nn.functional.linear(patches, layer.weight.movedim(1, 3).flatten(1), layer.bias).relu_(), _rows(is_distinct)


def _rows(is_distinct: np.ndarray) -> np.ndarray:
    """Assign each (image, y, x) its row in a table: the typical image's come first, and then those that differ."""
    shared = is_distinct[0].size
    rows = np.tile(np.arange(shared), len(is_distinct)).reshape(is_distinct.shape)
    rows[is_distinct] = np.arange(shared, shared + is_distinct.sum())
    return rows


def distinct_patches(images: np.ndarray, stride: int) -> tuple[torch.Tensor, np.ndarray]:
    """Return a table of the first layer's flattened patches, and the row of each (image, y, x) of its output."""
    images = np.ascontiguousarray(images)
    a, b, c = images[0], images[len(images) // 2], images[-1]
    typical = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))[None]  # their median has few sprites
    differs = (images != typical).any(axis=1)
    # A patch is 2×2 cells, and a cell is one stride wide and high.
    rows_of_cells = functools.reduce(np.logical_or, (differs[:, row::stride] for row in range(stride)))
    cells = functools.reduce(np.logical_or, (rows_of_cells[:, :, column::stride] for column in range(stride)))
    cells = cells[:, 1:] | cells[:, :-1]
    is_distinct = cells[:, :, 1:] | cells[:, :, :-1]
    common = _windows(typical, stride).reshape(is_distinct[0].size, -1, 2 * stride)
    patches = np.concatenate([common, _windows(images, stride)[is_distinct]])
    return torch.from_numpy(patches.view(np.uint8).reshape(len(patches), -1)).float(), _rows(is_distinct)


def _windows(images: np.ndarray, stride: int) -> np.ndarray:
    """View the patches as (image, y, x, channel, row), with each row as one value, which NumPy copies far faster."""
    windows = sliding_window_view(images, (2 * stride, 2 * stride), axis=(2, 3))[:, :, ::stride, ::stride]
    return windows.view(np.uint64 if stride == 4 else f"V{2 * stride}")[..., 0].transpose(0, 2, 3, 1, 4)
