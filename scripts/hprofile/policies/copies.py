"""Copying a user's modules for analysis, however they were set up for training."""

import copy
import itertools
import re
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from hprofile.errors import HProfileError
from hprofile.policies.whole import first_tensor


def uncompiled(module: Any) -> Any:
    """Return the module that `torch.compile` wrapped, or else the module itself."""
    return getattr(module, "_orig_mod", module)


def is_noise_scale(name: str) -> bool:
    """Return whether a parameter of this name is the σ of a noisy layer."""
    return bool(re.search(r"(weight|bias|\b[wb])_?sigma$|sigma_?(weight|bias|[wb])$", name))


def for_analysis(modules: nn.ModuleDict) -> nn.ModuleDict:
    """Copy modules as `Agent.frozen` describes, and refuse weights that are not numbers."""
    shared: dict[int, Any] = {id(w): nn.Parameter(w.detach(), requires_grad=False) for w in modules.parameters()}
    for module in modules.modules():  # an activation that a module has kept cannot be copied with its graph
        shared |= {id(kept): kept.detach() for kept in vars(module).values() if getattr(kept, "grad_fn", None)}
    modules = copy.deepcopy(modules, shared).to("cpu", torch.float32).eval()
    for parent in list(modules.modules()):
        for name, child in parent._modules.items():
            parent._modules[name] = uncompiled(child)
    for name, weights in modules.named_parameters():
        if is_noise_scale(name):  # a noisy layer keeps its means
            weights.data = torch.zeros_like(weights)
    broken = itertools.chain(
        (name for name, weights in modules.named_parameters() if not weights.sum().isfinite()),
        (name for name, buffer in modules.named_buffers() if buffer.isnan().any()),  # bounds and masks may be infinite
    )
    for name in broken:
        raise HProfileError(f"the agent's {name} holds NaN or infinity: its training diverged.")
    return modules


def _to_first_tensor(module: nn.Module, inputs: object, outputs: Any) -> Any:
    return first_tensor(outputs)


def keep_first_tensor(module: nn.Module) -> None:
    """Let a copied module of the user's own return a tensor, where it returns tuples that start with one."""
    last = module[-1] if type(module) is nn.Sequential and len(module) else module
    is_users = not type(last).__module__.startswith(("torch.", "hprofile.", "stable_baselines3."))
    if is_users and _to_first_tensor not in last._forward_hooks.values():
        last.register_forward_hook(_to_first_tensor)


def without_softmax(head: nn.Module) -> nn.Module:
    """Leave out the softmax that a copied head ends in, so that it returns logits like any other."""
    if isinstance(head, nn.Softmax):
        return nn.Identity()
    if type(head) is nn.Sequential and len(head):
        head[-1] = without_softmax(head[-1])
    return head


def ends_in_linear(head: nn.Module) -> bool:
    """Return whether a head ends in a linear layer, whose outputs are never probabilities, however they look."""
    if type(head) is nn.Sequential:
        layers = [layer for layer in head if not isinstance(layer, nn.Identity)]
        return bool(layers) and ends_in_linear(layers[-1])
    return isinstance(head, nn.Linear)


class AllOn(TorchFunctionMode):
    """A mode that brings the tensors of each torch call to one device.

    A function's own constants do not move with the agent.
    """

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*map(self._moved, args), **{key: self._moved(value) for key, value in (kwargs or {}).items()})

    def _moved(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._moved, value))
        return value.to(self._device) if isinstance(value, torch.Tensor) and value.device != self._device else value


def redraw(module: nn.Module, generator: torch.Generator) -> bool:
    """Reinitialise a copied layer with He's weights and no bias. Return whether it had any weight matrix."""
    weights = list(module.parameters(recurse=False))
    if not any(weight.ndim > 1 for weight in weights):
        return False
    for weight in weights:
        weight.data = torch.zeros(weight.shape)
        if weight.ndim > 1:
            nn.init.kaiming_normal_(weight, generator=generator)
    return True
