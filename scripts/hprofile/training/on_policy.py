"""SB3's A2C and PPO with less arithmetic. Their losses and updates are SB3's own code."""

from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.policies import ActorCriticCnnPolicy

from hprofile.training.cached_pass import CachedForwardPass
from hprofile.training.features import Features, FromBytes, in_precision
from hprofile.training.rollouts import Rollouts


class Policy(ActorCriticCnnPolicy, FromBytes):  # type: ignore[misc]
    """A version of SB3's actor-critic policy with our way to its features."""


class _KeepingPolicy(Policy):
    """A policy that keeps its forward passes. SB3 calls `forward` for the steps of a rollout, and nothing else."""

    kept: CachedForwardPass

    def forward(self, obs: Any, deterministic: bool = False) -> Any:
        with torch.enable_grad():
            x, layers = self.start(obs, self.features_extractor)
        with in_precision(self.features_extractor, x.device):
            features = Features(self.kept.forward(layers, x))
        return super().forward(features, deterministic)  # type: ignore[arg-type]


class _KeptRollouts(Rollouts):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.kept = CachedForwardPass()  # which the policy fills
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self.kept.batches.clear()

    def _inputs(self, rows: np.ndarray) -> Any:
        envs, steps = np.divmod(rows, self.buffer_size)
        return Features(self.kept.with_graph()[steps * self.n_envs + envs])


class A2C(sb3.A2C):
    """A version of SB3's A2C that does not repeat the forward pass. Its one update is of the weights that played."""

    policy_aliases = sb3.A2C.policy_aliases | {"CnnPolicy": _KeepingPolicy}

    def _setup_model(self) -> None:
        self.rollout_buffer_class = _KeptRollouts if self.policy_class is _KeepingPolicy else Rollouts
        super()._setup_model()
        if isinstance(self.rollout_buffer, _KeptRollouts) and isinstance(self.policy, _KeepingPolicy):
            self.policy.kept = self.rollout_buffer.kept


class PPO(sb3.PPO):
    """A version of SB3's PPO with our policy and rollout buffer."""

    policy_aliases = sb3.PPO.policy_aliases | {"CnnPolicy": Policy}

    def _setup_model(self) -> None:
        self.rollout_buffer_class = Rollouts
        super()._setup_model()
