"""Our networks as SB3's feature extractors."""

import gymnasium as gym
import torch
from stable_baselines3.common import torch_layers

from hprofile.arrays import map_inputs
from hprofile.policies import networks


class Extractor(torch_layers.BaseFeaturesExtractor):
    """One of our networks, in the form that SB3 takes."""

    def __init__(self, space: gym.Space, network: str, input_gain: float, precision: str = "float32") -> None:
        layers = networks.build(network, shape_of(space), input_gain)
        super().__init__(space, networks.width(layers, shape_of(space)))
        self.layers = layers
        self.precision = precision

    def forward(self, x: torch.Tensor | dict[str, torch.Tensor]) -> torch.Tensor:
        return self.layers(x)


def shape_of(space: gym.Space) -> networks.Shape:
    """Return the shape of a space, or a dict of the shapes of its inputs."""
    return map_inputs(lambda part: part.shape, space)
