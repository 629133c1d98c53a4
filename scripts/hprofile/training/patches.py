"""The first layer on a batch of game frames, which convolves a patch only once if the frames have it in common.

Most of a frame is the same throughout a batch, and the first layer is half of a small network's cost.
"""

import functools

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from hprofile.agents.networks import Gain


def _split(layers: nn.Sequential) -> tuple[float, list[nn.Module]]:
    """Give the input's gain, and the layers after it."""
    first, *rest = layers
    return (first.factor, rest) if isinstance(first, Gain) else (1, [first, *rest])


def suits(layers: nn.Sequential, images: torch.Tensor) -> bool:
    """Tell whether these are bytes on the CPU, and the network starts with a kernel that is two strides wide."""
    match _split(layers)[1]:
        case [nn.Conv2d(stride=(stride, across), padding=(0, 0), dilation=(1, 1), groups=1) as first, nn.ReLU(), *_]:
            is_square = stride == across > 1 and first.kernel_size == (2 * stride, 2 * stride)
            are_bytes = images.dtype == torch.uint8 and images.is_cpu
            return is_square and are_bytes and not any(side % stride for side in images.shape[2:])
    return False


def start(layers: nn.Sequential, images: torch.Tensor) -> tuple[torch.Tensor, list[nn.Module]]:
    """Apply the first convolution and its ReLU to `images / 255`, within rounding. Give the layers after them too."""
    gain, (first, _, *rest) = _split(layers)
    assert isinstance(first, nn.Conv2d)
    table, rows = distinct_patches(images.numpy(), first.stride[0])
    x = nn.functional.linear(table, first.weight.flatten(1) * (gain / 255), first.bias).relu_()
    return x.index_select(0, rows.flatten()).unflatten(0, rows.shape).permute(0, 3, 1, 2), rest  # channels last


def distinct_patches(images: np.ndarray, stride: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Give a table of flattened patches, and for each (image, y, x) of the convolution's output, its row in that table.

    The table holds the patches of one typical image, and then every patch that departs from those.
    """
    images = np.ascontiguousarray(images)
    a, b, c = images[0], images[len(images) // 2], images[-1]
    typical = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))[None]  # their median has few sprites
    differs = (images != typical).any(axis=1)
    # A patch is 2×2 cells, and a cell is one stride wide and high.
    rows_of_cells = functools.reduce(np.logical_or, (differs[:, row::stride] for row in range(stride)))
    cells = functools.reduce(np.logical_or, (rows_of_cells[:, :, column::stride] for column in range(stride)))
    cells = cells[:, 1:] | cells[:, :-1]
    departs = cells[:, :, 1:] | cells[:, :, :-1]
    where, shared = np.flatnonzero(departs), departs[0].size
    rows = np.tile(np.arange(shared), len(images))
    rows[where] = np.arange(shared, shared + len(where))
    common = _windows(typical, stride).reshape(shared, -1, 2 * stride)
    patches = np.concatenate([common, _windows(images, stride)[np.unravel_index(where, departs.shape)]])
    table = patches.view(np.uint8).reshape(len(patches), -1)
    return torch.from_numpy(table).float(), torch.from_numpy(rows.reshape(departs.shape))


def _windows(images: np.ndarray, stride: int) -> np.ndarray:
    """View the patches as (image, y, x, channel, row), with each row as one value, which NumPy copies far faster."""
    windows = sliding_window_view(images, (2 * stride, 2 * stride), axis=(2, 3))[:, :, ::stride, ::stride]
    return windows.view(np.uint64 if stride == 4 else f"V{2 * stride}")[..., 0].transpose(0, 2, 3, 1, 4)
