"""Many games of Custom Pong as one SB3 VecEnv, drawn and stacked together."""

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hprofile.config.pong import Pong
from hprofile.environments.frames import DEPTH, SIZE
from hprofile.environments.pong.agent_view import Simulator
from hprofile.environments.pong.screen import Screens


class BatchedPong(DummyVecEnv):
    """Gives what SB3's `make_atari_env` and `VecFrameStack` give, channels first.

    `envs[i].record` has game i's scores, and the masks of the frames that made its newest observation.
    """

    def __init__(self, settings: Pong, count: int) -> None:
        super().__init__([lambda: Simulator(settings)] * count)
        self.observation_space = gym.spaces.Box(0, 255, (DEPTH, SIZE, SIZE), np.uint8)
        self._screens = Screens(settings, count)

    def reset(self) -> np.ndarray:
        images = np.asarray(super().reset())
        self._stacks = np.zeros((self.num_envs, DEPTH, SIZE, SIZE), np.uint8)
        self._stacks[:, -1] = self._screens.draw(images)
        return self._stacks

    def step_wait(self) -> VecEnvStepReturn:
        steps = [env.step(action) for env, action in zip(self.envs, self.actions.tolist(), strict=True)]
        images, rewards, over, cut_off, infos = map(list, zip(*steps, strict=True))
        frames = self._screens.draw(np.array(images))
        stacks = self._stacks = np.concatenate([self._stacks[:, 1:], frames[:, None]], axis=1)
        done = np.logical_or(over, cut_off)
        if done.any():
            for i in np.flatnonzero(done):
                infos[i] = {"terminal_observation": stacks[i].copy(), "TimeLimit.truncated": cut_off[i]}
                images[i], _ = self.envs[i].reset()
            stacks[done] = 0
            stacks[:, -1] = self._screens.draw(np.array(images))
        return stacks, np.array(rewards, np.float32), done, infos
