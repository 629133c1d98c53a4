"""What a dataset's inputs would look like without any object."""

import weakref

import numpy as np

from hprofile.arrays import (
    Arrays,
    take,
)
from hprofile.datasets import LabeledDataset
from hprofile.interventions.background import surrounding_colour

MOST_SAMPLES = 50  # that are looked at
# A trajectory profiles every checkpoint on one dataset.
_KNOWN: weakref.WeakKeyDictionary[LabeledDataset, Arrays] = weakref.WeakKeyDictionary()


def background_of(data: LabeledDataset) -> Arrays:
    """Return one sample of each input in which every feature has a value that it has where no object covers it.

    A pixel that is always covered takes the colour around it, and such a feature of a vector takes its mean.
    """
    if data not in _KNOWN:
        inputs, labels = take(data.inputs, slice(MOST_SAMPLES)), take(data.input_labels, slice(MOST_SAMPLES))
        _KNOWN[data] = {name: _background(values, labels[name] > 0) for name, values in inputs.items()}
    return _KNOWN[data]


def _background(values: np.ndarray, is_covered: np.ndarray) -> np.ndarray:
    free, never_free = (~is_covered).sum(axis=0), is_covered.min(axis=0)
    in_order = np.sort(np.where(is_covered, values.max(), values), axis=0)
    median = np.take_along_axis(in_order, (free // 2)[None], axis=0)[0]
    if values.ndim == 2:
        return np.where(never_free, values.mean(axis=0), median).astype(values.dtype)
    for frame, mask in zip(median, never_free, strict=True):
        frame[mask] = surrounding_colour(frame, mask, mask)
    return median
