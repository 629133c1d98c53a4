"""What a frame shows: rectangles in Atari Pong's sizes and colours, each with its label."""

import functools
from collections.abc import Iterable

import numpy as np

from hprofile.config.pong import PongOptions
from hprofile.environments.pong import game as rules

BACKGROUND, B1, B2, PADDLE, OPPONENT, SCORE, OPPONENT_SCORE, WALL = range(8)
NAMES = {"B1": B1, "B2": B2, "paddle": PADDLE, "opponent": OPPONENT, "score": SCORE, "opponent_score": OPPONENT_SCORE}

Sprite = tuple[int, int, int, int, int]  # label, x, y, width, height

# Seven-segment digits of 12×20 pixels.
_SEGMENTS = {
    "a": (0, 0, 12, 4),
    "b": (8, 0, 4, 12),
    "c": (8, 8, 4, 12),
    "d": (0, 16, 12, 4),
    "e": (0, 8, 4, 12),
    "f": (0, 0, 4, 12),
    "g": (0, 8, 12, 4),
}
_DIGITS = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg")


def palette(options: PongOptions) -> list[tuple[int, int, int]]:
    """The colour of each label."""
    green, orange = (92, 186, 92), (213, 130, 74)
    return [options.background, *options.shown_colours, green, orange, green, orange, options.wall_colour]


@functools.cache
def fixed_sprites(score: int, opponent_score: int) -> tuple[Sprite, ...]:
    """The walls and the scores."""
    sprites = [(WALL, 0, 24, rules.WIDTH, rules.TOP - 24), (WALL, 0, rules.BOTTOM, rules.WIDTH, 16)]
    for label, value, units_x in ((SCORE, score, 116), (OPPONENT_SCORE, opponent_score, 36)):
        for place, digit in enumerate(reversed(str(value))):
            for x, y, width, height in (_SEGMENTS[segment] for segment in _DIGITS[int(digit)]):
                sprites.append((label, units_x - 16 * place + x, 1 + y, width, height))
    return tuple(sprites)


def moving_sprites(game: rules.Game) -> list[Sprite]:
    """The paddles and the balls, back to front."""
    sprites = [
        (OPPONENT, rules.OPPONENT_X, game.opponent, rules.PADDLE_WIDTH, rules.PADDLE_HEIGHT),
        (PADDLE, rules.PADDLE_X, game.paddle, rules.PADDLE_WIDTH, rules.PADDLE_HEIGHT),
    ]
    for label, ball in ((B2, game.b2), (B1, game.b1)):
        if ball:
            sprites.append((label, ball.x, ball.y, rules.BALL_WIDTH, rules.BALL_HEIGHT))
    return sprites


def _paint(image: np.ndarray, sprites: Iterable[Sprite]) -> np.ndarray:
    for label, x, y, width, height in sprites:
        image[y : y + height, x : x + width] = label
    return image


@functools.cache
def _fixed_image(score: int, opponent_score: int) -> np.ndarray:
    return _paint(np.zeros((rules.HEIGHT, rules.WIDTH), np.uint8), fixed_sprites(score, opponent_score))


def label_image(game: rules.Game) -> np.ndarray:
    """The frame, (210, 160), with each pixel's label in place of its colour."""
    return _paint(_fixed_image(game.score, game.opponent_score).copy(), moving_sprites(game))


def masks(image: np.ndarray) -> dict[str, np.ndarray]:
    return {name: image == label for name, label in NAMES.items()}
