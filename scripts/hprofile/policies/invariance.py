"""Making a row's outputs the same to the last bit, wherever it lies in its batch.

On the CPU, a matrix product rounds differently for rows that are not aligned in memory, and some activations take
another formula for the last few numbers of a tensor. One such bit would change the rest of an episode.
"""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

ROW_ALIGNMENT = 4  # floats
VECTOR_BLOCK = 32  # floats that an elementwise kernel takes at a time, at most
_TWO_FORMULAS = {"sigmoid", "elu", "selu", "celu", "silu", "softplus", "mish"}


class RowInvariance(TorchFunctionMode):
    """A mode that pads the inputs of those calls with zeros, where their sizes make that necessary.

    Attributes:
        has_padded: Whether any call has needed it. If none does for one row, none does for any batch.
    """

    has_padded = False

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(function, "__name__", "").strip("_"), kwargs or {}
        if name == "matmul" and len(args) == 2 and args[1].ndim == 2 and not kwargs:
            self.has_padded = True
            return _aligned_linear(args[0], args[1].T)
        if name == "linear" and len(args) > 1 and (args[0].shape[-1] % ROW_ALIGNMENT or not args[0].is_contiguous()):
            self.has_padded = True
            return _aligned_linear(*args, **kwargs)
        if name in _TWO_FORMULAS and args and args[0].numel() % VECTOR_BLOCK:
            self.has_padded = True
            x = args[0]
            padded = F.pad(x.flatten(), (0, -x.numel() % VECTOR_BLOCK))
            result = function(padded, *args[1:], **kwargs)
            unpadded = result[: x.numel()].view(x.shape)
            return x.copy_(unpadded) if result is padded else unpadded  # it may work in place
        return function(*args, **kwargs)


def align_linear_layers(network: nn.Module) -> None:
    """Let a copied network's dense layers pad their own inputs, which spares most networks the slower mode."""
    for layer in network.modules():
        if type(layer) is nn.Linear and (missing := -layer.in_features % ROW_ALIGNMENT):
            weight = F.pad(layer.weight, (0, missing))
            layer.forward = functools.partial(_padded_linear, missing, weight, layer.bias)  # type: ignore[method-assign]


def _padded_linear(missing: int, weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    return F.linear(F.pad(x, (0, missing)), weight, bias)


def _aligned_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    zeros = (0, -x.shape[-1] % ROW_ALIGNMENT)
    return F.linear(F.pad(x, zeros).contiguous(), F.pad(weight, zeros).contiguous(), bias)
