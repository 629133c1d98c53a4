"""What a frame shows: rectangles in Atari Pong's sizes and colours, each with its label."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hprofile.papers.pong import game as rules
from hprofile.papers.pong.settings import PongOptions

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
    """Return the colour of each label."""
    green, orange = (92, 186, 92), (213, 130, 74)
    return [options.background, *options.shown_colours, green, orange, green, orange, options.wall_colour]


class Scene(NamedTuple):
    """All that one frame shows."""

    scores: tuple[int, int] | None  # the agent's and the opponent's, if they are shown
    moving: tuple[Sprite | None, ...]  # the opponent, the paddle, B2 and B1: from back to front


def scene_of(game: rules.Game) -> Scene:
    """Describe the game's present frame."""
    b1, b2, width, height = game.b1, game.b2, game.ball_width, game.ball_height
    moving = (
        (OPPONENT, rules.OPPONENT_X, game.opponent, rules.PADDLE_WIDTH, game.paddle_height),
        (PADDLE, rules.PADDLE_X, game.paddle, rules.PADDLE_WIDTH, game.paddle_height),
        (B2, b2.x, b2.y, width, height) if b2 else None,
        (B1, b1.x, b1.y, width, height),
    )
    return Scene((game.score, game.opponent_score) if game.options.show_scores else None, moving)


@functools.cache
def _fixed_sprites(scores: tuple[int, int] | None) -> tuple[Sprite, ...]:
    """List the rectangles of the walls and of the scores."""
    sprites = [(WALL, 0, 24, rules.WIDTH, rules.TOP - 24), (WALL, 0, rules.BOTTOM, rules.WIDTH, 16)]
    for label, units_x, value in zip((SCORE, OPPONENT_SCORE), (116, 36), scores or (), strict=False):
        for place, digit in enumerate(reversed(str(value))):
            for x, y, width, height in (_SEGMENTS[segment] for segment in _DIGITS[int(digit)]):
                sprites.append((label, units_x - 16 * place + x, 1 + y, width, height))
    return tuple(sprites)


def sprites(scene: Scene) -> list[Sprite]:
    """List all of a frame's rectangles, from back to front."""
    return [*_fixed_sprites(scene.scores), *filter(None, scene.moving)]


def _paint(image: np.ndarray, painted: Iterable[Sprite]) -> np.ndarray:
    for label, x, y, width, height in painted:
        image[y : y + height, max(x, 0) : x + width] = label
    return image


@functools.cache
def _fixed_image(scores: tuple[int, int] | None) -> np.ndarray:
    return _paint(np.zeros((rules.HEIGHT, rules.WIDTH), np.uint8), _fixed_sprites(scores))


def label_image(scene: Scene) -> np.ndarray:
    """Draw the frame, (210, 160), with each pixel's label in place of its colour."""
    return _paint(_fixed_image(scene.scores).copy(), filter(None, scene.moving))


def masks(scene: Scene) -> dict[str, np.ndarray]:
    """Return the pixels of each object."""
    image = label_image(scene)
    return {name: image == label for name, label in NAMES.items()}
