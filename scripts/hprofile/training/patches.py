"""The first layer on a batch of game frames, which convolves a patch only once if the frames have it in common.

Most of a frame is the same throughout a batch, and the first layer is half of the small network's cost.
"""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from hprofile.agents.networks import Gain

KERNEL, STRIDE = 8, 4


def _split(layers: nn.Sequential) -> tuple[float, list[nn.Module]]:
    first, *rest = layers
    return (first.factor, rest) if isinstance(first, Gain) else (1, [first, *rest])


def suits(layers: nn.Sequential, images: torch.Tensor) -> bool:
    """Whether these are bytes on the CPU, and the network starts as Mnih et al.'s do."""
    match _split(layers)[1]:
        case [nn.Conv2d(kernel_size=(8, 8), stride=(4, 4), padding=(0, 0), dilation=(1, 1), groups=1), nn.ReLU(), *_]:
            return images.dtype == torch.uint8 and images.is_cpu and not any(n % STRIDE for n in images.shape[2:])
    return False


def start(layers: nn.Sequential, images: torch.Tensor) -> tuple[torch.Tensor, list[nn.Module]]:
    """What the first convolution and its ReLU make of `images / 255`, within rounding, and the layers after them."""
    gain, (first, _, *rest) = _split(layers)
    assert isinstance(first, nn.Conv2d)
    table, rows = distinct_patches(images.numpy())
    x = nn.functional.linear(table, first.weight.flatten(1) * (gain / 255), first.bias).relu_()
    return x.index_select(0, rows.flatten()).unflatten(0, rows.shape).permute(0, 3, 1, 2), rest  # channels last


def distinct_patches(images: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """A table of flattened patches, and for each (image, y, x) of the convolution's output, its row in that table.

    The table holds the patches of one typical image, and then every patch that departs from those.
    """
    images = np.ascontiguousarray(images)
    count, channels, height, width = images.shape
    a, b, c = images[0], images[count // 2], images[-1]
    typical = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))[None]  # their median has few sprites
    # A patch is 2×2 cells, and a row of a cell is one 32-bit word.
    differs = (images.view(np.uint32) != typical.view(np.uint32)).any(axis=1)
    cells = differs.reshape(count, height // STRIDE, STRIDE, width // STRIDE).any(axis=2)
    cells = cells[:, 1:] | cells[:, :-1]
    departs = cells[:, :, 1:] | cells[:, :, :-1]
    where, shared = np.flatnonzero(departs), departs[0].size
    rows = np.tile(np.arange(shared), count)
    rows[where] = np.arange(shared, shared + len(where))
    table = (
        _windows(typical).reshape(shared, channels, KERNEL),
        _windows(images)[np.unravel_index(where, departs.shape)],
    )
    patches = np.concatenate(table).view(np.uint8).reshape(-1, channels * KERNEL * KERNEL)
    return torch.from_numpy(patches).float(), torch.from_numpy(rows.reshape(departs.shape))


def _windows(images: np.ndarray) -> np.ndarray:
    """A view (image, y, x, channel, row), with a patch's row of 8 bytes as one word."""
    windows = sliding_window_view(images, (KERNEL, KERNEL), axis=(2, 3))[:, :, ::STRIDE, ::STRIDE]
    return windows.view(np.uint64)[..., 0].transpose(0, 2, 3, 1, 4)
