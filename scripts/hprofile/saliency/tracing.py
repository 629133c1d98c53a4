"""Reading a network's layers off a real forward pass.

Watching torch's calls, and not the module tree, also finds `F.relu`, `x.view` and modules that run twice,
all of which corrupt hook-based LRP without a sign.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from hprofile.agents.agent import Agent
from hprofile.arrays import each, parts
from hprofile.errors import HProfileError
from hprofile.saliency import layers
from hprofile.saliency.common import forward, readout
from hprofile.saliency.network import Network, Node


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNCHANGED = _names("contiguous clone detach float to type type_as cpu dropout dropout1d dropout2d alpha_dropout")
_ARITHMETIC = _names("add radd iadd sub rsub isub mul rmul imul div idiv truediv itruediv true_divide neg")
_ACTIVATIONS = _names(
    "leaky_relu prelu tanh sigmoid elu selu celu gelu silu mish softplus softsign hardtanh relu6 hardswish"
    " hardsigmoid log_sigmoid tanhshrink softshrink hardshrink threshold clamp clamp_min clip abs"
)
_RESHAPES = _names("flatten unflatten view reshape squeeze unsqueeze")
_FUNCTIONS = {
    layers.Route: _names("permute transpose movedim flip getitem pad narrow pixel_unshuffle"),
    layers.MaxPool: _names("max_pool1d max_pool2d adaptive_max_pool2d amax"),
    layers.SumPool: _names("avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d mean sum"),
}


def _bind(names: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(names.split(), args, strict=False)) | kwargs


def _convolution(function: Callable[..., Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]) -> layers.Affine:
    call: dict[str, Any] = {"bias": None, "stride": 1, "padding": 0, "dilation": 1, "groups": 1}
    call |= _bind("input weight bias stride padding dilation groups", args, kwargs)
    for option in ("stride", "padding", "dilation"):
        if isinstance(call[option], int):
            call[option] = (call[option],) * (call["weight"].ndim - 2)
    del call["input"]
    return layers.Affine(function, **call)


def _with_batch_norm(layer: layers.Affine, args: tuple[Any, ...], kwargs: dict[str, Any]) -> layers.Affine:
    """Fold the normalisation into the layer before it, so that the rules see the weights that really apply."""
    call = _bind("input running_mean running_var weight bias training momentum eps", args, kwargs)
    gain = (call["running_var"] + call.get("eps", 1e-5)).rsqrt()
    gain = gain if call.get("weight") is None else gain * call["weight"]
    bias = ((0 if layer.bias is None else layer.bias) - call["running_mean"]) * gain
    bias = bias if call.get("bias") is None else bias + call["bias"]
    weight = layer.weight * gain.reshape(-1, *[1] * (layer.weight.ndim - 1))
    return layers.Affine(layer.operation, weight, bias, **layer.options)


class _Recorder(TorchFunctionMode):
    """Gives a node to each tensor that depends on the input."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes: dict[int, tuple[Tensor, Node]] = {}  # holds the tensor, so that its id is not reused
        self.running: list[str] = ["preprocess"]

    def node(self, tensor: Any) -> Node:
        if id(tensor) not in self.nodes:
            return Node("", problem="the network's output does not follow from its input by torch operations.")
        return self.nodes[id(tensor)][1]

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        given = [
            item for value in (*args, *kwargs.values()) for item in (value if type(value) in (list, tuple) else [value])
        ]
        live = [value for value in given if id(value) in self.nodes]
        shape = live[0].shape if live else None
        result = function(*args, **kwargs)
        name = getattr(function, "__name__", "").strip("_")
        if live and not name.endswith("_like") and not name.startswith("new_"):
            node = self._describe(name, function, args, kwargs, live, shape, result)
            for tensor in result if isinstance(result, tuple | list) else [live[0] if name == "setitem" else result]:
                if isinstance(tensor, Tensor):
                    self.nodes[id(tensor)] = tensor, node
        return result

    def _describe(
        self, name: str, function: Any, args: Any, kwargs: Any, live: list[Tensor], shape: Any, result: Any
    ) -> Node:
        where, parents = self.running[-1], tuple(self.node(tensor) for tensor in live)
        layer: nn.Module | None = None
        if not isinstance(result, Tensor) or result.shape[:1] != shape[:1] or not result.is_floating_point():
            pass
        elif name in ("cat", "concat", "concatenate") and len(live) == len(args[0]):
            layer = layers.Concatenate(args[1] if len(args) > 1 else kwargs.get("dim", kwargs.get("axis", 0)))
        elif len(live) > 1 or not any(value is live[0] for value in args):
            pass
        elif name in _UNCHANGED:
            return parents[0]
        elif name == "batch_norm" and args[1] is not None and isinstance(parents[0].layer, layers.Affine):
            layer, parents = _with_batch_norm(parents[0].layer, args, kwargs), parents[0].parents
        else:
            layer = _layer(name, function, args, kwargs, live[0], shape, result)
        problem = (
            f"LRP has no rule for `{name}` in {where}. It follows convolutions, linear layers, elementwise"
            " activations, pooling, batch norm and concatenation. The other methods take any network."
        )
        return Node(where, layer, parents, "" if layer else problem)


