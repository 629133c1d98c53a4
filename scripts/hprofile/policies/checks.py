"""Finding the mistakes in a user's network that would give wrong numbers and no error."""

import warnings
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor, nn

from hprofile.arrays import Arrays, NamedInputs, map_inputs, take
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.recurrence import StepFrom, Unrolled

if TYPE_CHECKING:
    from hprofile.policies.agent import Agent

BRIGHT = 32  # a byte above this shows that an image is not simply dark
# The packages whose layers hold no state.
_STATELESS = (
    "hprofile.",
    *(f"torch.nn.modules.{name}" for name in ("linear", "conv", "activation", "flatten", "container")),
)


def check_network(agent: "Agent", observations: Arrays) -> None:
    """Refuse an agent with a hidden state that it has not declared. Warn if it mixes samples or rescales pixels."""
    if _declares_memory(agent) or all(
        type(module).__module__.startswith(_STATELESS) for module in agent.modules().modules()
    ):
        return
    trial, sample = agent.frozen(), take(observations, [0])  # a copy, since its state may change
    if _check_for_state(trial, sample):
        _check_for_second_division(trial, sample)
        _check_for_mixing(trial, observations)


def describe_failure(agent: "Agent", x: NamedInputs[Tensor], error: Exception) -> str:
    """Return the likely cause of an error in a forward pass."""
    if not _declares_memory(agent) and (layers := _recurrent_layers(agent.modules())):
        return _undeclared_memory(next(iter(layers)))
    return f"the agent cannot take observations of shape {map_inputs(lambda part: tuple(part.shape), x)}: {error}"


def _declares_memory(agent: "Agent") -> bool:
    return agent.memory is not None or any(isinstance(layer, StepFrom | Unrolled) for layer in agent.features.modules())


def _recurrent_layers(network: nn.Module) -> dict[str, nn.Module]:
    """Find a network's recurrent layers, by a name that messages can use."""
    named = network.named_modules()
    return {
        f"{name} ({type(layer).__name__})": layer
        for name, layer in named
        if isinstance(layer, nn.RNNBase | nn.RNNCellBase)
    }


def _undeclared_memory(layer: str) -> str:
    return (
        f"the layer {layer} is recurrent, so this is an agent with memory: its outputs depend on more than one"
        " observation. Say so with hprofile.Agent(features, head, memory=that_layer), and hprofile carries its state."
    )


def _check_for_state(agent: "Agent", sample: Arrays) -> bool:
    """Run an agent twice on one input, and refuse it or warn if it has a state. Return whether it repeated itself.

    A recurrent layer that runs along the observation itself, such as over a stack of frames, is no memory.
    """
    layers = _recurrent_layers(agent.modules())
    calls: dict[str, list[tuple[object, ...]]] = {name: [] for name in layers}
    with ExitStack() as hooks:
        for name, layer in layers.items():
            note = lambda _, args, kwargs, name=name: calls[name].append((*args, *kwargs.values()))  # noqa: E731
            hooks.enter_context(layer.register_forward_pre_hook(note, with_kwargs=True))
        first = agent.forward(sample)[0]
    repeats = np.allclose(first, agent.forward(sample)[0], 1e-5, 1e-7, equal_nan=True)
    for name, layer in layers.items():
        if len(calls[name]) != 1 or _steps(layer, calls[name][0][0]) > 1:
            continue
        was_given_a_state = any(argument is not None for argument in calls[name][0][1:])
        if not was_given_a_state or not repeats:
            raise HProfileError(_undeclared_memory(name))
        message = f"the layer {name} is given a fixed hidden state, so the results leave out the agent's memory."
        warnings.warn(message, HProfileWarning, stacklevel=2)
    if not repeats:
        message = (
            "the network gave two different outputs for one observation. It is random, or it keeps a state between"
            " calls as an agent with memory does. hprofile takes each observation alone, so its results are unreliable."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
    return repeats


def _check_for_mixing(agent: "Agent", observations: Arrays) -> None:
    """Warn if the first sample's outputs depend on the other samples."""
    alone, in_company = (agent.forward(take(observations, slice(rows)))[0][0] for rows in (1, 4))
    if np.abs(alone - in_company).max() > 1e-4 * np.abs(alone).max() + 1e-6:
        message = (
            "one sample's outputs depend on the others in its batch, as where a dueling head takes `.mean()` with no"
            " `dim`. Saliency then leaks between samples. Take such a mean over each sample's own actions."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)


def _check_for_second_division(agent: "Agent", sample: Arrays) -> None:
    """Warn if a bright image reaches the first layer at no more than 1/255, as it does in CleanRL's networks."""
    if not all(part.dtype == np.uint8 and part.max() > BRIGHT for part in sample.values()):
        return
    largest: list[float] = []
    with ExitStack() as hooks:
        for layer in agent.modules().modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                hooks.enter_context(
                    layer.register_forward_pre_hook(lambda _, x: largest.append(float(x[0].abs().max())))
                )
        agent.forward(sample)
    if largest and 0 < largest[0] <= 1.001 / 255:
        message = (
            "the network seems to divide its pixels by 255, which hprofile has done already, so it sees a black"
            " picture. Give the Agent preprocess=lambda x: x * 255."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)


def _steps(layer: nn.Module, x: object) -> int:
    """Count the steps of a recurrent layer's input. Without an axis for them, it takes the batch for a sequence."""
    if isinstance(layer, nn.RNNBase) and isinstance(x, Tensor) and x.ndim == 3:
        return x.shape[int(layer.batch_first)]
    return 1
