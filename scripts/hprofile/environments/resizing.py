"""Atari preprocessing's resizing from 210×160 to 84×84, for many games at once."""

import cv2
import numpy as np

from hprofile.environments.frames import SIZE

SHAPE = 210, 160
# INTER_AREA takes each tile of 5×40 pixels to 2×21, whatever lies around it.
_ROWS, _COLUMNS = 42, 4
_TILE, _SHRUNK = (SHAPE[0] // _ROWS, SHAPE[1] // _COLUMNS), (SIZE // _ROWS, SIZE // _COLUMNS)
_TILE_OF_WORD = np.arange(_ROWS * _COLUMNS).reshape(_ROWS, -1).repeat(_TILE[0], 0).repeat(_TILE[1] // 8, 1).ravel()


class TileResizer:
    """Resizes only the tiles that changed since the last call. `greys` maps bytes that are not grey already."""

    def __init__(self, count: int, greys: np.ndarray | None = None) -> None:
        self._greys = np.arange(256, dtype=np.uint8) if greys is None else greys
        self._shown = np.zeros((count, *SHAPE), np.uint8)
        self._frames = np.full((count, SIZE, SIZE), self._greys[0])

    def draw(self, images: np.ndarray) -> np.ndarray:
        """(game, 210, 160) to (game, 84, 84). It keeps `images`, and the next call overwrites the result."""
        differing = np.flatnonzero(images.view(np.uint64) != self._shown.view(np.uint64))  # 8 pixels a word
        self._shown = images
        if differing.size:
            games, words = np.divmod(differing, len(_TILE_OF_WORD))
            changed = np.zeros((len(images), _ROWS * _COLUMNS), bool)
            changed[games, _TILE_OF_WORD[words]] = True
            rows, columns = np.divmod(np.flatnonzero(changed), _COLUMNS)
            tiles = images.reshape(-1, _TILE[0], _COLUMNS, _TILE[1])[rows, :, columns]
            strip = cv2.LUT(tiles.reshape(-1, _TILE[1]), self._greys)
            strip = cv2.resize(strip, (_SHRUNK[1], _SHRUNK[0] * len(rows)), interpolation=cv2.INTER_AREA)
            self._frames.reshape(-1, _SHRUNK[0], _COLUMNS, _SHRUNK[1])[rows, :, columns] = strip.reshape(-1, *_SHRUNK)
        return self._frames
