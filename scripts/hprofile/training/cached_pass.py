"""A forward pass that is made in small batches during a rollout, and differentiated once as one large batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import nn


class _CachedLayer(torch.autograd.Function):
    """A linear layer or a convolution whose output has been computed before."""

    @staticmethod
    def forward(ctx: Any, layer: nn.Module, output: torch.Tensor, x: torch.Tensor, *_: torch.Tensor) -> torch.Tensor:
        ctx.layer = layer
        ctx.save_for_backward(x, layer.weight)
        return output.detach()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        layer = ctx.layer
        x, weight = (tensor.to(gradient.dtype) for tensor in ctx.saved_tensors)
        if isinstance(layer, nn.Linear):
            return None, None, gradient @ weight, gradient.T @ x, gradient.sum(0)
        shape = [len(weight)], layer.stride, layer.padding, layer.dilation, False, [0, 0], layer.groups
        return None, None, *torch.ops.aten.convolution_backward(gradient, x, weight, *shape, [True] * 3)


class _Batch(NamedTuple):
    layers: Sequence[nn.Module]
    x: torch.Tensor  # their input
    outputs: dict[nn.Module, torch.Tensor]  # of those that have weights


class CachedForwardPass:
    """The outputs of the layers that have weights, which are valid until those weights change."""

    def __init__(self) -> None:
        self.batches: list[_Batch] = []

    def forward(self, layers: Sequence[nn.Module], x: torch.Tensor) -> torch.Tensor:
        """Return the layers' output without a graph, and cache it. `x` keeps any graph that it has."""
        batch = _Batch(layers, x, {})
        with torch.no_grad():
            for layer in layers:
                x = layer(x)
                if isinstance(layer, nn.Linear | nn.Conv2d):
                    batch.outputs[layer] = x
        self.batches.append(batch)
        return x

    def with_graph(self) -> torch.Tensor:
        """Return the output for all cached batches, concatenated, with a graph to differentiate."""
        # Batches can start at different layers. Each is first brought as far as the latest of those.
        common = min(len(batch.layers) for batch in self.batches)
        starts = [_replayed(batch.layers[: len(batch.layers) - common], batch.x, [batch]) for batch in self.batches]
        layers = self.batches[0].layers
        return _replayed(layers[len(layers) - common :], torch.cat(starts), self.batches)


def _replayed(layers: Sequence[nn.Module], x: torch.Tensor, batches: Sequence[_Batch]) -> torch.Tensor:
    """Build the graph of those layers from the batches' cached outputs."""
    for layer in layers:
        if isinstance(layer, nn.Linear | nn.Conv2d):
            output = torch.cat([batch.outputs[layer] for batch in batches])
            x = _CachedLayer.apply(layer, output, x, layer.weight, layer.bias)
        else:
            x = layer(x)
    return x
