"""What the methods share: the dataset in chunks of tensors, and the activations of an agent's layers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from hprofile.arrays import (
    Arrays,
    map_inputs,
    map_values,
    take,
)
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, unknown
from hprofile.policies.agent import Agent, AnyAgent, NetworkInput, Tensors, as_tensors
from hprofile.policies.interface import Interface

T = TypeVar("T")
A = TypeVar("A", bound=AnyAgent)


def chunks(data: LabeledDataset) -> Iterator[tuple[slice, Tensors]]:
    """Yield consecutive slices of the dataset, each with its inputs as float tensors."""
    for samples in data.chunk_slices():
        yield samples, as_tensors(take(data.inputs, samples))


def agent_for(data: LabeledDataset, agent: A) -> A:
    """Return a frozen copy that takes the dataset's observations as they are kept, with their channels first."""
    return cast(A, agent.for_dataset(Interface.of_dataset(data), data.inputs, data.channel_last))


def normalized(maps: Tensors) -> Tensors:
    """Scale absolute values to sum to 1 over all of a sample's inputs (Appendix B). An empty map becomes NaN."""
    maps = map_values(torch.abs, maps)
    total = torch.stack([part.flatten(1).sum(1) for part in maps.values()]).sum(0)
    return map_values(lambda part: part.div_(total.reshape(-1, *[1] * (part.ndim - 1))), maps)


def find_layer(agent: Agent, layer: str) -> nn.Module:
    """Find the module whose output is `layer`: features, outputs, value, or a name such as features.5."""
    modules = dict(agent.modules().named_modules(remove_duplicate=False)) | {"outputs": agent.head}
    del modules[""]
    if layer == "value" and agent.value is None:
        raise HProfileError("this agent has no value head on F_c. Pass value= to hprofile.Agent.")
    if layer not in modules:
        raise HProfileError(unknown("layer", layer, modules))
    return modules[layer]


def forward(agent: Agent, received: NetworkInput, layers: Sequence[str], seen: Callable[[Tensor], T]) -> list[T]:
    """Run a prepared input as far as the last of `layers`. Return `seen` of each one's output, as it is computed."""
    found: list[list[T]] = [[] for _ in layers]
    with ExitStack() as hooks:
        for layer, calls in zip(layers, found, strict=True):
            hook = lambda _, __, output, calls=calls: calls.append(seen(output))  # noqa: E731
            hooks.enter_context(find_layer(agent, layer).register_forward_hook(hook))
        hidden = agent.features(received)
        if layers[-1].startswith("value") and agent.value is not None:
            agent.value(hidden)
        elif not layers[-1].startswith("features"):
            agent.head(hidden)
    for layer, calls in zip(layers, found, strict=True):
        if len(calls) != 1:
            raise HProfileError(f"the layer {layer!r} runs {len(calls)} times in a forward pass, not once.")
    return [calls[0] for calls in found]


def activations(agent: Agent, received: NetworkInput, layer: str) -> Tensor:
    """Return a layer's activations, (n, units), for a prepared input."""
    return forward(agent, received, [layer], lambda output: output.reshape(len(output), -1).clone())[0]


def readout(agent: Agent, layer: str) -> Callable[[NetworkInput], Tensor]:
    """Return the function from inputs to a layer's activations, (n, units). It leaves its argument unchanged."""
    return lambda x: activations(agent, agent.prepare(map_inputs(torch.clone, x)), layer)


def layer_outputs(agent: Agent, observations: Arrays, layer: str) -> np.ndarray:
    """Return a layer's activations, (n, units), for methods that work in NumPy."""
    return activations(agent, agent.prepare(as_tensors(observations)), layer).numpy()
