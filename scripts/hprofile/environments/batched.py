"""Many games as one SB3 VecEnv, whose frames are drawn and stacked together."""

from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hprofile.environments.frames import StackShape


class Batched(DummyVecEnv):
    """Games that give what SB3's `make_atari_env` and `VecFrameStack` give, channels first.

    A subclass plays and draws them.
    """

    def __init__(self, make: Callable[[], gym.Env], count: int, shape: StackShape) -> None:
        super().__init__([make] * count)
        self.observation_space, self._channels = shape.space, shape.channels

    def start_all(self) -> None:
        """Start every game, from its seed if one has been set."""
        raise NotImplementedError

    def start(self, index: int) -> None:
        """Go on with a game whose episode has ended."""
        raise NotImplementedError

    def play(self, actions: list[int]) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        """Make one step in each game. Give the rewards, which episodes ended, and which of them before their time."""
        raise NotImplementedError

    def draw(self, frames: np.ndarray, indices: Iterable[int]) -> None:
        """Write the newest frame of those games into `frames`, which is (game, channels, y, x)."""
        raise NotImplementedError

    def reset(self) -> np.ndarray:
        self.start_all()
        self._reset_seeds()
        self._stacks = np.zeros((self.num_envs, *(self.observation_space.shape or ())), np.uint8)
        self.draw(self._stacks[:, -self._channels :], range(self.num_envs))
        return self._stacks

    def step_wait(self) -> VecEnvStepReturn:
        rewards, ended, terminated = self.play(self.actions.tolist())
        stacks = np.empty_like(self._stacks)  # a new array, since SB3 still holds the last
        stacks[:, : -self._channels] = self._stacks[:, self._channels :]
        self.draw(stacks[:, -self._channels :], range(self.num_envs))
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if restarted := np.flatnonzero(ended).tolist():
            for index in restarted:
                infos[index] = {
                    "terminal_observation": stacks[index].copy(),
                    "TimeLimit.truncated": not terminated[index],
                }
                self.start(index)
            stacks[restarted] = 0
            self.draw(stacks[:, -self._channels :], restarted)
        self._stacks = stacks
        return stacks, rewards.astype(np.float32), ended, infos
