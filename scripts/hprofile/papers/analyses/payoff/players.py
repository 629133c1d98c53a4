"""Scripted Pong players, which read the game's state and not its picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hprofile.papers.pong.game import CENTRE_Y, Ball, Game
from hprofile.papers.pong.settings import Pong

SKIP = 4  # frames for which an action is held, as for an agent
# Each player's balls, in the order in which it prefers them.
PLAYERS = {"neither": (), "B1": ("b1",), "B2": ("b2",), "both, B1 first": ("b1", "b2"), "both, B2 first": ("b2", "b1")}


class ScriptedEpisode(NamedTuple):
    """One episode of a scripted player."""

    reward: float  # for 100 steps, clipped at each step as in training
    returned: dict[str, float]  # as `Game.metrics` gives them
    heights: list[tuple[int, int, int]]  # of B1, B2 and the opponent, at each step at which both balls are in play


def play(settings: Pong, followed: Sequence[str], max_steps: int, rng: np.random.Generator) -> ScriptedEpisode:
    """Play one episode, following those balls."""
    game = Game(settings.version, settings, rng)
    rewards: list[float] = []
    heights = []
    while len(rewards) < max_steps and not (game.over or game.out_of_time):
        gap = _target(game, [ball for name in followed if (ball := getattr(game, name))]) - game.paddle
        action = 0 if 2 * abs(gap) <= SKIP * game.paddle_speed else 2 if gap > 0 else 1
        rewards.append(np.sign(sum(game.tick(action) for _ in range(SKIP) if not game.over)))
        if game.b2:
            heights.append((game.b1.y, game.b2.y, game.opponent))
    return ScriptedEpisode(100 * float(np.mean(rewards)), game.metrics(), heights)


def _target(game: Game, balls: Sequence[Ball]) -> int:
    """Choose where the paddle should be: where the next ball arrives, unless the preferred one would then be missed."""
    arrivals = [_arrival(game, ball) for ball in balls if ball.dx > 0 and ball.x < game.meeting_x]
    if not arrivals:
        return CENTRE_Y - game.paddle_height // 2
    (frames, height), (sooner, other_height) = arrivals[0], min(arrivals)
    has_time_for_both = abs(height - other_height) <= (frames - sooner - SKIP) * game.paddle_speed
    return other_height if has_time_for_both else height


def _arrival(game: Game, ball: Ball) -> tuple[int, int]:
    """Return the frames until a ball arrives, and the height of a paddle that meets it."""
    ball, frames = Ball(ball.x, ball.y, ball.dx, ball.dy), 0
    while ball.x < game.meeting_x:
        game.move(ball)
        frames += 1
    return frames, game.level_with(ball)
