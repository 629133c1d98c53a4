"""Replacing an object by the same object from another observation, its donor."""

from typing import NamedTuple

import numpy as np


class Swaps(NamedTuple):
    """The features that swapping any one object would change, in some observations of one input."""

    places: np.ndarray  # flat indices
    values: np.ndarray  # the new value at each
    owners: np.ndarray  # the label whose swap changes it


def find_swaps(
    values: np.ndarray, labels: np.ndarray, donors: np.ndarray, donor_labels: np.ndarray, background: np.ndarray
) -> Swaps:
    """Compare observations with their donors. `background` is one observation without any object.

    An object leaves its place, and appears at the donor's. Nothing else may change with it. So it passes behind the
    observation's other objects, and where the donor has another object in its old place, the background shows there.
    """
    values, labels, donors, donor_labels = (array.ravel() for array in (values, labels, donors, donor_labels))
    places = np.flatnonzero((values != donors) | (labels != donor_labels))
    ours, theirs = labels[places], donor_labels[places]
    owners = np.where(ours > 0, ours, theirs)
    new = np.where((theirs == 0) | (theirs == owners), donors[places], background.ravel()[places % background.size])
    differs = new != values[places]
    return Swaps(places[differs], new[differs], owners[differs])
