"""A rollout buffer that keeps each observation once."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from hprofile.arrays import each, parts


class Rollouts(RolloutBuffer):
    """Samples what SB3's buffers would, of one array or a dict of them, in half their memory.

    SB3 allocates the observations for each rollout, and copies them to put the environment first. Here they
    lie in that order from the start, and SB3's buffer holds empty ones.
    """

    def __init__(self, buffer_size: int, observation_space: gym.Space, *args: Any, **kwargs: Any) -> None:
        super().__init__(buffer_size, gym.spaces.Box(0, 0, (0,)), *args, **kwargs)
        size = self.n_envs * buffer_size
        self._seen = each(lambda space: np.zeros((size, *space.shape), space.dtype), observation_space)

    def add(self, obs: Any, *rest: Any) -> None:
        for name, seen in parts(self._seen).items():
            seen[self.pos :: self.buffer_size] = parts(obs)[name]
        super().add(np.empty(0), *rest)

    def _get_samples(self, batch_inds: np.ndarray, env: Any = None) -> RolloutBufferSamples:
        return super()._get_samples(batch_inds, env)._replace(observations=self._inputs(batch_inds))

    def _inputs(self, rows: np.ndarray) -> Any:
        return each(lambda seen: self.to_torch(seen[rows], copy=False), self._seen)
