"""Space Invaders. An explosion counts as what exploded, and `shots` are both sides'.

The absent second player's score and the two posts in the ground are unlabeled.
"""

import numpy as np

from . import ConsoleFrame, decimal, region

SHOT, ALIEN, SHIELD, SAUCER, GREEN, YELLOW = 6, 20, 52, 82, 196, 246

_SCOREBOARD = region(0, 0, 160, 31)
# Stops short of the posts, which are green and yellow, or the aliens' colour once those have landed.
_FIELD = region(0, 31, 160, 165)


def masks(frame: ConsoleFrame) -> dict[str, np.ndarray]:
    """Label the agent, shields, shots, aliens and score, the saucer, and the digit that counts the lives."""
    screen = frame.screen
    green = screen == GREEN
    return {
        "agent": green & _FIELD,
        "shields": screen == SHIELD,
        "shots": screen == SHOT,
        "aliens": (screen == ALIEN) & _FIELD,
        "score": green & _SCOREBOARD,
        "saucer": screen == SAUCER,
        "lives": (screen == YELLOW) & _FIELD,
    }


def score(ram: np.ndarray) -> int:
    """Read the displayed score."""
    return decimal(ram, 104, 102)
