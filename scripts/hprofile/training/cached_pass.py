"""A forward pass that is made in small batches while playing, and differentiated once as one large batch."""

from collections.abc import Sequence
from typing import Any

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


class CachedForwardPass:
    """Keeps what the layers with weights put out, for as long as those weights stay as they are."""

    def __init__(self) -> None:
        self.batches: list[list[torch.Tensor]] = []

    def forward(self, layers: Sequence[nn.Module], x: torch.Tensor) -> torch.Tensor:
        """The layers' output, without a graph. `x` keeps any that it has."""
        self._layers = layers
        self.batches.append([x])
        with torch.no_grad():
            for layer in layers:
                x = layer(x)
                if isinstance(layer, nn.Linear | nn.Conv2d):
                    self.batches[-1].append(x)
        return x

    def with_graph(self) -> torch.Tensor:
        """The output for all the batches, one after another."""
        joined = (torch.cat(tensors) for tensors in zip(*self.batches, strict=True))
        x = next(joined)
        for layer in self._layers:
            if isinstance(layer, nn.Linear | nn.Conv2d):
                x = _CachedLayer.apply(layer, next(joined), x, layer.weight, layer.bias)
            else:
                x = layer(x)
        return x
