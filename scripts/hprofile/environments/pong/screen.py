"""From pooled label images to the 84×84 grey frames of Atari preprocessing, for many games at once."""

import cv2
import numpy as np

from hprofile.config.pong import PongOptions
from hprofile.environments.frames import SIZE
from hprofile.environments.pong import scene
from hprofile.environments.pong.game import HEIGHT, WIDTH

# INTER_AREA takes each tile of 5×40 pixels to 2×21, whatever lies around it.
ROWS, COLUMNS = 42, 4
_TILE, _SHRUNK = (HEIGHT // ROWS, WIDTH // COLUMNS), (SIZE // ROWS, SIZE // COLUMNS)
_TILE_OF_WORD = np.arange(ROWS * COLUMNS).reshape(ROWS, -1).repeat(_TILE[0], 0).repeat(_TILE[1] // 8, 1).ravel()


def pool(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two frames' labels in one byte. Frames are pooled by channel, so a pixel's grey depends on both."""
    return first * np.uint8(16) + second


class Screens:
    """Resizing is most of a step's cost, so only the tiles that changed since the last call are resized again."""

    def __init__(self, options: PongOptions, count: int) -> None:
        colours = np.zeros((16, 3), np.uint8)
        colours[: scene.WALL + 1] = scene.palette(options)
        self._grey = cv2.cvtColor(np.maximum(colours[:, None], colours[None]), cv2.COLOR_RGB2GRAY).ravel()
        self._shown = np.full((count, HEIGHT, WIDTH), 255, np.uint8)  # no label, so every tile will differ
        self._frames = np.zeros((count, SIZE, SIZE), np.uint8)

    def draw(self, pooled: np.ndarray) -> np.ndarray:
        """(game, 210, 160) to (game, 84, 84). The next call overwrites the result."""
        differing = np.flatnonzero(pooled.view(np.uint64) != self._shown.view(np.uint64))  # 8 pixels a word
        games, words = np.divmod(differing, len(_TILE_OF_WORD))
        self._shown = pooled
        if games.size:
            changed = np.zeros((len(pooled), ROWS * COLUMNS), bool)
            changed[games, _TILE_OF_WORD[words]] = True
            rows, columns = np.divmod(np.flatnonzero(changed), COLUMNS)
            tiles = pooled.reshape(-1, _TILE[0], COLUMNS, _TILE[1])[rows, :, columns]
            strip = cv2.LUT(tiles.reshape(-1, _TILE[1]), self._grey)
            strip = cv2.resize(strip, (_SHRUNK[1], _SHRUNK[0] * len(rows)), interpolation=cv2.INTER_AREA)
            self._frames.reshape(-1, _SHRUNK[0], COLUMNS, _SHRUNK[1])[rows, :, columns] = strip.reshape(-1, *_SHRUNK)
        return self._frames
