"""A policy, split at F_c."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from hprofile.arrays import each, parts
from hprofile.errors import HProfileError, unknown

EPSILON = 0.01  # how often a greedy agent acts at random


def as_input(observations: Any) -> Any:
    """New float tensors, with uint8 images divided by 255."""

    def convert(array: Any) -> torch.Tensor:
        tensor = array if isinstance(array, torch.Tensor) else torch.from_numpy(np.require(array, None, ["C", "W"]))
        if tensor.ndim == 4 and tensor.dtype == torch.uint8:
            return tensor.float().div_(255)
        if tensor.ndim == 4 and not tensor.is_floating_point():
            raise HProfileError(f"images must be uint8 (which is divided by 255) or floats, not {tensor.dtype}.")
        return tensor.to(torch.float32, copy=True)  # a network may work in place

    return each(convert, observations)


class Agent:
    """A policy as `head(features(preprocess(x)))`, where x is a float tensor or a dict of them.

    Args:
        features: input → F_c, the last hidden activation.
        head: F_c → logits, Q-values or action means.
        value: F_c → the state's value, for methods that explain the critic.
        preprocess: torch operations applied to x before `features`, after uint8 images are divided by 255.
        act: "sample" from the softmax of the outputs, or "greedy" with ε = 0.01. With continuous actions, to
            sample is to add Gaussian noise to the outputs, and a greedy agent adds none.
        log_std: F_c → the logarithm of that noise's σ. Without it there is no noise.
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
        log_std: nn.Module | None = None,
        bound: str = "clip",
    ) -> None:
        self.features, self.head, self.value, self.preprocess, self.act = features, head, value, preprocess, act
        self.log_std, self.bound = log_std, bound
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
        return Agent(**arguments | dict(modules.items()))

    def prepare(self, x: Any) -> Any:
        """`preprocess`, back in the input's type: normalisation statistics are often float64."""
        dtype = next(iter(parts(x).values())).dtype
        return x if self.preprocess is None else each(lambda part: part.to(dtype), self.preprocess(x))

    def outputs(self, observations: Any) -> np.ndarray:
        """Logits, Q-values or action means, (n, actions)."""
        return self.policy(observations)[0]

    def policy(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and the σ of the noise that a continuous action gets."""
        weights = next(self.modules().parameters(), torch.zeros(0))
        x = each(lambda part: part.to(weights), as_input(observations))
        with torch.no_grad(), self._evaluating():
            try:
                hidden = self.features(self.prepare(x))
                outputs = self.head(hidden)
                sigma = self.log_std(hidden).exp() if self.log_std and self.act == "sample" else torch.zeros(1)
            except (RuntimeError, KeyError, TypeError, IndexError) as error:
                shapes = each(lambda part: tuple(part.shape), x)
                raise HProfileError(f"the agent cannot take observations of shape {shapes}: {error}") from error
        samples = len(next(iter(parts(x).values())))
        if not isinstance(outputs, torch.Tensor) or outputs.ndim != 2 or len(outputs) != samples:
            got = tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
            raise HProfileError(f"the agent's head must return a ({samples}, actions) tensor, not {got}.")
        return outputs.float().cpu().numpy(), np.broadcast_to(sigma.float().cpu().numpy(), outputs.shape)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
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
