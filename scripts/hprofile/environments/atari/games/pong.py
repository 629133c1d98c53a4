"""Pong. Each player's paddle and score share a colour, and the ball shares the walls'."""

import numpy as np

from . import ConsoleFrame, region

_COURT = region(0, 34, 160, 160)
_SCOREBOARD = region(0, 0, 160, 24)

# Ball, agent and opponent by the colour of the walls: an episode opens in another palette.
_COLOURS = {14: (14, 200, 56), 210: (210, 138, 250)}


def masks(frame: ConsoleFrame) -> dict[str, np.ndarray]:
    """Label the ball, both paddles and both scores. The agent plays on the right."""
    screen = frame.screen
    ball, agent, opponent = (screen == colour for colour in _COLOURS[int(screen[28, 80])])
    return {
        "ball": ball & _COURT,
        "paddle": agent & _COURT,
        "opponent": opponent & _COURT,
        "score": agent & _SCOREBOARD,
        "opponent_score": opponent & _SCOREBOARD,
    }


def score(ram: np.ndarray) -> int:
    """Read the agent's lead."""
    return int(ram[14]) - int(ram[13])
