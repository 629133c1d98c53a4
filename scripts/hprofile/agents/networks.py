"""The networks that hprofile trains, from a (frames, y, x) image in [0, 1] to F_c."""

import torch
from torch import nn

from hprofile.registry import NETWORKS


class Gain(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.factor


class MeanOverQuantiles(nn.Module):
    """QR-DQN's Q-values. A mean of linear outputs is one linear layer; SB3 lays them out as quantiles × actions."""

    def __init__(self, layer: nn.Module, quantiles: int) -> None:
        super().__init__()
        self.layer, self.quantiles = layer, quantiles

    def merged(self) -> dict[str, torch.Tensor]:
        """That layer's weight and bias."""
        return {name: w.unflatten(0, (self.quantiles, -1)).mean(0) for name, w in self.layer.state_dict().items()}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(x, **self.merged())


def build(name: str, shape: tuple[int, ...], input_gain: float) -> nn.Sequential:
    layers = NETWORKS.load(name)(shape)
    return layers if input_gain == 1 else nn.Sequential(Gain(input_gain), *layers)


def _cnn(shape: tuple[int, ...], convolutions: list[tuple[int, int, int]], units: int) -> nn.Sequential:
    layers, channels = nn.Sequential(), shape[0]
    for filters, kernel, stride in convolutions:
        layers.extend([nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()])
        channels = filters
    layers.append(nn.Flatten())
    with torch.no_grad():
        width = layers(torch.zeros(1, *shape)).shape[1]
    return layers.extend([nn.Linear(width, units), nn.ReLU()])


def nature(shape: tuple[int, ...]) -> nn.Sequential:
    """Mnih et al. 2015, the paper's network (Appendix E)."""
    return _cnn(shape, [(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512)


def small(shape: tuple[int, ...]) -> nn.Sequential:
    """Mnih et al. 2013, at a third of the cost."""
    return _cnn(shape, [(16, 8, 4), (32, 4, 2)], 256)
