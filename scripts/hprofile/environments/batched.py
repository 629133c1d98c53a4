"""Many games as one SB3 VecEnv, resized and stacked together."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hprofile.environments.frames import DEPTH, SIZE
from hprofile.environments.resizing import TileResizer


class Batched(DummyVecEnv):
    """Gives what SB3's `make_atari_env` and `VecFrameStack` give, channels first.

    `make` builds a game that is preprocessed up to the resizing: its frames are 210×160 bytes, as `Screens` takes.
    """

    def __init__(self, make: Callable[[], gym.Env], count: int, greys: np.ndarray | None = None) -> None:
        super().__init__([make] * count)
        self.observation_space = gym.spaces.Box(0, 255, (DEPTH, SIZE, SIZE), np.uint8)
        self._screens = TileResizer(count, greys)

    def reset(self) -> np.ndarray:
        self._stacks = np.zeros((self.num_envs, DEPTH, SIZE, SIZE), np.uint8)
        self._stacks[:, -1] = self._screens.draw(np.asarray(super().reset()))
        return self._stacks

    def step_wait(self) -> VecEnvStepReturn:
        steps = [env.step(action) for env, action in zip(self.envs, self.actions.tolist(), strict=True)]
        images, rewards, over, cut_off, infos = map(list, zip(*steps, strict=True))
        frames = self._screens.draw(np.array(images))
        stacks = self._stacks = np.concatenate([self._stacks[:, 1:], frames[:, None]], axis=1)
        done = np.logical_or(over, cut_off)
        if done.any():
            for i in np.flatnonzero(done):
                infos[i] |= {"terminal_observation": stacks[i].copy(), "TimeLimit.truncated": not over[i]}
                images[i], _ = self.envs[i].reset()
            stacks[done] = 0
            stacks[:, -1] = self._screens.draw(np.array(images))
        return stacks, np.array(rewards, np.float32), done, infos
