"""Breakout.

Colour belongs to the row, not to the object, so the ball cannot be seen where it covers a brick or the
paddle. Those pixels stay with the brick or the paddle: they would look the same without the ball.
"""

import functools

import numpy as np

from . import ConsoleFrame, decimal, region

BLACK, GREY = 0, 6
PADDLE_X, PADDLE_HALF_WIDTH, BALL_X, BALL_Y = 72, 108, 99, 101  # RAM addresses
WALL_CORNER, BRICK = (8, 57), (8, 6)

# The wall is 6 rows of 36 half-bricks (4×6 pixels), one RAM bit each, in the order the console draws them.
BRICK_ADDRESS = np.repeat([30, 24, 18, 12, 6, 0], [2, 8, 8, 4, 8, 6]) + np.arange(5, -1, -1)[:, None]
WALL_BYTES = 36
BRICK_BIT = np.r_[6:8, 7:-1:-1, 0:8, 4:8, 7:-1:-1, 0:6].astype(np.uint8)

_COURT = region(8, 32, 144, 178)
_SCORE = region(36, 5, 44, 10)
_TOP_WALL = region(0, 0, 160, 32) & ~_SCORE


def wall(ram: np.ndarray) -> np.ndarray:
    """Return whether each of the 6×18 bricks stands, from the top left."""
    return (ram[BRICK_ADDRESS[:, ::2]] >> BRICK_BIT[::2]) & 1 == 1


@functools.lru_cache(maxsize=64)
def _standing(wall_ram: bytes) -> np.ndarray:
    """Return the pixels of the bricks that stand. The wall changes seldom."""
    half_bricks = (np.frombuffer(wall_ram, np.uint8)[BRICK_ADDRESS] >> BRICK_BIT) & 1
    pixels = np.zeros_like(_COURT)
    pixels[57:93, 8:152] = half_bricks.repeat(4, axis=1).repeat(6, axis=0)
    return pixels


def masks(frame: ConsoleFrame) -> dict[str, np.ndarray]:
    """Label the ball, paddle, bricks and score. `top_wall` is the rest of the grey above the court."""
    screen, ram, _ = frame
    lit = (screen != BLACK) & _COURT
    grey = screen == GREY
    bricks = lit & _standing(ram[:WALL_BYTES].tobytes())
    paddle = lit & region(int(ram[PADDLE_X]) - 47, 189, 2 * int(ram[PADDLE_HALF_WIDTH]), 4)
    return {
        "ball": lit ^ bricks ^ paddle,
        "paddle": paddle,
        "bricks": bricks,
        "score": grey & _SCORE,
        "top_wall": grey & _TOP_WALL,
    }


def score(ram: np.ndarray) -> int:
    """Read the displayed score."""
    return decimal(ram, 77, 76)
