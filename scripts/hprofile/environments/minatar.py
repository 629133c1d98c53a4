"""MinAtar's games (Young and Tian 2019): 10×10 grids with a channel for each object, which a CPU learns in minutes.

MinAtar is under the GPL, so it is an extra, and nothing imports it until one of its games is named.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hprofile.environments.object_env import Info
from hprofile.errors import HProfileError

try:
    import minatar.gym
except ImportError:
    raise HProfileError(
        "MinAtar's games need the package minatar, which is not installed. It comes with hprofile's extra `minatar`:"
        " run `pip install '.[minatar]'` in hprofile's folder."
    ) from None

if "MinAtar/Breakout-v1" not in gym.registry:
    minatar.gym.register_envs()


class Repeatable(gym.Wrapper):
    """A game whose episodes a seed repeats. MinAtar's sticky actions would otherwise carry over a reset."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        if seed is not None:
            self.get_wrapper_attr("game").last_action = 0
        return self.env.reset(seed=seed, options=options)


def channel_names(env: gym.Env) -> list[str]:
    """List MinAtar's own names for a game's channels, in their order."""
    channels = env.get_wrapper_attr("game").env.channels
    return sorted(channels, key=channels.get)


class BatchedMinAtar(DummyVecEnv):
    """Environments for training, which needs no labels. Observations are floats with the channels first."""

    def __init__(self, name: str, options: dict[str, Any], count: int) -> None:
        super().__init__([lambda: gym.make(name, disable_env_checker=True, **options).unwrapped] * count)
        height, width, channels = self.observation_space.shape or ()
        self.observation_space = gym.spaces.Box(0, 1, (channels, height, width), np.float32)

    def reset(self) -> np.ndarray:
        return _as_seen(np.asarray(super().reset()))

    def step_wait(self) -> VecEnvStepReturn:
        steps = [env.step(action) for env, action in zip(self.envs, self.actions.tolist(), strict=True)]
        grids, rewards, ended, _, infos = map(list, zip(*steps, strict=True))
        for index in np.flatnonzero(ended):
            infos[index] = {"terminal_observation": _as_seen(grids[index]), "TimeLimit.truncated": False}
            grids[index], _ = self.envs[index].reset()
        return _as_seen(grids), np.array(rewards, np.float32), np.array(ended), infos


def _as_seen(grids: ArrayLike) -> np.ndarray:
    return np.moveaxis(np.array(grids, np.float32), -1, -3)
