"""The ω² rule's last step, put off until it is known whether maps or only object scores are wanted.

That rule does not depend on the input, so the objects' masks can be pooled through the first convolution
in place of spreading relevance over every pixel.
"""

import weakref
from collections.abc import Hashable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import DTypeLike
from torch import Tensor

from hprofile.datasets import LabeledDataset
from hprofile.saliency import layers
from hprofile.saliency.effects import LazyMaps
from hprofile.saliency.lrp.rules import STABILIZER
from hprofile.saliency.network import Network, Node

# A trajectory profiles every checkpoint on one dataset, so its masks are cut into patches once.
_PATCHES: weakref.WeakKeyDictionary[LabeledDataset, dict[Hashable, tuple[Tensor, ...]]] = weakref.WeakKeyDictionary()


def entry_convolution(network: Network, squared: dict[Node, Tensor]) -> Node | None:
    """Find the ω² convolution, if the network is a chain in which it reads the whole image."""
    if list(network.inputs) != [None] or any(len(node.parents) > 1 for node in network.nodes):
        return None
    first = next((node for node in network.nodes if not isinstance(node.layer, layers.Pointwise)), None)
    return first if first in squared and first.layer.is_plain_conv2d and squared[first].all() else None


class DeferredMaps(LazyMaps):
    """The maps that `relevance`, at the convolution's output, stands for. `np.asarray` draws them."""

    def __init__(self, layer: layers.Affine, x: Tensor, relevance: Tensor) -> None:
        self.layer = layer
        self.x = x
        self.squares = layer.weight.square()
        self.denominator = layer.with_weights(torch.ones_like(x[:1]), self.squares)
        self.ratio = relevance / (self.denominator + STABILIZER)

    def __len__(self) -> int:
        return len(self.x)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.layer.transposed(self.ratio, self.squares, self.x), dtype)

    def sums(self, data: LabeledDataset, start: int) -> np.ndarray:
        geometry = self.squares.shape[2:], self.layer.options["stride"], self.layer.options["padding"]
        cache, key = _PATCHES.setdefault(data, {}), (start, len(self), geometry)
        if key not in cache:
            cache[key] = _patches(data.labels[start : start + len(self)], len(data.objects), *geometry)
        masks, kinds, positions, cells = cache[key]
        ratio = self.ratio.movedim(1, -1)
        scores = (masks.float() @ self.squares.flatten(1).T)[kinds].mul_(ratio.flatten(0, 2)[positions]).sum(1)
        sums = np.bincount(cells, scores, len(self) * (len(data.objects) + 1)).astype(float).reshape(len(self), -1)
        sums[:, 0] = (ratio * self.denominator.movedim(1, -1)).sum((1, 2, 3))
        return sums


def _patches(
    labels: np.ndarray, objects: int, kernel: Sequence[int], stride: Sequence[int], padding: Sequence[int]
) -> tuple[Tensor, ...]:
    """Return the distinct masks, and for each receptive field and object in it its mask, position and cell."""
    padded = F.pad(torch.from_numpy(labels.astype(np.int16)), (padding[1], padding[1], padding[0], padding[0]))
    fields = padded.unfold(2, kernel[0], stride[0]).unfold(3, kernel[1], stride[1]).movedim(1, 3)
    fields = fields.flatten(3).flatten(0, 2)
    occupied = fields.amax(dim=1).nonzero()[:, 0]
    labeled, found = fields[occupied], []
    for label in range(1, objects + 1):
        masks = labeled == label
        present = masks.any(dim=1)
        samples = occupied[present] // (len(fields) // len(labels))
        found.append((masks[present].to(torch.uint8), occupied[present], samples * (objects + 1) + label))
    masks, positions, cells = (torch.cat(column) for column in zip(*found, strict=True))
    packed = np.packbits(masks.numpy(), axis=1)
    _, first, kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return masks[first], torch.from_numpy(kinds), positions, cells
