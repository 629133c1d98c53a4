"""Results that are scores for objects first, and are drawn as maps only if someone asks for maps."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import DTypeLike

from hprofile.arrays import NamedInputs
from hprofile.datasets import LabeledDataset

STANDARD_ERRORS = 3.5


class LazyMaps(ABC):
    """One input's maps of some samples, which can be pooled to objects without being drawn."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        """Draw the maps."""

    @abstractmethod
    def sums(self, data: LabeledDataset, start: int) -> np.ndarray:
        """Return each map's total and then its sum over each object, for the samples from `start`."""


class _EvenMaps(LazyMaps):
    """Maps in which each object's score is spread evenly over its features."""

    def __init__(self, per_feature: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
        self._per_feature = per_feature
        self._labels = labels
        self._sums = sums

    def __len__(self) -> int:
        return len(self._labels)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        labels = self._labels.reshape(len(self), -1).astype(np.intp)
        return np.take_along_axis(self._per_feature, labels, axis=1).reshape(self._labels.shape).astype(dtype or "f")

    def sums(self, data: LabeledDataset, start: int) -> np.ndarray:
        return self._sums


def without_noise(effects: np.ndarray) -> np.ndarray:
    """Zero each column of (sample, label) estimates whose mean a policy's own randomness could have made."""
    error = effects.std(axis=0, ddof=1) / np.sqrt(len(effects)) if len(effects) > 1 else 0
    return np.where(effects.mean(axis=0) > STANDARD_ERRORS * error, effects, 0)


def as_maps(effects: np.ndarray, data: LabeledDataset, samples: slice) -> NamedInputs[LazyMaps]:
    """Wrap (sample, 1 + objects) effects, with the background's first.

    An object can have an effect in a sample that does not show it, since it may appear. That counts towards its h,
    though the map has no place for it.
    """
    per_feature = effects / data.areas[samples].clip(min=1)
    sums = np.column_stack([effects.sum(axis=1), effects[:, 1:]])
    # Pooling adds up the inputs, so the first one carries the scores of all.
    inputs = enumerate(data.input_labels.items())
    return {name: _EvenMaps(per_feature, labels[samples], sums * (index == 0)) for index, (name, labels) in inputs}
