"""A rollout buffer that keeps each observation once."""

import math
import zlib
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from hprofile.arrays import as_dict, map_inputs

MAX_UNCOMPRESSED = 2**30  # bytes of one input over a whole rollout


class _CompressedArray:
    """An array whose rows are each compressed. Images of flat colours shrink over tenfold."""

    def __init__(self, size: int, space: gym.spaces.Box) -> None:
        self._rows = [b""] * size
        self._space = space

    def __setitem__(self, rows: slice, values: np.ndarray) -> None:
        self._rows[rows] = [zlib.compress(row.tobytes(), 1) for row in values.astype(self._space.dtype, copy=False)]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        data = bytearray().join(zlib.decompress(self._rows[row]) for row in rows)
        return np.frombuffer(data, self._space.dtype).reshape(-1, *self._space.shape)


def _allocate(size: int, space: gym.spaces.Box) -> np.ndarray | _CompressedArray:
    large = size * math.prod(space.shape) * np.dtype(space.dtype).itemsize > MAX_UNCOMPRESSED
    return _CompressedArray(size, space) if large else np.zeros((size, *space.shape), space.dtype)


class CompactRolloutBuffer(RolloutBuffer):
    """A buffer that samples what SB3's would, of one array or a dict of them, in half their memory or less.

    SB3 allocates the observations for each rollout, and copies them to put the environment first. Here they
    lie in that order from the start, and SB3's buffer holds empty ones.
    """

    def __init__(self, buffer_size: int, observation_space: gym.Space, *args: Any, **kwargs: Any) -> None:
        super().__init__(buffer_size, gym.spaces.Box(0, 0, (0,)), *args, **kwargs)
        size = self.n_envs * buffer_size
        self._stored = map_inputs(lambda space: _allocate(size, space), observation_space)

    def add(self, obs: Any, *rest: Any) -> None:
        for name, stored in as_dict(self._stored).items():
            stored[self.pos :: self.buffer_size] = as_dict(obs)[name]
        super().add(np.empty(0), *rest)

    def _get_samples(self, batch_inds: np.ndarray, env: VecNormalize | None = None) -> RolloutBufferSamples:
        return super()._get_samples(batch_inds, env)._replace(observations=self._observations_at(batch_inds))

    def _observations_at(self, rows: np.ndarray) -> Any:
        return map_inputs(lambda stored: self.to_torch(stored[rows], copy=False), self._stored)
