"""All of a run's Pong environments as one SB3 VecEnv, without the labels that training does not need."""

from typing import Any

import numpy as np
from gymnasium.utils import seeding
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hprofile.environments.object_env import RawEpisode
from hprofile.papers.pong.agent_view import Match, make, painter_for, stack_shape
from hprofile.papers.pong.settings import Pong


class BatchedPong(DummyVecEnv):
    """Pong environments that give bit for bit what as many single ones give."""

    def __init__(self, settings: Pong, n_envs: int) -> None:
        super().__init__([lambda: make(settings, RawEpisode(), False)] * n_envs)
        self._settings = settings
        self._painter = painter_for(settings)
        self._shape = stack_shape(settings)

    def reset(self) -> np.ndarray:
        self._matches = [Match(self._settings, seeding.np_random(seed)[0]) for seed in self._seeds]
        self._reset_seeds()
        self._stacks = np.zeros((self.num_envs, *self._shape.space.shape), np.uint8)
        for match, stack in zip(self._matches, self._stacks, strict=True):
            self._draw_newest(match, stack)
        return self._stacks

    def step_wait(self) -> VecEnvStepReturn:
        rewards, dones = zip(*map(Match.step, self._matches, self.actions.tolist()), strict=True)
        channels = self._shape.channels
        stacks = np.empty_like(self._stacks)  # a new array, since SB3 still holds the last
        stacks[:, :-channels] = self._stacks[:, channels:]
        for match, stack in zip(self._matches, stacks, strict=True):
            self._draw_newest(match, stack)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(dones):
            game = self._matches[index].game
            infos[index] = {"terminal_observation": stacks[index].copy(), "TimeLimit.truncated": not game.over}
            self._matches[index] = Match(self._settings, game.rng)
            stacks[index] = 0
            self._draw_newest(self._matches[index], stacks[index])
        self._stacks = stacks
        return stacks, np.sign(rewards).astype(np.float32), np.array(dones), infos

    def _draw_newest(self, match: Match, stack: np.ndarray) -> None:
        first, second = match.pooled
        self._painter.draw(first, second, stack[-self._shape.channels :])
