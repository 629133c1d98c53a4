"""Which layer a call to torch stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hprofile.saliency import layers


def names(text: str) -> frozenset[str]:
    """Split a text into the set of its words."""
    return frozenset(text.split())


UNCHANGED = names(
    "contiguous clone detach float to type type_as as_tensor asarray cpu dropout dropout1d dropout2d alpha_dropout"
)
_SHIFTS = names("add radd iadd sub isub")
ARITHMETIC = _SHIFTS | names("rsub mul rmul imul div idiv truediv itruediv true_divide neg")
_ACTIVATIONS = names(
    "leaky_relu prelu tanh sigmoid elu selu celu gelu silu mish softplus softsign hardtanh relu6 hardswish"
    " hardsigmoid log_sigmoid tanhshrink softshrink hardshrink threshold clamp clamp_min clip abs"
)
RESHAPES = names("flatten unflatten view view_as reshape squeeze unsqueeze")
FUNCTIONS = {
    layers.Route: names(
        "permute transpose movedim flip pad pixel_unshuffle getitem narrow split chunk unbind setitem masked_fill where"
    ),
    layers.MaxPool: names("max_pool1d max_pool2d adaptive_max_pool2d amax"),
    layers.SumPool: names("avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d mean sum"),
}


@dataclass
class Call:
    """A call in which only the positional argument x depends on the network's input."""

    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    x: Tensor
    shape: torch.Size  # of x, before the call
    result: Tensor
    index: int | None  # of the result, if the call returned several

    def __call__(self, new: Tensor) -> Tensor:
        """Make the call again, on another x."""
        new = new.clone() if self.result is self.x else new  # it worked in place
        result = self.function(*(new if value is self.x else value for value in self.args), **self.kwargs)
        return new if result is None else result if self.index is None else result[self.index]

    def bound(self, positional: str, **defaults: Any) -> dict[str, Any]:
        """Return the arguments by name. `positional` names those given by place, with spaces between them."""
        return defaults | dict(zip(positional.split(), self.args, strict=False)) | self.kwargs

    @property
    def constants(self) -> list[Tensor]:
        """The tensors among its arguments that do not depend on the input."""
        given = (*self.args, *self.kwargs.values())
        return [value for value in given if isinstance(value, Tensor) and value is not self.x]


def layers_of(call: Call) -> list[nn.Module]:
    """Return the layers that do what the call does, or none if it is of no known kind."""
    name, first = call.name, call.args[0] is call.x
    elementwise = call.result.shape == call.shape
    uniform = all(constant.numel() == 1 for constant in call.constants)
    if name == "linear" and first:
        arguments = call.bound("input weight bias", bias=None)
        return [layers.Affine(F.linear, arguments["weight"], arguments["bias"])]
    if name in ("matmul", "mm") and first and call.constants[0].ndim == 2:
        return [layers.Affine(F.linear, call.constants[0].T, None)]
    if name in ("conv1d", "conv2d", "conv3d") and first:
        return [_convolution(call)]
    if name in RESHAPES:
        return [layers.Reshape(call.result.shape[1:])]
    if name == "relu":
        return [layers.Pointwise(torch.relu, uniform=True)]
    if name in _ACTIVATIONS and elementwise:
        return [layers.Activation(call, uniform)]
    if name.endswith("mul") and name in ARITHMETIC and elementwise and call.constants and not call.constants[0].all():
        kept = call.constants[0] != 0  # what a mask zeroes gets no relevance
        return [layers.Pointwise(call, uniform), layers.Route(lambda x: x * kept)]
    if (name in ARITHMETIC and elementwise) or _is_fixed_batch_norm(call):
        return [layers.Pointwise(call, uniform)]
    return [kind(call) for kind, known in FUNCTIONS.items() if name in known]


def _is_fixed_batch_norm(call: Call) -> bool:
    return call.name == "batch_norm" and call.args[1] is not None


def _convolution(call: Call) -> layers.Affine:
    positional = "input weight bias stride padding dilation groups"
    arguments = call.bound(positional, bias=None, stride=1, padding=0, dilation=1, groups=1)
    for option in ("stride", "padding", "dilation"):
        if isinstance(arguments[option], int):
            arguments[option] = (arguments[option],) * (arguments["weight"].ndim - 2)
    del arguments["input"]
    return layers.Affine(call.function, **arguments)


def folded(layer: layers.Affine, call: Call) -> layers.Affine | None:
    """Merge an affine layer with the batch norm or bias after it. The rules need the weights that really apply."""
    if call.result.shape != call.shape or len(call.shape) != layer.weight.ndim:
        return None
    if _is_fixed_batch_norm(call):
        arguments = call.bound(
            "input running_mean running_var weight bias training momentum eps", weight=None, eps=1e-5
        )
        gain = (arguments["running_var"] + arguments["eps"]).rsqrt()
        gain = gain if arguments["weight"] is None else gain * arguments["weight"]
    elif call.name in _SHIFTS and not call.kwargs and (call.args[0] is call.x or call.name.endswith("add")):
        gain = torch.ones(call.shape[1])
    else:
        return None
    shift = call(torch.zeros(call.shape))[0].reshape(len(gain), -1).float()
    if (shift != shift[:, :1]).any():  # not one value a channel
        return None
    bias = shift[:, 0] if layer.bias is None else shift[:, 0] + gain * layer.bias
    weight = layer.weight * gain.reshape(-1, *[1] * (layer.weight.ndim - 1))
    return layers.Affine(layer.operation, weight, bias, **layer.options)
