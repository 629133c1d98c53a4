"""Recolouring, hiding and freezing objects in the picture, with the game itself untouched."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.pixels import surrounding_colour


class Repaint(NamedTuple):
    objects: Sequence[str]
    colour: tuple[int, int, int] | None = None  # None hides them
    # With this, they are frozen: hidden, and drawn as they first showed. It gathers each one's pixels and their
    # colours, so every environment needs its own, emptied before a game.
    stills: dict[str, tuple[np.ndarray, np.ndarray]] | None = None


def repainted(frame: np.ndarray, masks: Mapping[str, np.ndarray], edits: Sequence[Repaint]) -> np.ndarray:
    """A copy of the (y, x, RGB) frame with the edits applied."""
    result = frame.copy()
    pixels, labeled = result.reshape(-1, 3), functools.cache(lambda: np.any(list(masks.values()), axis=0))
    for edit in edits:
        for name in edit.objects:
            where = np.flatnonzero(masks[name])
            if not where.size:
                continue
            if edit.stills is not None and name not in edit.stills:
                edit.stills[name] = where, pixels[where]
            pixels[where] = edit.colour or surrounding_colour(frame, masks[name], labeled())
        if edit.stills:
            others = np.zeros(len(pixels), bool)  # they pass in front, or they would be hidden too
            for name in masks.keys() - set(edit.objects):
                others |= masks[name].ravel()
            for where, colours in (edit.stills[name] for name in edit.objects if name in edit.stills):
                free = ~others[where]
                pixels[where[free]] = colours[free]
    return result
