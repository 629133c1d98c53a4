"""SB3's A2C and PPO with less arithmetic. Their losses and updates are SB3's own code."""

from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.policies import ActorCriticCnnPolicy

from hprofile.training.cached_pass import CachedForwardPass
from hprofile.training.features import CachedFeatures, FastFeatures, in_precision
from hprofile.training.rollout_buffer import CompactRolloutBuffer


class ActorCriticPolicy(ActorCriticCnnPolicy, FastFeatures):  # type: ignore[misc]
    """A version of SB3's actor-critic policy with our feature extraction."""


class _CachingPolicy(ActorCriticPolicy):
    """A policy that caches its forward passes. SB3 calls `forward` for the steps of a rollout, and nothing else."""

    cache: CachedForwardPass

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        with torch.enable_grad():
            x, layers = self.first_layers(obs, self.features_extractor)
        with in_precision(self.features_extractor, x.device):
            features = CachedFeatures(self.cache.forward(layers, x))
        return super().forward(features, deterministic)  # type: ignore[arg-type]


class _CachingRolloutBuffer(CompactRolloutBuffer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.cache = CachedForwardPass()  # which the policy fills
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self.cache.batches.clear()

    def _observations_at(self, rows: np.ndarray) -> CachedFeatures:
        envs, steps = np.divmod(rows, self.buffer_size)
        return CachedFeatures(self.cache.with_graph()[steps * self.n_envs + envs])


class A2C(sb3.A2C):
    """A version of SB3's A2C that reuses the forward pass. Its one update is of the rollout's own weights."""

    policy_aliases = sb3.A2C.policy_aliases | {"CnnPolicy": _CachingPolicy}

    def _setup_model(self) -> None:
        self.rollout_buffer_class = (
            _CachingRolloutBuffer if self.policy_class is _CachingPolicy else CompactRolloutBuffer
        )
        super()._setup_model()
        if isinstance(self.rollout_buffer, _CachingRolloutBuffer) and isinstance(self.policy, _CachingPolicy):
            self.policy.cache = self.rollout_buffer.cache


class PPO(sb3.PPO):
    """A version of SB3's PPO with our policy and rollout buffer."""

    policy_aliases = sb3.PPO.policy_aliases | {"CnnPolicy": ActorCriticPolicy}

    def _setup_model(self) -> None:
        self.rollout_buffer_class = CompactRolloutBuffer
        super()._setup_model()
