"""Atari games for training, which needs no labels, and no picture of the frames that are skipped."""

from collections.abc import Iterable
from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from stable_baselines3.common import atari_wrappers

from hprofile.config.environments import Environment
from hprofile.environments.batched import Batched
from hprofile.environments.frames import SIZE, SKIP, StackShape
from hprofile.environments.preprocessing import EpisodicLife

_SCREEN = 210, 160
_BAND = 5  # rows, which INTER_AREA takes to two whatever lies around them


class _Pooled(gym.Wrapper):
    """A game under SB3's MaxAndSkipEnv, in grey."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, 255, _SCREEN, np.uint8)
        self._ale, self._frames = env.get_wrapper_attr("ale"), np.zeros((2, *_SCREEN, 3), np.uint8)
        self._emulator_actions = env.get_wrapper_attr("_action_set")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return cv2.cvtColor(self._ale.getScreenRGB(), cv2.COLOR_RGB2GRAY), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for slot in range(2 - SKIP, 2):
            total += self._ale.act(self._emulator_actions[action])
            if slot >= 0:
                self._ale.getScreenRGB(self._frames[slot])
            if self._ale.game_over():
                break
        terminated, truncated = self._ale.game_over(with_truncation=False), self._ale.game_truncated()
        return cv2.cvtColor(np.maximum(*self._frames), cv2.COLOR_RGB2GRAY), total, terminated, truncated, {}


def _unresized(name: str) -> gym.Env:
    """Build a game under SB3's AtariWrapper, less the resizing and the clipping of rewards."""
    game = gym.make(name, obs_type="ram", disable_env_checker=True)
    env: gym.Env = EpisodicLife(_Pooled(atari_wrappers.NoopResetEnv(game)))
    return atari_wrappers.FireResetEnv(env) if "FIRE" in game.get_wrapper_attr("get_action_meanings")() else env


class BatchedAtari(Batched):
    """Atari games whose screens are resized at once, and only in the bands of rows that have changed."""

    def __init__(self, settings: Environment, count: int) -> None:
        super().__init__(lambda: _unresized(settings.id), count, StackShape())
        self._shown = np.zeros((count, *_SCREEN), np.uint8)
        self._resized = np.zeros((count, 1, SIZE, SIZE), np.uint8)

    def start_all(self) -> None:
        self._screens = [env.reset(seed=seed)[0] for env, seed in zip(self.envs, self._seeds, strict=True)]

    def start(self, index: int) -> None:
        self._screens[index], _ = self.envs[index].reset()

    def play(self, actions: list[int]) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        steps = [env.step(action) for env, action in zip(self.envs, actions, strict=True)]
        self._screens, rewards, terminated, truncated, _ = map(list, zip(*steps, strict=True))
        return np.sign(rewards), np.logical_or(terminated, truncated), terminated

    def draw(self, frames: np.ndarray, indices: Iterable[int]) -> None:
        screens = np.array(self._screens)
        bands = screens.reshape(-1, _BAND * _SCREEN[1])
        changed = (bands.view(np.uint64) != self._shown.reshape(bands.shape).view(np.uint64)).any(axis=1)
        if count := changed.sum():
            strip = cv2.resize(bands[changed].reshape(-1, _SCREEN[1]), (SIZE, 2 * count), interpolation=cv2.INTER_AREA)
            self._resized.reshape(-1, 2 * SIZE)[changed] = strip.reshape(count, -1)
        self._shown = screens
        frames[...] = self._resized
