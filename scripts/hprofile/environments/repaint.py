"""Recolouring and hiding objects in the picture, with the game itself untouched."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.pixels import surrounding_colour


class Repaint(NamedTuple):
    objects: Sequence[str]
    colour: tuple[int, int, int] | None = None  # None hides them


def repainted(frame: np.ndarray, masks: Mapping[str, np.ndarray], edits: Sequence[Repaint]) -> np.ndarray:
    """A copy of the (y, x, RGB) frame with the edits applied."""
    result = frame.copy()
    for edit in edits:
        for name in edit.objects:
            where = np.flatnonzero(masks[name])
            if not where.size:
                continue
            colour = edit.colour or surrounding_colour(frame, masks[name], np.any(list(masks.values()), axis=0))
            result.reshape(-1, 3)[where] = colour
    return result
