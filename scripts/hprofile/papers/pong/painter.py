"""The frames that a Pong agent sees, put together from pieces that have been drawn before.

A frame is a fixed background and four small objects, and each object takes few enough places to remember how it looks
in each. The result is bit for bit that of pooling two RGB frames, turning them grey and resizing them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hprofile.papers.pong import scene
from hprofile.papers.pong.game import HEIGHT, WIDTH
from hprofile.papers.pong.scene import Scene, Sprite
from hprofile.papers.pong.settings import Pong

MOST_PIECES = 200_000  # about 100 MB, after which they are forgotten

Place = tuple[Sprite | None, Sprite | None]  # of one object, in the two frames that are pooled


class _Piece(NamedTuple):
    """The part of the agent's frame that an object bears on."""

    rows: int  # as a set of bits, to find quickly which pieces meet
    columns: int
    window: tuple[slice, slice, slice]
    alone: np.ndarray  # how it looks with no other object in it


class Painter:
    """What draws the frames of any number of environments that have the same settings."""

    def __init__(self, settings: Pong) -> None:
        self._size = settings.frame_size
        # Frames are pooled by channel before they are greyed, so a pixel depends on its labels in both.
        palette = np.zeros((16, 3), np.uint8)
        palette[: scene.WALL + 1] = scene.palette(settings)
        pooled = np.maximum(palette[:, None], palette[None])
        shades = pooled if settings.colour else cv2.cvtColor(pooled, cv2.COLOR_RGB2GRAY)
        self._shades = shades.reshape(256, -1)
        # Rows can be resized in bands, if those end on whole pixels and their weights are not rounded.
        bands = math.gcd(HEIGHT, self._size)
        self._band = self._size // bands if (self._size // bands).bit_count() == 1 else self._size
        self._backgrounds: dict[object, np.ndarray] = {}
        self._pieces: dict[Place, _Piece] = {}
        self._meetings: dict[tuple[Place, ...], np.ndarray] = {}

    def draw(self, first: Scene, second: Scene, frame: np.ndarray) -> None:
        """Fill in `frame`, (channels, y, x), from the two scenes that are pooled."""
        if len(self._pieces) + len(self._meetings) > MOST_PIECES:
            self._pieces, self._meetings = {}, {}
        frame[...] = self._background(first, second)
        drawn: list[tuple[Place, _Piece]] = []
        for place in zip(first.moving, second.moving, strict=True):
            piece = self._pieces.get(place) or self._new_piece(place)
            met = [earlier for earlier, other in drawn if piece.rows & other.rows and piece.columns & other.columns]
            frame[piece.window] = self._meeting((*met, place), piece) if met else piece.alone
            drawn.append((place, piece))

    def _background(self, first: Scene, second: Scene) -> np.ndarray:
        key = first.scores, second.scores
        if key not in self._backgrounds:
            self._backgrounds[key] = self._resized(Scene(first.scores, ()), Scene(second.scores, ()), 0, self._size)
        return self._backgrounds[key]

    def _new_piece(self, place: Place) -> _Piece:
        rows, columns = slice(0, 0), slice(0, 0)
        if shown := [sprite for sprite in place if sprite]:
            rows = self._span(min(y for _, _, y, _, _ in shown), max(y + h for _, _, y, _, h in shown), HEIGHT)
            columns = self._span(min(x for _, x, _, _, _ in shown), max(x + w for _, x, _, w, _ in shown), WIDTH)
        window = slice(None), rows, columns
        bits = ((1 << span.stop) - (1 << span.start) for span in (rows, columns))
        self._pieces[place] = _Piece(next(bits), next(bits), window, self._look([place], window))
        return self._pieces[place]

    def _span(self, start: int, stop: int, length: int) -> slice:
        """Return the resized pixels to which those from `start` to `stop` contribute."""
        return slice(max(start, 0) * self._size // length, math.ceil(min(stop, length) * self._size / length))

    def _meeting(self, places: tuple[Place, ...], piece: _Piece) -> np.ndarray:
        """Return the look of a piece in which other objects lie behind its own."""
        if places not in self._meetings:
            self._meetings[places] = self._look(places, piece.window)
        return self._meetings[places]

    def _look(self, places: Sequence[Place], window: tuple[slice, slice, slice]) -> np.ndarray:
        """Draw these objects within a window of the court, which the scores never reach."""
        _, rows, columns = window
        top = rows.start // self._band * self._band
        bottom = max(math.ceil(rows.stop / self._band), 1) * self._band
        first, second = (Scene(None, moving) for moving in zip(*places, strict=True))
        return self._resized(first, second, top, bottom)[:, rows.start - top : rows.stop - top, columns].copy()

    def _resized(self, first: Scene, second: Scene, top: int, bottom: int) -> np.ndarray:
        """Draw those rows of the agent's frame in the plain way."""
        rows = slice(top * HEIGHT // self._size, bottom * HEIGHT // self._size)
        pooled = self._shades.take(
            scene.label_image(first)[rows] * np.uint8(16) + scene.label_image(second)[rows], axis=0
        )
        resized = cv2.resize(pooled, (self._size, bottom - top), interpolation=cv2.INTER_AREA)
        return np.ascontiguousarray(np.atleast_3d(resized).transpose(2, 0, 1))
