"""What a dataset's inputs would look like without any object."""

import numpy as np

from hprofile.arrays import NamedInputs, as_dict
from hprofile.datasets import LabeledDataset
from hprofile.interventions.background import surrounding_colour

MOST_SAMPLES = 50  # that are looked at


def background_of(data: LabeledDataset) -> NamedInputs:
    """Give one sample of each input in which every feature has a value that it has where no object covers it.

    A pixel that is always covered takes the colour around it, and such a feature of a vector takes its mean.
    """
    inputs = as_dict(data.observations).items()
    return {name: _background(x[:MOST_SAMPLES], as_dict(data.labels)[name][:MOST_SAMPLES] > 0) for name, x in inputs}


def _background(values: np.ndarray, is_covered: np.ndarray) -> np.ndarray:
    free, never_free = (~is_covered).sum(axis=0), is_covered.min(axis=0)
    in_order = np.sort(np.where(is_covered, values.max(), values), axis=0)
    median = np.take_along_axis(in_order, (free // 2)[None], axis=0)[0]
    if values.ndim == 2:
        return np.where(never_free, values.mean(axis=0), median).astype(values.dtype)
    for frame, mask in zip(median, never_free, strict=True):
        frame[mask] = surrounding_colour(frame, mask, mask)
    return median
