"""What the methods share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn

from hprofile.arrays import as_dict, map_inputs
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, unknown
from hprofile.policies import acting
from hprofile.policies.agent import Agent, as_input
from hprofile.policies.recurrence import STATE

CHUNK_FEATURES = 1_500_000  # 53 Atari stacks: memory does not grow with the dataset


def chunk_slices(data: LabeledDataset) -> Iterator[slice]:
    """Yield consecutive slices of the dataset, each small enough to work on at once."""
    size = max(CHUNK_FEATURES // sum(array[0].size for array in as_dict(data.observations).values()), 1)
    for start in range(0, len(data), size):
        yield slice(start, min(start + size, len(data)))


def chunks(data: LabeledDataset) -> Iterator[tuple[slice, Any]]:
    """Yield consecutive slices of the dataset, each with its network input."""
    for samples in chunk_slices(data):
        yield samples, as_input(map_inputs(lambda array: array[samples], data.observations))  # noqa: B023


def agent_for(data: LabeledDataset, agent: Agent) -> Agent:
    """Give a frozen copy that takes the dataset's observations as they are kept, with their channels first."""
    agent = agent.frozen().given_codes(data.settings.get("codes", ()))
    agent = agent.given_actions(acting.described(data.settings.get("actions")))
    agent = agent.given_channel_last(data.observations, data.channel_last)
    if STATE not in data.objects:
        agent.check_for_memory(data.observations)
    return agent


def per_sample(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Shape one value a sample to broadcast against `like`."""
    return values.reshape(-1, *[1] * (like.ndim - 1))


def normalized(maps: Any) -> Any:
    """Scale absolute values to sum to 1 over all of a sample's inputs (Appendix B). An empty map becomes NaN."""
    maps = map_inputs(torch.abs, maps)
    total = torch.stack([part.flatten(1).sum(1) for part in as_dict(maps).values()]).sum(0)
    return map_inputs(lambda part: part.div_(per_sample(total, part)), maps)


def feature_means(data: LabeledDataset) -> dict[Any, torch.Tensor]:
    """Give each vector input's mean over the dataset, which stands in for a feature that is taken away."""
    return {
        name: as_input(array).mean(0) for name, array in as_dict(data.reference.observations).items() if array.ndim == 2
    }


def find_layer(agent: Agent, layer: str) -> nn.Module:
    """Find the module whose output is `layer`: features, outputs, value, or a name such as features.5."""
    modules = dict(agent.modules().named_modules(remove_duplicate=False)) | {"outputs": agent.head}
    del modules[""]
    if layer == "value" and agent.value is None:
        raise HProfileError("this agent has no value head on F_c. Pass value= to hprofile.Agent.")
    if layer not in modules:
        raise HProfileError(unknown("layer", layer, modules))
    return modules[layer]


def forward(agent: Agent, received: Any, layers: Sequence[str], seen: Callable[[torch.Tensor], Any]) -> list[Any]:
    """Run a prepared input as far as the last of `layers`. Return `seen` of each one's output, as it is computed."""
    found: list[list[Any]] = [[] for _ in layers]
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


def activations(agent: Agent, received: Any, layer: str) -> torch.Tensor:
    """Give a layer's activations, (n, units), for a prepared input."""
    return forward(agent, received, [layer], lambda output: output.reshape(len(output), -1).clone())[0]


def readout(agent: Agent, layer: str) -> Callable[[Any], torch.Tensor]:
    """Give the function from inputs to a layer's activations, (n, units). It leaves its argument unchanged."""
    return lambda x: activations(agent, agent.prepare(map_inputs(torch.clone, x)), layer)
