"""All of a run's Pong games, stepped and drawn in one call."""

from collections.abc import Iterable

import numpy as np
from gymnasium.utils import seeding

from hprofile.environments.batched import Batched
from hprofile.environments.object_env import RawEpisode
from hprofile.papers.pong.agent_view import Match, make, painter_for, stack_shape
from hprofile.papers.pong.settings import Pong


class BatchedPong(Batched):
    """Pong games that give bit for bit what as many single environments give."""

    def __init__(self, settings: Pong, count: int) -> None:
        super().__init__(lambda: make(settings, RawEpisode(), False), count, stack_shape(settings))
        self._settings, self._painter = settings, painter_for(settings)

    def start_all(self) -> None:
        self._matches = [Match(self._settings, seeding.np_random(seed)[0]) for seed in self._seeds]

    def start(self, index: int) -> None:
        self._matches[index] = Match(self._settings, self._matches[index].game.rng)

    def play(self, actions: list[int]) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        rewards, ended = zip(*map(Match.step, self._matches, actions), strict=True)
        return np.sign(rewards), np.array(ended), [match.game.over for match in self._matches]

    def draw(self, frames: np.ndarray, indices: Iterable[int]) -> None:
        for index in indices:
            first, second = self._matches[index].pooled
            self._painter.draw(first, second, frames[index])
