"""Reading a network's layers off a real forward pass.

Watching torch's calls, and not the module tree, also finds `F.relu`, `x.view` and modules that run twice,
all of which corrupt hook-based LRP without a sign.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from hprofile.arrays import (
    map_values,
    take,
)
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, Tensors
from hprofile.saliency import layers
from hprofile.saliency.calls import UNCHANGED, Call, folded, layers_of
from hprofile.saliency.common import forward, readout
from hprofile.saliency.network import Network, Node


class _Recorder(TorchFunctionMode):
    """A mode that gives a node to each tensor that depends on the input."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes: dict[int, tuple[Tensor, Node]] = {}  # holds the tensor, so that its id is not reused
        self.running: list[str] = ["preprocess"]

    def node(self, tensor: Tensor) -> Node:
        if id(tensor) not in self.nodes:
            return Node("", problem="the network's output does not follow from its input by torch operations.")
        return self.nodes[id(tensor)][1]

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "").strip("_")
        given = [*args, *kwargs.values()]
        if name.endswith("_like") or name.startswith("new_"):  # these read only a shape or a type
            given = []
        elif name == "to" or name.endswith("_as"):  # and so do these, from all but their first argument
            given = given[:1]
        given = [item for value in given for item in (value if type(value) in (list, tuple) else [value])]
        live = [value for value in given if id(value) in self.nodes]
        if not live:
            return function(*args, **kwargs)
        shape, parents = live[0].shape, tuple(map(self.node, live))
        result = function(*args, **kwargs)
        several = isinstance(result, tuple | list)
        for index, tensor in enumerate(result if several else [args[0] if name == "setitem" else result]):
            if isinstance(tensor, Tensor):
                call = Call(name, function, args, kwargs, live[0], shape, tensor, index if several else None)
                self.nodes[id(tensor)] = tensor, self._describe(call, parents) or self._refuse(name)
        return result

    def _describe(self, call: Call, parents: tuple[Node, ...]) -> Node | None:
        where, node = self.running[-1], parents[0]
        if call.result.shape[:1] != call.shape[:1] or not call.result.is_floating_point():
            return None
        if call.name in ("cat", "concat", "concatenate") and call.args and len(parents) == len(call.args[0]):
            arguments = call.bound("tensors dim", axis=0)
            return Node(where, layers.Concatenate(arguments.get("dim", arguments["axis"])), parents)
        if len(parents) > 1 or not any(value is call.x for value in call.args):
            return None
        if call.name in UNCHANGED:
            return node if call.result.dtype == call.x.dtype else Node(where, layers.Pointwise(call, True), parents)
        if call.name == "setitem" and call.args[0] is not call.x:
            return None
        if isinstance(node.layer, layers.Affine) and (merged := folded(node.layer, call)):
            return Node(where, merged, node.parents)
        found = layers_of(call)
        for layer in found:
            node = Node(where, layer, (node,))
        return node if found else None

    def _refuse(self, name: str) -> Node:
        problem = f"`{name}` in {self.running[-1]} is no part of a plain stack of layers."
        return Node(self.running[-1], problem=problem)


@contextmanager
def running_modules(agent: Agent) -> Iterator[list[str]]:
    """Return a list whose last item names the agent's innermost module that is running."""
    running = ["preprocess"]
    with ExitStack() as hooks:
        for name, module in agent.modules().named_modules():
            label = f"{name} ({type(module).__name__})"
            hooks.enter_context(module.register_forward_pre_hook(lambda *_, label=label: running.append(label)))
            hooks.enter_context(module.register_forward_hook(lambda *_: running.__delitem__(-1)))
        yield running


def trace(agent: Agent, x: Tensors, *cuts: str) -> list[Network]:
    """Return the networks from the input to the first layer named in `cuts`, from there to the next, and so on.

    They are read off the first samples of x alone, so `verify` their outputs.
    """
    example = map_values(lambda part: part[:2].clone(), x)
    recorder = _Recorder()
    inputs = {name: Node("the input") for name in example}
    recorder.nodes = {id(part): (part, inputs[name]) for name, part in example.items()}
    with running_modules(agent) as recorder.running, torch.no_grad(), recorder:
        ends = forward(agent, agent.prepare(example), cuts, recorder.node)
    starts = [inputs, *({None: end} for end in ends)]
    return [Network(start, end) for start, end in zip(starts, ends, strict=False)]


def verify(agent: Agent, x: Tensors, layer: str, found: Tensor) -> None:
    """Check what traced networks computed for x against the agent's own `layer`. Of images, the last two suffice."""
    checked = slice(-2 if any(part.ndim == 4 for part in x.values()) else 0, None)
    expected = readout(agent, layer)(take(x, checked))
    if (found[checked].reshape(expected.shape) - expected).norm() > 1e-4 * expected.norm() + 1e-6:
        raise HProfileError(
            "the layers read from the network do not reproduce its outputs: it is random, or its forward"
            " pass depends on the data in Python. Use a method other than LRP."
        )
