"""A policy, split at F_c."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from hprofile.agents.networks import Constant
from hprofile.arrays import as_dict, from_dict, map_inputs
from hprofile.datasets import channel_last
from hprofile.errors import HProfileError, HProfileWarning, unknown

EPSILON = 0.01  # how often a greedy agent acts at random


def as_input(observations: Any) -> Any:
    """New float tensors, with uint8 images divided by 255."""

    def convert(array: Any) -> torch.Tensor:
        tensor = array if isinstance(array, torch.Tensor) else torch.from_numpy(np.require(array, None, ["C", "W"]))
        if tensor.ndim == 4 and tensor.dtype == torch.uint8:
            return tensor.float().div_(255)
        if tensor.ndim == 4 and not tensor.is_floating_point() and tensor.dtype != torch.bool:
            raise HProfileError(f"images must be uint8 (which is divided by 255) or floats, not {tensor.dtype}.")
        return tensor.to(torch.float32, copy=True)  # a network may work in place

    return map_inputs(convert, observations)


def _moved(x: Any, names: Sequence[Any], source: int, destination: int) -> Any:
    return from_dict(
        {name: part.movedim(source, destination) if name in names else part for name, part in as_dict(x).items()}
    )


def refuse_memory(network: nn.Module) -> None:
    for name, module in network.named_modules():
        if isinstance(module, nn.RNNBase | nn.RNNCellBase):
            raise HProfileError(recurrent(f"{name} ({type(module).__name__})"))


def recurrent(layer: str) -> str:
    return (
        f"the layer {layer} is recurrent, so the agent's outputs depend on more than one observation, and hprofile"
        " explains one at a time. Train a feed-forward policy on stacked frames, or wrap the network in"
        " hprofile.Agent with a module that fixes the hidden state, and use a method other than LRP."
    )


class Agent:
    """A policy as `head(features(preprocess(x)))`, where x is a float tensor or a dict of them.

    Images in x are (n, channels, y, x), however they were given.

    Args:
        features: input → F_c, the last hidden activation.
        head: F_c → logits, Q-values or action means.
        value: F_c → the state's value, for methods that explain the critic.
        preprocess: torch operations applied to x before `features`, after uint8 images are divided by 255.
        act: "sample" from the softmax of the outputs, or "greedy" with ε = 0.01. With continuous actions, to
            sample is to add Gaussian noise to the outputs, and a greedy agent adds none.
        log_std: F_c → the logarithm of that noise's σ, or a tensor of fixed ones. Without it there is no noise.
        bound: how a continuous action comes within the environment's bounds: "clip" it; "scale" it to them
            from ±1; or take its "tanh" and scale that.

    The modules are never changed, and their current weights are used at each call.
    """

    def __init__(
        self,
        features: nn.Module,
        head: nn.Module,
        value: nn.Module | None = None,
        preprocess: Callable[[Any], Any] | None = None,
        act: str = "sample",
        log_std: nn.Module | torch.Tensor | None = None,
        bound: str = "clip",
    ) -> None:
        self.features, self.head, self.value, self.preprocess, self.act = features, head, value, preprocess, act
        if isinstance(log_std, torch.Tensor):
            log_std = Constant(nn.Parameter(log_std.detach()))
        self.log_std, self.bound = log_std, bound
        self._channel_last: Sequence[Any] = ()  # the inputs that the network turned out to take in that layout
        optional = {name: module for name, module in (("value", value), ("log_std", log_std)) if module is not None}
        for name, module in {"features": features, "head": head, **optional}.items():
            if not isinstance(module, nn.Module):
                raise HProfileError(f"an Agent's {name} must be a torch.nn.Module, not {type(module).__name__}.")
        if act not in ("sample", "greedy"):
            raise HProfileError(unknown("act", act, ["sample", "greedy"]))
        if bound not in ("clip", "scale", "tanh"):
            raise HProfileError(unknown("bound", bound, ["clip", "scale", "tanh"]))

    def modules(self) -> nn.ModuleDict:
        named = {name: getattr(self, name) for name in ("features", "head", "value", "preprocess", "log_std")}
        return nn.ModuleDict({name: module for name, module in named.items() if isinstance(module, nn.Module)})

    def frozen(self) -> "Agent":
        """A copy to analyse: float32 on the CPU, in evaluation mode, with no weight gradients.

        It can share its weights' memory with the original, so replace them and never write into them.
        """
        modules = self.modules()
        shared: dict[int, Any] = {id(w): nn.Parameter(w.detach(), requires_grad=False) for w in modules.parameters()}
        for module in modules.modules():  # an activation that a module has kept cannot be copied with its graph
            shared |= {id(kept): kept.detach() for kept in vars(module).values() if getattr(kept, "grad_fn", None)}
        modules = copy.deepcopy(modules, shared).to("cpu", torch.float32).eval()
        for name, weights in modules.named_parameters():
            if not weights.sum().isfinite():
                raise HProfileError(f"the agent's {name} holds NaN or infinity: its training diverged.")
        arguments: dict[str, Any] = {"preprocess": self.preprocess, "act": self.act, "bound": self.bound}
        arguments.update(modules.items())
        return Agent(**arguments)._taking(self._channel_last)

    def _taking(self, channel_last: Sequence[Any]) -> "Agent":
        agent = copy.copy(self)
        agent._channel_last = channel_last
        return agent

    def given_channel_last(self, observations: Any, names: Sequence[Any]) -> "Agent":
        """The agent for channel-first observations, of which the user gave these inputs channel-last.

        The network may have been written for the user's layout, so both are tried.
        """
        if not names:
            return self
        fitting, sample = [], map_inputs(lambda part: part[:1], observations)
        for agent in (self, self._taking(names)):
            with suppress(HProfileError):
                fitting.append((agent, agent.policy(sample)[0]))
        if len(fitting) == 2 and not np.allclose(fitting[0][1], fitting[1][1], 1e-4, 1e-6):
            message = (
                "the network runs on these images with their channels first or last, and is given them first. To"
                " settle it, pass (n, channels, y, x) images; if the network was trained on (n, y, x, channels),"
                " also give the Agent preprocess=lambda x: x.permute(0, 2, 3, 1)."
            )
            warnings.warn(message, HProfileWarning, stacklevel=3)
        return fitting[0][0] if fitting else self

    def prepare(self, x: Any) -> Any:
        """`preprocess`, back in the input's type: normalisation statistics are often float64."""
        dtype = next(iter(as_dict(x).values())).dtype
        x = _moved(x, self._channel_last, 1, 3)
        return x if self.preprocess is None else map_inputs(lambda part: part.to(dtype), self.preprocess(x))

    def outputs(self, observations: Any, channels: str | None = None) -> np.ndarray:
        """Logits, Q-values or action means, (n, actions). `channels` is as for a `LabeledDataset`."""
        x = as_input(observations)
        names = channel_last(x, channels)
        x = map_inputs(torch.Tensor.contiguous, _moved(x, names, 3, 1)) if names else x
        return self.given_channel_last(x, names).policy(x)[0]

    def policy(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """For channel-first observations, the outputs and the σ of the noise that a continuous action gets."""
        weights = next(self.modules().parameters(), torch.zeros(0))
        x = map_inputs(lambda part: part.to(weights), as_input(observations))
        with torch.no_grad(), self.evaluating():
            try:
                hidden = self.features(self.prepare(x))
                outputs = self.head(hidden)
                sigma = self.log_std(hidden).exp() if self.log_std and self.act == "sample" else torch.zeros(1)
            except (RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
                refuse_memory(self.modules())
                shapes = map_inputs(lambda part: tuple(part.shape), x)
                raise HProfileError(f"the agent cannot take observations of shape {shapes}: {error}") from error
        samples = len(next(iter(as_dict(x).values())))
        if not isinstance(outputs, torch.Tensor) or outputs.ndim != 2 or len(outputs) != samples:
            got = tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
            raise HProfileError(f"the agent's head must return a ({samples}, actions) tensor, not {got}.")
        return outputs.float().cpu().numpy(), np.broadcast_to(sigma.float().cpu().numpy(), outputs.shape)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        training = [module for module in self.modules().modules() if module.training]
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True

    def actions(self, observations: Any, space: gym.Space, rngs: Sequence[np.random.Generator]) -> list[Any]:
        """An action for each observation. The draws do not depend on it, so paired games stay paired."""
        outputs, sigma = self.policy(observations)
        if not isinstance(space, gym.spaces.Discrete | gym.spaces.Box):
            raise HProfileError(f"agents can play with Discrete or Box actions, not {space}.")
        size = space.n if isinstance(space, gym.spaces.Discrete) else space.low.size
        if outputs.shape[1] != size:
            raise HProfileError(f"the agent has {outputs.shape[1]} outputs, but the game has {size} actions.")
        if isinstance(space, gym.spaces.Discrete):
            return [int(space.start) + self.choose(row, rng) for row, rng in zip(outputs, rngs, strict=True)]
        drawn = (outputs + sigma * [rng.standard_normal(size) for rng in rngs]).reshape(-1, *space.shape)
        if self.bound != "clip":
            drawn = space.low + ((np.tanh(drawn) if self.bound == "tanh" else drawn) + 1) / 2 * (space.high - space.low)
        return list(drawn.clip(space.low, space.high).astype(space.dtype))

    def choose(self, outputs: np.ndarray, rng: np.random.Generator) -> int:
        """A discrete action for one row of outputs."""
        if self.act == "sample":
            return int(np.argmax(outputs + rng.gumbel(size=len(outputs))))
        explore, random_action = rng.random() < EPSILON, rng.integers(len(outputs))
        return int(random_action if explore else np.argmax(outputs))
