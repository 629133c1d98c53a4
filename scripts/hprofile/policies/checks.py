"""Finding the mistakes in a user's network that would give wrong numbers and no error."""

from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np
from torch import Tensor, nn

from hprofile.arrays import Arrays, NamedInputs, from_dict, map_inputs, map_values, take
from hprofile.errors import HProfileError
from hprofile.policies.recurrence import StepFrom, Unrolled

if TYPE_CHECKING:
    from hprofile.policies.agent import Agent

# The packages whose layers hold no state.
_STATELESS = (
    "hprofile.",
    *(f"torch.nn.modules.{name}" for name in ("linear", "conv", "activation", "flatten", "container")),
)


def check_network(agent: "Agent", observations: Arrays) -> None:
    """Refuse an agent with an undeclared hidden state, or whose actions depend on the rest of its batch."""
    if _declares_memory(agent) or _is_stateless(agent):
        return
    trial = agent.frozen()  # a copy, since its state may change
    _check_for_state(trial, take(observations, [0]))
    # A shift of all logits or Q-values of one choice changes no action.
    is_one_choice = not agent.is_continuous and isinstance(agent.action_space, gym.spaces.Discrete | None)
    check_for_mixing(trial, observations, up_to_a_shift=is_one_choice)


def _is_stateless(agent: "Agent") -> bool:
    is_function = agent.preprocess is not None and not isinstance(agent.preprocess, nn.Module)
    return not is_function and all(type(one).__module__.startswith(_STATELESS) for one in agent.modules().modules())


def describe_failure(agent: "Agent", x: NamedInputs[Tensor], error: Exception) -> str:
    """Return the likely cause of an error in a forward pass."""
    if not _declares_memory(agent) and (layers := recurrent_layers(agent.modules())):
        return _undeclared_memory(next(iter(layers)))
    return f"the agent cannot take observations of shape {map_inputs(lambda part: tuple(part.shape), x)}: {error}"


def _declares_memory(agent: "Agent") -> bool:
    return agent.memory is not None or any(isinstance(layer, StepFrom | Unrolled) for layer in agent.features.modules())


def recurrent_layers(network: nn.Module) -> dict[str, nn.Module]:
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


def _check_for_state(agent: "Agent", sample: Arrays) -> None:
    """Run an agent twice on one input, and refuse it if it has a state.

    A recurrent layer that runs along the observation itself, such as over a stack of frames, is no memory.
    """
    layers = recurrent_layers(agent.modules())
    calls: dict[str, list[tuple[object, ...]]] = {name: [] for name in layers}
    with ExitStack() as hooks:
        for name, layer in layers.items():
            note = lambda _, args, kwargs, name=name: calls[name].append((*args, *kwargs.values()))  # noqa: E731
            hooks.enter_context(layer.register_forward_pre_hook(note, with_kwargs=True))
        first = agent.forward(sample)[0]
    repeats = np.allclose(first, agent.forward(sample)[0], 1e-5, 1e-7, equal_nan=True)
    for name, layer in layers.items():
        if len(calls[name]) == 1 and _steps(layer, calls[name][0][0]) == 1:
            raise HProfileError(_undeclared_memory(name))
    if not repeats:
        raise HProfileError(
            "the network gave two different outputs for one observation. If it keeps a state between calls, declare"
            " its `memory`. If it is random, let it return its logits or means, or wrap it in Agent.from_function."
        )


def check_for_mixing(agent: "Agent", observations: Arrays, up_to_a_shift: bool = False) -> None:
    """Refuse a network in which the first sample's outputs depend on the other samples."""
    if _is_stateless(agent):
        return
    alone = take(observations, [0])
    batch = map_values(lambda x: np.concatenate([x, np.roll(x, 1, axis=-1), x * 0]).astype(x.dtype), alone)
    first = agent.forward(alone)[0][0]
    change = agent.forward(batch)[0][0] - first
    if np.abs(change - change.mean() * up_to_a_shift).max() > 1e-4 * np.abs(first).max() + 1e-6:
        raise HProfileError(
            "one sample's outputs depend on the others in its batch, as where a dueling head takes `.mean()` with no"
            " `dim`. Take such a mean over each sample's own values, with dim=1."
        )


def check_scale(agent: "Agent", observations: Arrays) -> None:
    """Refuse pixels that would be divided by 255 twice, or that are not divided because they are not uint8."""
    for name, images in observations.items():
        if images.ndim != 4 or images.dtype.kind not in "iu":
            continue
        if images.dtype != np.uint8 and images.min() >= 0 and 127 < images.max() <= 255:
            raise HProfileError(
                f"the observations look like pixels, but are {images.dtype}, and only uint8 is divided by 255. Convert"
                " them with .astype('uint8'), or give the Agent divide_by_255=False if it takes them as they are."
            )
        if images.dtype == np.uint8 and 0 < _contrast(agent, take(observations, [0]), name) <= 1.001 / 255:
            raise HProfileError(
                "the agent divides its pixels by 255 a second time, after hprofile has, so it would see a black"
                " picture. Give the Agent divide_by_255=False."
            )


def _contrast(agent: "Agent", sample: Arrays, name: str | None) -> float:
    """Return how far black and white are apart in one image, where they first reach a layer with weights."""
    if _is_stateless(agent):
        return 1
    trial = agent.frozen()
    received: list[list[Tensor]] = []
    for layer in trial.modules().modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d | nn.Linear):
            layer.register_forward_pre_hook(lambda _, x: received[-1].append(x[0].clone()))
    for value in (0, 255):
        received.append([])
        with suppress(HProfileError):  # an embedding may have fewer symbols
            trial.forward(from_dict(sample | {name: np.full_like(sample[name], value)}))
    changes = (float((black - white).abs().max()) for black, white in zip(*received, strict=False))
    return next(filter(None, changes), 0)


def _steps(layer: nn.Module, x: object) -> int:
    """Count the steps of a recurrent layer's input. Without an axis for them, it takes the batch for a sequence."""
    if isinstance(layer, nn.RNNBase) and isinstance(x, Tensor) and x.ndim == 3:
        return x.shape[int(layer.batch_first)]
    return 1
