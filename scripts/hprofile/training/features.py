"""Feature extraction for all of our SB3 policies: with shared patches, and in the run's precision."""

from typing import Any, NamedTuple

import torch
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from hprofile.training import patches


class CachedFeatures(NamedTuple):
    """A stand-in for the observations that these features were computed from."""

    tensor: torch.Tensor


def in_precision(extractor: nn.Module, device: torch.device) -> torch.autocast:
    """Return the context in which the extractor's layers compute. Weights, heads and losses stay in float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=getattr(extractor, "precision", "") == "bfloat16")


class FastFeatures(BaseModel):
    """A mixin for SB3's networks. It has to come just before BaseModel, whose `extract_features` they all call."""

    def extract_features(self, obs: Any, features_extractor: BaseFeaturesExtractor) -> torch.Tensor:
        if isinstance(obs, CachedFeatures):
            return obs.tensor.float()
        x, layers = self.first_layers(obs, features_extractor)
        with in_precision(features_extractor, x.device):
            for layer in layers:
                x = layer(x)
        return x.float()

    def first_layers(self, obs: Any, extractor: BaseFeaturesExtractor) -> tuple[torch.Tensor, list[nn.Module]]:
        """Return the output of the layers that share patches, and the remaining layers. If none can, apply them all."""
        layers = getattr(extractor, "layers", None)
        if isinstance(layers, nn.Sequential) and self.normalize_images and patches.can_share(layers, obs):
            return patches.apply_shared(layers, obs)  # in float32, since its gradient is summed over the batch
        with in_precision(extractor, self.device):
            return super().extract_features(obs, extractor), []
