"""Gradients with respect to the input as the network receives it, after any normalisation.

The gradient with respect to a raw feature is that with respect to the normalised one, divided by its σ. A feature
that hardly varies would get nearly all of it. So the steps of `preprocess` that act on each feature alone count as
having a slope of ±1, while those that move or mix features carry the gradient back as they always do.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from hprofile.arrays import (
    as_dict,
    map_inputs,
    map_values,
    take,
)
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, NetworkInput, Tensors

_CLIPPING = {"clamp", "clamp_min", "clamp_max", "clip", "hardtanh"}
_DIVIDING = {"div", "idiv", "divide", "truediv", "itruediv", "true_divide"}
_SCALING = {"mul", "rmul", "imul", "multiply", "batch_norm"} | _DIVIDING
_SQUASHING = {"tanh", "sigmoid", "log", "log1p", "asinh", "sqrt"}
_UNEVEN = 10  # the ratio of two features' scales above which they count as normalised


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "").strip("_")


def _only_variable(args: Sequence[object]) -> Tensor | None:
    """Return the one argument of a call that depends on the input, if there is just one."""
    variables = [value for value in args if isinstance(value, Tensor) and value.requires_grad]
    return variables[0] if len(variables) == 1 else None


def _slope(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], x: Tensor) -> tuple[Tensor, Tensor | None]:
    """Make a call on a copy of x. Return its result, and its derivative unless it has changed the shape."""
    copy = x.detach().requires_grad_()
    result = function(*(copy.clone() if value is x else value for value in args), **kwargs)
    return result.detach(), torch.autograd.grad(result.sum(), copy)[0] if result.shape == x.shape else None


class _UnitSlopes(TorchFunctionMode):
    """A mode that leaves the values of elementwise calls as they are, and keeps only the signs of their slopes."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs, x = _name(function), kwargs or {}, _only_variable(args)
        if x is None or name not in _CLIPPING | _SCALING | _SQUASHING:
            return function(*args, **kwargs)
        value, slope = _slope(function, args, kwargs, x)
        if slope is None:
            return function(*args, **kwargs)
        result = value + (x - x.detach()) * (slope.sign() if name in _SCALING else 1)
        works_in_place = function.__name__.startswith("__i") or function.__name__ == f"{name}_"
        return x.copy_(result) if works_in_place else result


def received(agent: Agent, x: Tensors) -> NetworkInput:
    """Prepare an input that requires gradients, such that they will be those of what `features` receives."""
    with _UnitSlopes():
        return agent.prepare(map_values(torch.clone, x))


class _ScalingWatch(TorchFunctionMode):
    """A mode that notes whether features are scaled very unevenly before the first layer that has weights."""

    is_past_the_input = is_uneven = False

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, x = _name(function), _only_variable(args)
        self.is_past_the_input |= name.startswith(("linear", "conv", "matmul", "mm", "addmm", "embedding", "einsum"))
        if not self.is_past_the_input and x is not None and name in _SCALING:
            slope = _slope(function, args, kwargs or {}, x)[1]
            if slope is not None and slope.any():
                self.is_uneven |= bool(slope.abs().max() > _UNEVEN * slope[slope != 0].abs().min())
        return function(*args, **(kwargs or {}))


def refuse_inner_normalisation(agent: Agent, x: Tensors) -> None:
    """Refuse `features` that normalise their input themselves, since that cannot be told apart from the network."""
    prepared = agent.prepare(take(x, [0]))
    if all(part.ndim == 4 for part in as_dict(prepared).values()):
        return
    with torch.enable_grad():
        prepared = map_inputs(lambda part: part.detach().requires_grad_().clone(), prepared)
        with _ScalingWatch() as watch:
            agent.features(prepared)
    if watch.is_uneven:
        raise HProfileError(
            "`features` begins by scaling its inputs very unevenly, so a gradient would favour those that vary least."
            " Move that step to the Agent's `preprocess`, or use the method `swap`."
        )
