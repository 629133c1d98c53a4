"""One module a game. Each has `masks(frame)`, which maps names to disjoint (210, 160) boolean arrays,
and `score(ram)`, from which ALE derives the reward.

Pixels come from the palette screen; RAM only tells apart objects that share a colour. The addresses agree
with Anand et al. 2019 (AtariARI).
"""

from typing import NamedTuple

import numpy as np


class ConsoleFrame(NamedTuple):
    """What the emulator shows and holds around one frame."""

    screen: np.ndarray  # (210, 160) palette indices, from `ale.getScreen()`
    ram: np.ndarray  # the 128 bytes after the frame
    previous_ram: np.ndarray  # and before it: some games draw from last frame's positions


def region(x: int, y: int, width: int, height: int) -> np.ndarray:
    """Return the mask of a rectangle, cut off at the screen's edges."""
    mask = np.zeros((210, 160), bool)
    mask[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = True
    return mask


def decimal(ram: np.ndarray, *addresses: int) -> int:
    """Read a number that is stored two digits a byte, from the lowest byte up."""
    return sum((10 * (byte >> 4) + (byte & 15)) * 100**i for i, byte in enumerate(ram[list(addresses)].tolist()))
