"""The networks that hprofile trains, from an observation, with images in [0, 1], to F_c."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import nn

from hprofile.arrays import map_inputs
from hprofile.registry import NETWORKS

# Of one observation, or of each of its inputs.
Shape = Sequence[int] | Mapping[str, Sequence[int]]


class Gain(nn.Module):
    """A layer that multiplies its input by a fixed factor."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.factor


class Constant(nn.Module):
    """The same values for every sample: a Gaussian policy's log σ."""

    def __init__(self, values: nn.Parameter) -> None:
        super().__init__()
        self.values = values

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.values.expand(len(x), -1)


class MeanOverQuantiles(nn.Module):
    """The head that returns QR-DQN's Q-values. SB3 lays its layer's outputs out as quantiles × actions."""

    def __init__(self, layer: nn.Module, quantiles: int) -> None:
        super().__init__()
        self.layer = layer
        self.quantiles = quantiles

    def merged(self) -> dict[str, torch.Tensor]:
        """Return the weight and the bias of the one linear layer that the mean of linear outputs amounts to."""
        return {name: w.unflatten(0, (self.quantiles, -1)).mean(0) for name, w in self.layer.state_dict().items()}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(x, **self.merged())


def build(name: str, shape: Shape, input_gain: float) -> nn.Module:
    """Build a registered network. `shape` is that of one observation, or a dict of such shapes."""
    layers = NETWORKS.load(name)(shape)
    return layers if input_gain == 1 else nn.Sequential(Gain(input_gain), *unchained(layers))


def unchained(network: nn.Module) -> list[nn.Module]:
    """List the layers of a sequence, or else the one module."""
    return list(network) if isinstance(network, nn.Sequential) else [network]


def width(layers: nn.Module, shape: Shape) -> int:
    """Count the outputs of these layers for an observation of that shape."""
    with torch.no_grad():
        return layers(map_inputs(lambda sizes: torch.zeros(1, *sizes), shape)).shape[1]


def _cnn(shape: tuple[int, ...], convolutions: list[tuple[int, int, int]], units: int) -> nn.Sequential:
    layers, channels = nn.Sequential(), shape[0]
    for filters, kernel, stride in convolutions:
        layers.extend([nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()])
        channels = filters
    layers.append(nn.Flatten())
    return layers.extend([nn.Linear(width(layers, shape), units), nn.ReLU()])


def nature(shape: tuple[int, ...]) -> nn.Sequential:
    """Build the paper's network (Appendix E), which is that of Mnih et al. 2015."""
    return _cnn(shape, [(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512)


def small(shape: tuple[int, ...]) -> nn.Sequential:
    """Build the network of Mnih et al. 2013, which has a third of the cost of `nature`."""
    return _cnn(shape, [(16, 8, 4), (32, 4, 2)], 256)


def tiny(shape: tuple[int, ...]) -> nn.Sequential:
    """Build a network for frames of about 42×42 pixels, at a quarter of the cost of `small`."""
    return _cnn(shape, [(16, 6, 3), (32, 3, 2)], 128)


def grid(shape: tuple[int, ...]) -> nn.Sequential:
    """Build the network of Young and Tian 2019, for small grids with a channel for each object, as in MinAtar."""
    return _cnn(shape, [(16, 3, 1)], 128)


def mlp(shape: tuple[int, ...]) -> nn.Sequential:
    """Build a network for vectors, with two layers of 64 units."""
    return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(shape), 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())
