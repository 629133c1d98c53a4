"""How all of our policies get from observations to features: from bytes, and in the run's precision."""

from typing import Any, NamedTuple

import torch
from stable_baselines3.common.policies import BaseModel
from torch import nn

from hprofile.training import patches


class Features(NamedTuple):
    """A stand-in for the observations that these features were computed from."""

    tensor: torch.Tensor


def in_precision(extractor: Any, device: torch.device) -> torch.autocast:
    """Give the context in which the extractor's layers compute. Weights, heads and losses stay in float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=getattr(extractor, "precision", "") == "bfloat16")


class FromBytes(BaseModel):
    """A base for SB3's networks. Its place is just before BaseModel, where all of their paths to the features meet."""

    def extract_features(self, obs: Any, features_extractor: Any) -> torch.Tensor:
        if isinstance(obs, Features):
            return obs.tensor.float()
        x, layers = self.start(obs, features_extractor)
        with in_precision(features_extractor, x.device):
            for layer in layers:
                x = layer(x)
        return x.float()

    def start(self, obs: Any, extractor: Any) -> tuple[torch.Tensor, list[nn.Module]]:
        """Give the first layer's output and the layers that remain; or the features, where that is no shortcut."""
        layers = getattr(extractor, "layers", None)
        if isinstance(layers, nn.Sequential) and self.normalize_images and patches.suits(layers, obs):
            return patches.start(layers, obs)  # in float32, since its gradient is summed over the batch
        with in_precision(extractor, self.device):
            return super().extract_features(obs, extractor), []
