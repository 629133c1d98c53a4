"""Saliency on a concept: the mean of an unscaled map over its box (Atrey et al. 2020, section 4)."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from hprofile.config.methods import Method, Object, Perturbation
from hprofile.environments.atari.stacks import Stack, coverage
from hprofile.environments.frames import ATARI
from hprofile.policies.agent import Agent, as_input
from hprofile.saliency import jacobian, perturbation
from hprofile.saliency.backprop import speed_up
from hprofile.saliency.common import readout


class Sight(NamedTuple):
    """A stack, the instances on which saliency is read in it, and the agent's memory before it saw the stack."""

    stack: Stack
    instances: Sequence[str]
    memory: np.ndarray | None = None


class Reader:
    """One agent's saliency by several methods. A method that explains the critic gives NaN if there is none."""

    def __init__(self, agent: Agent, methods: Mapping[str, Method]) -> None:
        agent = agent.with_byte_inputs({None: np.zeros((1, *ATARI.space.shape), np.uint8)})
        self._agent = agent.frozen()
        self._differentiable = agent.frozen()
        self._methods = list(methods.values())
        speed_up(self._differentiable)

    def read(self, sights: Sequence[Sight]) -> np.ndarray:
        """Return the saliency as (instance, method), for the instances of each sight in turn."""
        wanted = [(index, name) for index, sight in enumerate(sights) for name in sight.instances]
        found = np.full((len(wanted), len(self._methods)), np.nan)
        if not wanted:
            return found
        weights = np.stack([sights[index].stack.weights(name) for index, name in wanted])
        for column, method in self._usable():
            if isinstance(method, Object):
                found[:, column] = [self._object_mean(sights[index], name, method) for index, name in wanted]
            else:
                maps = self._maps(sights, method, torch.from_numpy(weights.any(axis=(0, 1))))
                found[:, column] = np.einsum("nfyx,nfyx->n", maps[[index for index, _ in wanted]], weights)
        return found

    def pictures(self, sights: Sequence[Sight]) -> np.ndarray:
        """Return whole maps as (sight, method, y, x). Object saliency's has only the first instance's own objects."""
        shape = sights[0].stack.observation.shape[1:]
        found = np.full((len(sights), len(self._methods), *shape), np.nan, np.float32)
        for column, method in self._usable():
            if not isinstance(method, Object):
                found[:, column] = self._maps(sights, method).mean(axis=1)
                continue
            for index, sight in enumerate(sights):
                boxes = sight.stack.region(sight.instances[0]).objects
                values = self._objects(sight, sight.instances[0], method)
                found[index, column] = sum(value * coverage(frozenset([boxes[key]])) for key, value in values.items())
        return found

    def _usable(self) -> list[tuple[int, Method]]:
        has_critic = _with_memory(self._agent, None).value is not None
        return [(i, one) for i, one in enumerate(self._methods) if has_critic or getattr(one, "layer", "") != "value"]

    def _maps(self, sights: Sequence[Sight], method: Method, where: torch.Tensor | None = None) -> np.ndarray:
        if self._agent.initial_state is not None and len(sights) > 1:  # each has a memory of its own
            return np.concatenate([self._maps([sight], method, where) for sight in sights])
        x = as_input(np.stack([sight.stack.observation for sight in sights]))
        if isinstance(method, Perturbation):
            return perturbation.unscaled(_with_memory(self._agent, sights[0].memory), x, method, where).numpy()
        return jacobian.unscaled(_with_memory(self._differentiable, sights[0].memory), x).numpy()

    def _objects(self, sight: Sight, instance: str, method: Object) -> dict[Hashable, float]:
        """Return ‖Δoutputs‖₂ for each of the instance's objects."""
        fill = None if method.fill is None else round(255 * min(max(method.fill, 0), 1))
        stack = sight.stack
        keys = list(stack.region(instance).objects)
        observations = np.stack([stack.observation, *(stack.without(instance, key, fill) for key in keys)])
        outputs = readout(_with_memory(self._agent, sight.memory), method.layer)(as_input(observations))
        return dict(zip(keys, (outputs[1:] - outputs[0]).norm(dim=1).tolist(), strict=True))

    def _object_mean(self, sight: Sight, instance: str, method: Object) -> float:
        """Return the box's mean of the map that has each object's value on all its pixels, and 0 between them."""
        region = sight.stack.region(instance)
        values = self._objects(sight, instance, method)
        return sum(value * region.objects[key].area for key, value in values.items()) / region.box.area


def _with_memory(agent: Agent, memory: np.ndarray | None) -> Agent:
    """Return the agent as a function of one stack, with any memory held at this state, or else at its first."""
    if agent.initial_state is None:
        return agent
    return agent.at_state(agent.initial_state if memory is None else memory)
