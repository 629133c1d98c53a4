"""The kinds of layer that a traced network is made of."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def pull_back(function: Callable[[Tensor], Tensor], x: Tensor, cotangent: Tensor) -> Tensor:
    """Apply the transposed Jacobian of `function` at x to `cotangent`."""
    with torch.enable_grad():
        x = x.detach().requires_grad_()
        return torch.autograd.grad(function(x), x, cotangent, create_graph=cotangent.requires_grad)[0]


def fast_layout(x: Tensor) -> Tensor:
    """Put the channels last, as CPU convolutions would otherwise do for each input and output."""
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


class Affine(nn.Module):
    """A linear layer or a convolution: `operation(x, weight, bias, **options)`."""

    def __init__(self, operation: Callable[..., Tensor], weight: Tensor, bias: Tensor | None, **options: Any) -> None:
        super().__init__()
        self.operation = operation
        self.options = options
        self.weight = nn.Parameter(weight, requires_grad=False)
        self.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.with_weights(x, self.weight, self.bias)

    def with_weights(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Apply the same operation with other weights."""
        return self.operation(fast_layout(x), weight, bias, **self.options)

    @property
    def is_plain_conv2d(self) -> bool:
        """Whether it is a 2-D convolution without dilation or groups, whose padding is a number."""
        return (
            self.weight.ndim == 4
            and not isinstance(self.options["padding"], str)
            and (self.options["dilation"], self.options["groups"]) == ((1, 1), 1)
        )

    def transposed(self, y: Tensor, weight: Tensor, x: Tensor) -> Tensor:
        """Compute Σ_k w_jk y_k for each feature j of an input like x."""
        if weight.ndim == 2:
            return y @ weight
        if not self.is_plain_conv2d:
            return pull_back(lambda x: self.with_weights(x, weight), x, y)
        stride, padding, y = self.options["stride"], self.options["padding"], fast_layout(y)
        if weight.shape[1] < 16 and stride != (1, 1):
            return _transposed_by_phase(y, weight, stride, padding, x.shape[2:])
        mask = (True, False, False)
        return torch.ops.aten.convolution_backward(y, x, weight, None, stride, padding, (1, 1), False, (0, 0), 1, mask)[
            0
        ]


def _transposed_by_phase(
    y: Tensor, weight: Tensor, stride: Sequence[int], padding: Sequence[int], size: Sequence[int]
) -> Tensor:
    """Compute a strided transposed convolution as an ordinary one, with a channel for each phase of the stride.

    CPU kernels vectorise over channels, so for the 4 channels of a stack this is three times faster.
    """
    (sy, sx), (py, px) = stride, padding
    weight = F.pad(weight, (0, -weight.shape[3] % sx, 0, -weight.shape[2] % sy))
    phases = weight.unflatten(3, (-1, sx)).unflatten(2, (-1, sy))  # filter, channel, y, y phase, x, x phase
    kernel = phases.permute(1, 3, 5, 0, 2, 4).flatten(0, 2).flip(2, 3)
    x = F.conv2d(y, kernel, padding=(kernel.shape[2] - 1, kernel.shape[3] - 1))
    x = x.unflatten(1, (-1, sy, sx)).permute(0, 1, 4, 2, 5, 3).flatten(4, 5).flatten(2, 3)
    margins = (-px, size[1] + px - x.shape[3], -py, size[0] + py - x.shape[2])
    return F.pad(x, margins) if any(margins) else x


class Function(nn.Module):
    """A torch call with every argument fixed but the input."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Pointwise(Function):
    """An activation, or arithmetic with constants. Relevance passes through."""

    def __init__(self, function: Callable[[Tensor], Tensor], uniform: bool) -> None:
        super().__init__(function)
        self.uniform = uniform  # the same function for every feature


class Activation(Pointwise):
    """An activation other than ReLU, which changes the default αβ."""


class Route(Function):
    """A call that moves, drops, masks or pads features without changing them. Relevance follows each one."""


class Reshape(Route):
    """A route that only reshapes the features."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__(lambda x: x.reshape(len(x), *shape))


class MaxPool(Function):
    """A maximum, whose winner takes all the relevance."""


class SumPool(Function):
    """A sum or a mean. Relevance is shared in proportion to the terms."""


class Concatenate(nn.Module):
    """A layer that joins branches along one axis."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, *branches: Tensor) -> Tensor:
        return torch.cat(branches, self.dim)
