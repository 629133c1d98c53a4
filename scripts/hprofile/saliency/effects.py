"""The maps of methods that give each object one number, spread evenly over its features."""

from typing import Any

import numpy as np

from hprofile.arrays import NamedInputs, as_dict
from hprofile.datasets import LabeledDataset


class Deferred:
    """Maps that can be pooled to objects without being drawn. `np.asarray` draws them."""

    def __len__(self) -> int:
        raise NotImplementedError

    def sums(self, data: LabeledDataset, start: int) -> np.ndarray:
        """Give each map's total and then its sum over each object, for the samples from `start`."""
        raise NotImplementedError


class _EvenMaps(Deferred):
    """One input's part of the maps."""

    def __init__(self, per_feature: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
        self._per_feature, self._labels, self._sums = per_feature, labels, sums

    def __len__(self) -> int:
        return len(self._labels)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        labels = self._labels.reshape(len(self), -1).astype(np.intp)
        return np.take_along_axis(self._per_feature, labels, axis=1).reshape(self._labels.shape).astype(dtype or "f")

    def sums(self, data: LabeledDataset, start: int) -> np.ndarray:
        return self._sums


def spread(effects: np.ndarray, data: LabeledDataset, samples: slice) -> NamedInputs:
    """Make maps of (sample, 1 + objects) effects, with the background's first.

    An object can have an effect in a sample that does not show it, since it may appear. That counts towards its h,
    though the map has no place for it.
    """
    per_feature = effects / data.areas[samples].clip(min=1)
    sums = np.column_stack([effects.sum(axis=1), effects[:, 1:]])
    inputs = enumerate(as_dict(data.labels).items())
    return {name: _EvenMaps(per_feature, labels[samples], sums * (index == 0)) for index, (name, labels) in inputs}
