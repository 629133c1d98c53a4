"""Saliency on a concept: the mean of an unscaled map over its box (Atrey et al. 2020, section 4)."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import torch

from hprofile.config.methods import Method, Object, Perturbation
from hprofile.environments.atari.stacks import Stack, coverage
from hprofile.policies.agent import Agent, as_input
from hprofile.saliency import jacobian, perturbation
from hprofile.saliency.backprop import speed_up
from hprofile.saliency.common import readout


class Reader:
    """One agent's saliency by several methods. A method that explains the critic gives NaN if there is none."""

    def __init__(self, agent: Agent, methods: Mapping[str, Method]) -> None:
        self._agent, self._differentiable, self._methods = agent.frozen(), agent.frozen(), list(methods.values())
        speed_up(self._differentiable)

    def read(self, stacks: Sequence[Stack], instances: Sequence[Sequence[str]]) -> np.ndarray:
        """Give the saliency as (instance, method), for the given instances of each stack in turn."""
        wanted = [(index, name) for index, names in enumerate(instances) for name in names]
        found = np.full((len(wanted), len(self._methods)), np.nan)
        if not wanted:
            return found
        weights = np.stack([stacks[index].weights(name) for index, name in wanted])
        for column, method in self._usable():
            if isinstance(method, Object):
                found[:, column] = [self._object_mean(stacks[index], name, method) for index, name in wanted]
            else:
                maps = self._maps(stacks, method, torch.from_numpy(weights.any(axis=(0, 1))))
                found[:, column] = np.einsum("nfyx,nfyx->n", maps[[index for index, _ in wanted]], weights)
        return found

    def pictures(self, stacks: Sequence[Stack], instance: str) -> np.ndarray:
        """Give whole maps as (stack, method, y, x). Object saliency's has only the instance's own objects."""
        found = np.full((len(stacks), len(self._methods), *stacks[0].observation.shape[1:]), np.nan, np.float32)
        for column, method in self._usable():
            if not isinstance(method, Object):
                found[:, column] = self._maps(stacks, method).mean(axis=1)
                continue
            for index, stack in enumerate(stacks):
                boxes, values = stack.region(instance).objects, self._objects(stack, instance, method)
                found[index, column] = sum(value * coverage(frozenset([boxes[key]])) for key, value in values.items())
        return found

    def _usable(self) -> list[tuple[int, Method]]:
        critic = self._agent.value is not None
        return [
            (i, method) for i, method in enumerate(self._methods) if critic or getattr(method, "layer", "") != "value"
        ]

    def _maps(self, stacks: Sequence[Stack], method: Method, where: torch.Tensor | None = None) -> np.ndarray:
        x = as_input(np.stack([stack.observation for stack in stacks]))
        if isinstance(method, Perturbation):
            return perturbation.unscaled(self._agent, x, method, where).numpy()
        return jacobian.unscaled(self._differentiable, x).numpy()

    def _objects(self, stack: Stack, instance: str, method: Object) -> dict[Hashable, float]:
        """Give ‖Δoutputs‖₂ for each of the instance's objects."""
        grey = round(255 * min(max(method.fill or 0, 0), 1))
        colour, keys = None if method.fill is None else (grey, grey, grey), list(stack.region(instance).objects)
        observations = np.stack([stack.observation, *(stack.without(instance, key, colour) for key in keys)])
        outputs = readout(self._agent, method.layer)(as_input(observations))
        return dict(zip(keys, (outputs[1:] - outputs[0]).norm(dim=1).tolist(), strict=True))

    def _object_mean(self, stack: Stack, instance: str, method: Object) -> float:
        """Give the box's mean of the map that has each object's value on all its pixels, and 0 between them."""
        region, values = stack.region(instance), self._objects(stack, instance, method)
        return sum(value * region.objects[key].area for key, value in values.items()) / region.box.area
