"""A replay buffer that keeps each frame once."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

Stack = tuple[bytes, ...]


class FrameReplayBuffer(ReplayBuffer):
    """A buffer that samples what SB3's would, in an eighth of its memory: 0.7 GB for 100,000 Atari steps.

    SB3 stores a frame in four observations and four next observations. Here its buffer holds each
    transition's slot number in place of the images, and consecutive stacks share their frames.
    """

    def __init__(self, buffer_size: int, observation_space: gym.spaces.Box, *args: Any, **kwargs: Any) -> None:
        super().__init__(buffer_size, gym.spaces.Box(0, buffer_size, (1,), np.int64), *args, **kwargs)
        self._space = observation_space
        self._transitions: dict[int, tuple[Stack, Stack]] = {}
        self._latest: list[Stack] = [()] * self.n_envs

    def add(self, obs: np.ndarray, next_obs: np.ndarray, *rest: Any) -> None:
        slots = self.pos * self.n_envs + np.arange(self.n_envs)
        for env, slot in enumerate(slots.tolist()):
            before = _share(obs[env], self._latest[env])
            self._latest[env] = _share(next_obs[env], before[1:])
            self._transitions[slot] = before, self._latest[env]
        super().add(slots[:, None], slots[:, None], *rest)

    def _get_samples(self, batch_inds: np.ndarray, env: VecNormalize | None = None) -> ReplayBufferSamples:
        samples = super()._get_samples(batch_inds, env)
        before, after = zip(*(self._transitions[slot] for slot in samples.observations[:, 0].tolist()), strict=True)
        return samples._replace(observations=self._batch(before), next_observations=self._batch(after))

    def _batch(self, stacks: tuple[Stack, ...]) -> torch.Tensor:
        data = bytearray().join(frame for stack in stacks for frame in stack)
        return self.to_torch(np.frombuffer(data, self._space.dtype).reshape(-1, *self._space.shape), copy=False)


def _share(observation: np.ndarray, known: Stack) -> Stack:
    """Split a stack into frames, reusing each of `known` that equals the frame in its position."""
    frames = [frame.tobytes() for frame in observation]
    return tuple(known[i] if known[i : i + 1] == (frame,) else frame for i, frame in enumerate(frames))
