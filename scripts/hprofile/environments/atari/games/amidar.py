"""Amidar. The track and its paint are unlabeled.

While the agent jumps, the enemies are black shadows, and count as absent.
"""

from typing import NamedTuple

import numpy as np

from . import ConsoleFrame, decimal, region

YELLOW = 30  # the agent, the score and the lives
_TRACK_COLOURS = (36, 212, 118)  # on odd levels, on even levels, and once painted

# RAM addresses. Seven slots hold the sprites from the top of the screen down, and a frame draws last frame's.
Y, X, FLAGS, AGENT_SLOT = 59, 66, 73, 87
SCORE = (89, 90, 91)
SLOTS, SPRITE = 7, 7  # a sprite is 7×7 pixels
VERTICAL, _HEADING = 0x80, 0x8F  # of the flags
SCORE_FIELD = (56, 174, 48, 9)

_BOARD = region(0, 0, 160, 172)
_SCORE = region(*SCORE_FIELD)


class Sprite(NamedTuple):
    """The agent or an enemy, as RAM describes it."""

    y: int
    x: int
    flags: int
    slot: int

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Its x, y, width and height on the screen."""
        return self.x + 9, self.y + 7, SPRITE, SPRITE

    def distance(self, other: "Sprite") -> int:
        """Return the Manhattan distance to another sprite."""
        return abs(self.x - other.x) + abs(self.y - other.y)

    def touches(self, other: "Sprite") -> bool:
        """Return whether the two sprites' boxes meet."""
        return max(abs(self.x - other.x), abs(self.y - other.y)) <= SPRITE


def sprites(ram: np.ndarray) -> list[Sprite]:
    """List the agent, and then the six enemies in the order of their slots."""
    values = ram.tolist()
    found = [Sprite(values[Y + slot], values[X + slot], values[FLAGS + slot], slot) for slot in range(SLOTS)]
    return sorted(found, key=lambda sprite: sprite.slot != values[AGENT_SLOT])


def track(earlier: list[Sprite] | None, ram: np.ndarray) -> list[Sprite]:
    """List the sprites in the order that they had a frame earlier. A life starts with the enemies in reading order.

    An enemy changes slots whenever it passes another. It moves about a pixel a frame, and where two cross, each keeps
    its heading.
    """
    from scipy.optimize import linear_sum_assignment  # training never needs it, and it is slow to import

    agent, *enemies = sprites(ram)
    if earlier:
        before, now = np.array(earlier[1:])[:, None], np.array(enemies)
        moved = np.square(before - now)[..., :2].sum(axis=-1)
        turned = (before ^ now)[..., 2] & _HEADING != 0
        cost = np.where(moved > 8, 100, moved + 10 * turned)
        matches = linear_sum_assignment(cost)
        if np.sum(cost[matches] == 100) < len(enemies) / 2:
            return [agent, *(enemies[i] for i in matches[1])]
    return [agent, *sorted(enemies)]


def in_sprite_colours(screen: np.ndarray, background: int) -> np.ndarray:
    """Return the mask of the pixels that are neither background nor track."""
    colours = np.ones(256, bool)
    colours[[0, background, *_TRACK_COLOURS]] = False
    return colours[screen]


def background(screen: np.ndarray) -> int:
    """Return the background's colour, which is black unless it flashes."""
    return int(screen[200, 80])


def masks(frame: ConsoleFrame) -> dict[str, np.ndarray]:
    """Label the agent, the enemies, the score and the lives."""
    screen = frame.screen
    yellow = screen == YELLOW
    agent = yellow & region(*sprites(frame.previous_ram)[0].box)
    return {
        "agent": agent,
        "enemies": in_sprite_colours(screen, background(screen)) & _BOARD & ~agent,
        "score": yellow & _SCORE,
        "lives": yellow & ~_BOARD & ~_SCORE,
    }


def score(ram: np.ndarray) -> int:
    """Read the displayed score."""
    return decimal(ram, *SCORE)
