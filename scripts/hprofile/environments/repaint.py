"""Recolouring, hiding and freezing objects in the picture, with the game itself untouched."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.interventions.background import surrounding_colour


class Repaint(NamedTuple):
    """Some objects, and what is done to them in the picture."""

    objects: Sequence[str]
    colour: tuple[int, int, int] | None = None  # None hides them
    # With this, they are frozen: hidden, and drawn as they first showed. It gathers each one's pixels and their
    # colours, so every environment needs its own, emptied before a game.
    stills: dict[str, tuple[np.ndarray, np.ndarray]] | None = None


def repainted(frame: np.ndarray, masks: Mapping[str, np.ndarray], edits: Sequence[Repaint]) -> np.ndarray:
    """Give a copy of the (y, x, RGB) frame with the edits applied."""
    result = frame.copy()
    pixel = f"V{3 * result.itemsize}"  # one opaque value a pixel, which NumPy indexes several times faster than rows
    pixels, labeled = result.view(pixel).ravel(), functools.cache(lambda: _union(masks.values(), frame))
    for edit in edits:
        for name in edit.objects:
            where = np.flatnonzero(masks[name])
            if not where.size:
                continue
            if edit.stills is not None and name not in edit.stills:
                edit.stills[name] = where, pixels[where]
            colour = edit.colour or surrounding_colour(frame, masks[name], labeled())
            pixels[where] = np.array(colour, result.dtype).view(pixel)
        if edit.stills:
            # The other objects pass in front, or they would be hidden too.
            others = _union((mask for name, mask in masks.items() if name not in edit.objects), frame).ravel()
            for where, colours in (edit.stills[name] for name in edit.objects if name in edit.stills):
                free = ~others[where]
                pixels[where[free]] = colours[free]
    return result


def _union(masks: Iterable[np.ndarray], frame: np.ndarray) -> np.ndarray:
    return functools.reduce(np.logical_or, masks, np.zeros(frame.shape[:2], bool))
