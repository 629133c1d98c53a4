"""Finding out that a network's outputs depend on more than its input: on a hidden state, or on its batch."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from torch import nn

from hprofile.errors import HProfileError, HProfileWarning


def recurrent_layers(network: nn.Module) -> dict[str, nn.Module]:
    """Find a network's recurrent layers, by a name that messages can use."""
    named = network.named_modules()
    return {
        f"{name} ({type(layer).__name__})": layer
        for name, layer in named
        if isinstance(layer, nn.RNNBase | nn.RNNCellBase)
    }


def has_memory(layer: str) -> str:
    """Word the refusal of an agent with this recurrent layer."""
    return (
        f"the layer {layer} is recurrent, so this is an agent with memory: its outputs depend on more than one"
        " observation. Say so with hprofile.Agent(features, head, memory=that_layer), and hprofile carries its state."
    )


def check_for_memory(network: nn.Module, run: Callable[[], np.ndarray]) -> bool:
    """Run a network twice on the same input, and refuse it or warn if it has a state. Tell whether it repeated itself.

    A recurrent layer that runs along the observation itself, such as over a stack of frames, is no memory.
    """
    layers = recurrent_layers(network)
    calls: dict[str, list[tuple[Any, ...]]] = {name: [] for name in layers}
    with ExitStack() as hooks:
        for name, layer in layers.items():
            note = lambda _, args, kwargs, name=name: calls[name].append((*args, *kwargs.values()))  # noqa: E731
            hooks.enter_context(layer.register_forward_pre_hook(note, with_kwargs=True))
        first = run()
    repeats = np.allclose(first, run(), 1e-5, 1e-7, equal_nan=True)
    for name, layer in layers.items():
        if len(calls[name]) != 1 or _steps(layer, calls[name][0][0]) > 1:
            continue
        was_given_a_state = any(argument is not None for argument in calls[name][0][1:])
        if not was_given_a_state or not repeats:
            raise HProfileError(has_memory(name))
        message = f"the layer {name} is given a fixed hidden state, so the results leave out the agent's memory."
        warnings.warn(message, HProfileWarning, stacklevel=2)
    if not repeats:
        message = (
            "the network gave two different outputs for one observation. It is random, or it keeps a state between"
            " calls as an agent with memory does. hprofile takes each observation alone, so its results are unreliable."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
    return repeats


def check_for_mixing(run: Callable[[int], np.ndarray]) -> None:
    """Warn if the first sample's outputs depend on the other samples. `run` takes so many of them as a batch."""
    alone, in_company = run(1)[0], run(4)[0]
    if np.abs(alone - in_company).max() > 1e-4 * np.abs(alone).max() + 1e-6:
        message = (
            "one sample's outputs depend on the others in its batch, as where a dueling head takes `.mean()` with no"
            " `dim`. Saliency then leaks between samples. Take such a mean over each sample's own actions."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)


def _steps(layer: nn.Module, x: Any) -> int:
    """Count the steps of a recurrent layer's input. Without an axis for them, it takes the batch for a sequence."""
    return x.shape[int(layer.batch_first)] if isinstance(layer, nn.RNNBase) and getattr(x, "ndim", 0) == 3 else 1