def _layer(name: str, function: Any, args: Any, kwargs: Any, x: Tensor, shape: Any, result: Tensor) -> nn.Module | None:
    """The layer behind a call on the one tensor x, if it is of a known kind."""
    in_place = result is x

    def replay(new: Tensor) -> Tensor:
        return function(*((new.clone() if in_place else new) if value is x else value for value in args), **kwargs)

    constants = [value for value in (*args, *kwargs.values()) if isinstance(value, Tensor) and value is not x]
    uniform = all(constant.numel() == 1 for constant in constants)
    if name == "linear" and args[0] is x:
        call = _bind("input weight bias", args, kwargs)
        return layers.Affine(function, call["weight"], call.get("bias"))
    if name in ("conv1d", "conv2d", "conv3d") and args[0] is x:
        return _convolution(function, args, kwargs)
    if name in _RESHAPES:
        return layers.Reshape(result.shape[1:])
    if name == "relu":
        return layers.Pointwise(torch.relu, uniform=True)
    if name in _ACTIVATIONS and result.shape == shape:
        return layers.Activation(replay, uniform)
    if (name in _ARITHMETIC or (name == "batch_norm" and args[1] is not None)) and result.shape == shape:
        return layers.Pointwise(replay, uniform, constants[0] if name.endswith("mul") and constants else None)
    return next((kind(replay) for kind, names in _FUNCTIONS.items() if name in names), None)


def trace(agent: Agent, x: Any, *cuts: str) -> list[Network]:
    """The networks from the input to the first layer named in `cuts`, from there to the next, and so on.

    They are read off the first samples of x alone, so `verify` what they give.
    """
    example = each(lambda part: part[:2].clone(), x)
    recorder = _Recorder()
    inputs = {name: Node("the input") for name in parts(example)}
    recorder.nodes = {id(part): (part, inputs[name]) for name, part in parts(example).items()}
    with ExitStack() as hooks, torch.no_grad():
        for name, module in agent.modules().named_modules():
            label = f"{name} ({type(module).__name__})"
            hooks.enter_context(
                module.register_forward_pre_hook(lambda *_, label=label: recorder.running.append(label))
            )
            hooks.enter_context(module.register_forward_hook(lambda *_: recorder.running.__delitem__(-1)))
        with recorder:
            ends = forward(agent, example, cuts, recorder.node)
    starts = [inputs, *({None: end} for end in ends)]
    return [Network(start, end) for start, end in zip(starts, ends, strict=False)]


def verify(agent: Agent, x: Any, layer: str, found: Tensor) -> None:
    """Check what traced networks gave for x against the agent's own `layer`, on the last samples."""
    expected = readout(agent, layer)(each(lambda part: part[-2:], x))
    if (found[-2:].reshape(expected.shape) - expected).norm() > 1e-4 * expected.norm() + 1e-6:
        raise HProfileError(
            "the layers read from the network do not reproduce its outputs: it is random, or its forward"
            " pass depends on the data in Python. Use a method other than LRP."
        )
