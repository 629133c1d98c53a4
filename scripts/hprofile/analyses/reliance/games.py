"""Seeded games without some objects, in which an agent is scored, or is shown the states of an earlier game."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hprofile.arrays import as_bytes
from hprofile.config.sampling import Evaluation
from hprofile.environments.labeled import LabeledEnv
from hprofile.policies.agent import Agent
from hprofile.rollout.games import SeededGame, play_out


class Move(NamedTuple):
    """What an agent saw at one step, and what it chose."""

    seen: int  # a checksum of the observation
    action: Any


Script = Sequence[Move]


class _RecordedGame(SeededGame):
    """A game that notes what the agent sees and chooses. With a script, the script's actions are the ones played."""

    script: Script = ()

    def start(self, *seed: int) -> None:
        super().start(*seed)
        self.moves: list[Move] = []

    def step(self, action: Any) -> None:
        turn = len(self.moves)
        self.moves.append(Move(zlib.crc32(as_bytes(self.observation)), action))
        super().step(self.script[turn].action if turn < len(self.script) else action)


class RecordedGames:
    """Some of the evaluation's episodes, which are played in one batch."""

    def __init__(self, make: Callable[[], LabeledEnv], evaluation: Evaluation, episodes: range) -> None:
        self._games = [_RecordedGame(make()) for _ in episodes]
        self._evaluation, self._first = evaluation, episodes.start

    def score(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """Give the agent's score in each game, and whether the game was cut off."""
        return play_out(agent, self._games, self._evaluation.seed, self._evaluation.max_steps, self._first)

    def scripts(self, count: int, steps: int) -> list[Script]:
        """Give the first moves of the first games that were last played."""
        return [game.moves[:steps] for game in self._games[:count]]

    def replay(self, agent: Agent, scripts: Sequence[Script]) -> list[tuple[float, float]]:
        """Show the agent each script's states, with the same random draws, and give the `changes` in each."""
        games = self._games[: len(scripts)]
        for game, script in zip(games, scripts, strict=True):
            game.script = script
        play_out(agent, games, self._evaluation.seed, max(map(len, scripts)), self._first)
        return [changes(game.script, game.moves, game.env.action_space) for game in games]

    def close(self) -> None:
        """Close every environment."""
        for game in self._games:
            game.env.close()


def changes(script: Script, replayed: Script, space: gym.Space) -> tuple[float, float]:
    """Give the part of the observations that differ, and that of the actions or their mean relative change."""
    count = min(len(script), len(replayed))
    (seen, actions), (seen_again, chosen) = (map(np.array, zip(*m[:count], strict=True)) for m in (script, replayed))
    if not isinstance(space, gym.spaces.Box):
        return np.mean(seen != seen_again), np.mean((actions != chosen).reshape(count, -1).any(axis=1))
    width = space.high.astype(float) - space.low
    return np.mean(seen != seen_again), np.mean(abs(actions - chosen) / np.where((width > 0) & (width < 1e9), width, 1))
