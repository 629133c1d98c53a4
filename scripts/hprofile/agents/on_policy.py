"""SB3's A2C and PPO with less arithmetic. Their losses and updates are SB3's own code."""

from typing import Any, NamedTuple

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.policies import ActorCriticCnnPolicy, BasePolicy
from torch import nn

from hprofile.agents import patches
from hprofile.agents.rollouts import Rollouts


class _Features(NamedTuple):
    """Stands in for the observations that these features were computed from."""

    tensor: torch.Tensor


class _FromBytes(BasePolicy):
    """Comes after ActorCriticPolicy among the bases, where all of that class's paths to the features meet."""

    def extract_features(self, obs: Any, features_extractor: Any) -> torch.Tensor:
        if isinstance(obs, _Features):
            return obs.tensor
        layers = getattr(features_extractor, "layers", None)
        if isinstance(layers, nn.Sequential) and self.normalize_images and patches.suits(layers, obs):
            return patches.forward(layers, obs)
        return super().extract_features(obs, features_extractor)


class Policy(ActorCriticCnnPolicy, _FromBytes):  # type: ignore[misc]
    pass


class _KeepingPolicy(Policy):
    """Keeps the features of each step that it plays, with their graph."""

    kept: list[torch.Tensor]

    def forward(self, obs: Any, deterministic: bool = False) -> Any:
        with torch.enable_grad():
            self.kept.append(_FromBytes.extract_features(self, obs, self.features_extractor))
        return super().forward(_Features(self.kept[-1]), deterministic)  # type: ignore[arg-type]


class _KeptRollouts(Rollouts):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.kept: list[torch.Tensor] = []  # the policy appends to it
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self.kept.clear()

    def _inputs(self, rows: np.ndarray) -> Any:
        return _Features(torch.stack(self.kept, dim=1).flatten(0, 1)[rows])


class A2C(sb3.A2C):
    """Its one update comes from the weights that played the rollout, so that forward pass need not be repeated."""

    policy_aliases = sb3.A2C.policy_aliases | {"CnnPolicy": _KeepingPolicy}

    def _setup_model(self) -> None:
        self.rollout_buffer_class = _KeptRollouts if self.policy_class is _KeepingPolicy else Rollouts
        super()._setup_model()
        if isinstance(self.rollout_buffer, _KeptRollouts):
            self.policy.kept = self.rollout_buffer.kept


class PPO(sb3.PPO):
    policy_aliases = sb3.PPO.policy_aliases | {"CnnPolicy": Policy}

    def _setup_model(self) -> None:
        self.rollout_buffer_class = Rollouts
        super()._setup_model()
