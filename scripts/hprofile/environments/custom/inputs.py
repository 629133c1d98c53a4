"""The inputs of a user's environment, and which of the user's objects each one shows."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment, Stack
from hprofile.config.selections import ONLY_INPUT, Selection
from hprofile.environments.custom.grid import Grid
from hprofile.environments.custom.image import Image, is_image
from hprofile.environments.custom.making import input_spaces, needs_objects
from hprofile.environments.formats import vector_format
from hprofile.environments.object_env import RawEpisode
from hprofile.environments.stacking import Frame, Input
from hprofile.errors import HProfileError, unknown
from hprofile.sentences import listed


@functools.cache
def _unbounded(size: int) -> gym.spaces.Box:
    return gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)


class Vector(Input):
    """An input that is flattened as SB3 does it, so that a discrete value is one-hot.

    If a wrapper has made it a `stack`, features that are listed for one frame are the object's in all of them.
    """

    def __init__(self, space: gym.Space, objects: Mapping[str, Selection], stack: Stack | None) -> None:
        self.objects = list(objects)
        self.own_space: gym.Space = space
        self.space = _unbounded(gym.spaces.flatdim(space))
        self.format = vector_format(space)
        # A policy that is a function gets every digit. A network's input is rounded later.
        self.dtype = np.result_type(space.dtype, np.float32) if isinstance(space, gym.spaces.Box) else np.float32
        self._masks = np.zeros((len(objects), *self.space.shape), bool)
        size = self.space.shape[0]
        for mask, (name, selection) in zip(self._masks, objects.items(), strict=True):
            if selection.of_pixels:
                raise HProfileError(f"objects.{name}: a vector has no colours or regions. List its features: [0, 1].")
            if max(selection.features or [0]) >= size:
                raise HProfileError(f"objects.{name}: the observation's features run from 0 to {size - 1}.")
            mask[selection.features or slice(None)] = True
        if stack and not self._masks[:, stack.rows * stack.columns : math.prod(stack)].any():
            one_frame = self._masks[:, : stack.rows * stack.columns].reshape(-1, stack.rows, 1, stack.columns)
            self._masks[:, : math.prod(stack)] = one_frame.repeat(stack.depth, axis=2).reshape(-1, math.prod(stack))
        for feature in np.flatnonzero(self._masks.sum(axis=0) > 1):
            names = listed(np.array(self.objects)[self._masks[:, feature]])
            raise HProfileError(f"objects: feature {feature} is in {names}. List each object's own features.")

    @property
    def masks(self) -> np.ndarray:
        """Booleans (object, feature), which are the same at every step."""
        return self._masks

    def frame(self, observation: Any) -> Frame:
        return Frame(np.array(gym.spaces.flatten(self.own_space, observation), self.dtype), self._masks.view)

    def faults(self, masks: np.ndarray) -> Iterator[str]:
        if not masks[:, : self.space.shape[0]].any():
            yield "the stack was not yet full"


def _selections(settings: CustomEnvironment, spaces: Mapping[str, gym.Space]) -> dict[str, Selection]:
    """Return the user's objects. By default each feature of a vector is one, and so is each image of a dict."""
    if settings.selections:
        return settings.selections
    found: dict[str, Selection] = {}
    for key, space in spaces.items():
        if not is_image(space):
            rows, depth, columns = settings.found.stacks.get(key, (0, 0, 0))
            features = [*range(rows * columns), *range(rows * depth * columns, gym.spaces.flatdim(space))]
            found |= {f"{key or 'feature'}_{i}": Selection.model_construct(input=key, features=[i]) for i in features}
        elif len(spaces) > 1:
            found[key] = Selection(input=key)
        else:
            raise needs_objects(settings)
    return found


def inputs_of(env: gym.Env, settings: CustomEnvironment, raw: RawEpisode) -> tuple[dict[str | None, Input], list[str]]:
    """Return the inputs by name, which is None for a lone one, and all of their objects in the user's order."""
    spaces = input_spaces(env, settings)
    selections = _selections(settings, spaces)
    image = next((key for key, space in spaces.items() if is_image(space)), None)
    if image is None and (settings.labels or settings.grey or settings.resize or settings.atari):
        raise HProfileError(f"'labels', 'grey', 'resize' and 'atari' are for images, and {settings.title} has none.")
    objects: dict[str, dict[str, Selection]] = {key: {} for key in spaces}
    for name, selection in selections.items():
        key = selection.input
        if not key and ONLY_INPUT not in spaces:
            key = image if image and not selection.features and (selection.of_pixels or settings.labels) else name
        if key not in spaces:
            raise HProfileError(f"objects.{name}.input: {unknown('input', key, filter(None, spaces))}")
        if key == ONLY_INPUT and image is None and not (selection.features or selection.of_pixels):
            raise HProfileError(f"objects.{name}: list its features, as in {name}: [0, 1].")
        objects[key][name] = selection.model_copy(update={"input": key})
    inputs: dict[str | None, Input] = {}
    for key, space in spaces.items():
        if is_image(space):
            assert isinstance(space, gym.spaces.Box)
            is_grid = any(selection.channel is not None for selection in objects[key].values())
            kind = Grid if is_grid else Image
            inputs[key or None] = kind(space, objects[key], settings, env if key == image else None, raw)
        else:
            inputs[key or None] = Vector(space, objects[key], settings.found.stacks.get(key))
    return inputs, list(selections)
