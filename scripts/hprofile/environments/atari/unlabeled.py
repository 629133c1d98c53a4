"""An Atari game for training, which needs no labels, and no picture of the frames that are skipped."""

from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from stable_baselines3.common import atari_wrappers

from hprofile.environments.frames import SKIP
from hprofile.environments.preprocessing import EpisodicLife
from hprofile.environments.resizing import SHAPE


class _Pooled(gym.Wrapper):
    """SB3's MaxAndSkipEnv, in grey."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, 255, SHAPE, np.uint8)
        self._ale, self._frames = env.get_wrapper_attr("ale"), np.zeros((2, *SHAPE, 3), np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return cv2.cvtColor(self._ale.getScreenRGB(), cv2.COLOR_RGB2GRAY), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for slot in range(2 - SKIP, 2):
            _, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if slot >= 0:
                self._ale.getScreenRGB(self._frames[slot])
            if terminated or truncated:
                break
        return cv2.cvtColor(np.maximum(*self._frames), cv2.COLOR_RGB2GRAY), total, terminated, truncated, info


def make(name: str) -> gym.Env:
    """SB3's AtariWrapper without the resizing."""
    game = gym.make(name, obs_type="ram", disable_env_checker=True)
    env: gym.Env = EpisodicLife(_Pooled(atari_wrappers.NoopResetEnv(game)))
    if "FIRE" in game.get_wrapper_attr("get_action_meanings")():
        env = atari_wrappers.FireResetEnv(env)
    return atari_wrappers.ClipRewardEnv(env)
