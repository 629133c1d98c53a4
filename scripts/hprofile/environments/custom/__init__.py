"""Any Gymnasium environment, with the preprocessing that the agent was trained with and the user's labels."""

import functools
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from hprofile.arrays import from_dict
from hprofile.config.atari_view import AtariView
from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.config.selections import ONLY_INPUT, Selection
from hprofile.environments.custom.carried import Carried
from hprofile.environments.custom.grid import Grid
from hprofile.environments.custom.inputs import Image, Seen, Vector, is_image
from hprofile.environments.custom.making import input_spaces, make_bare, nearest_built_in
from hprofile.environments.custom.own_view import OwnView
from hprofile.environments.frames import SIZE, FrameStack
from hprofile.environments.labeled import Episodes, LabeledEnv, mask_faults
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError, unknown
from hprofile.registry import ENVIRONMENTS

NEEDS_OBJECTS = "shows pixels, so it needs 'objects'"


def needs_objects(settings: CustomEnvironment) -> HProfileError:
    """Make the error for a picture without labels."""
    return HProfileError(
        f"{settings.title} {NEEDS_OBJECTS}: `auto`, `channels`, their colours or regions, or their names and a"
        f" function as 'labels'.{nearest_built_in(settings.title)}"
    )


def _selections(settings: CustomEnvironment, spaces: Mapping[str, gym.Space]) -> dict[str, Selection]:
    """Give the user's objects. By default each feature of a vector is one, and so is each image of a dict."""
    if settings.selections:
        return settings.selections
    found: dict[str, Selection] = {}
    for key, space in spaces.items():
        if not is_image(space):
            size = gym.spaces.flatdim(space)
            found |= {f"{key or 'feature'}_{i}": Selection(input=key, features=[i]) for i in range(size)}
        elif len(spaces) > 1:
            found[key] = Selection(input=key)
        else:
            raise needs_objects(settings)
    return found


def _inputs(env: gym.Env, settings: CustomEnvironment) -> tuple[dict[str, Vector | Image], list[str]]:
    """Give each input's view, and all of their objects in the user's order."""
    spaces = input_spaces(env)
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
    inputs: dict[str, Vector | Image] = {}
    for key, space in spaces.items():
        if is_image(space):
            assert isinstance(space, gym.spaces.Box)
            is_grid = any(selection.channel is not None for selection in objects[key].values())
            inputs[key] = (Grid if is_grid else Image)(space, objects[key], settings, env if key == image else None)
        else:
            inputs[key] = Vector(space, objects[key])
    return inputs, list(selections)


class CustomEnv(Episodes):
    """A user's environment, with its steps stacked along the first axis as by SB3's VecFrameStack."""

    def __init__(self, env: gym.Env, settings: CustomEnvironment, repaint: Sequence[Repaint]) -> None:
        self.inputs, objects = _inputs(env, settings)
        super().__init__(env, objects)
        self._settings, self._repaint = settings, repaint
        self._stacks = {key: deque[Seen](maxlen=settings.depth) for key in self.inputs}
        self.image = next((view for view in self.inputs.values() if isinstance(view, Image)), None)
        if self.image:
            self.record.picture = self.image.picture
        self.record.codes = tuple(
            key for key, view in self.inputs.items() if isinstance(view, Image) and view.has_codes
        )
        spaces: dict[str, Any] = {}
        for key, view in self.inputs.items():
            one: Any = view.space
            low, high = (np.concatenate([bound] * settings.depth) for bound in (one.low, one.high))
            spaces[key] = gym.spaces.Box(low, high, dtype=one.dtype)
        self.shapes = {key: space.shape for key, space in spaces.items()}
        self.observation_space = spaces[ONLY_INPUT] if ONLY_INPUT in spaces else gym.spaces.Dict(spaces)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        for key, view in self.inputs.items():
            nothing = functools.partial(np.zeros, (len(view.objects), *view.space.shape), bool)
            self._stacks[key].extend([Seen(np.zeros_like(view.space.low), nothing)] * self._settings.depth)
        return self._push(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        return self._push(observation), reward, terminated, truncated, info

    def _push(self, observation: Any) -> Any:
        for key, view in self.inputs.items():
            seen = view.see(observation if key == ONLY_INPUT else observation[key], self._repaint)
            if seen.values.dtype != np.uint8 and not np.isfinite(seen.values).all():
                raise HProfileError(
                    f"{self._settings.title} gave an observation with NaN or infinity in {key or 'it'}."
                )
            self._stacks[key].append(seen)
        if self.image:
            self.record.snapshots = self.image.snapshots[-1:]
        return from_dict(
            {key or None: np.concatenate([s.values for s in stack]) for key, stack in self._stacks.items()}
        )

    def _masks(self, key: str) -> np.ndarray:
        return np.concatenate([seen.masks() for seen in self._stacks[key]], axis=1)

    def labels(self) -> Any:
        """Label the stack. Where objects meet in a shrunk image, the first has the pixel."""
        found = {}
        for key, view in self.inputs.items():
            labels = found[key or None] = np.zeros(self.shapes[key], np.min_scalar_type(len(self.objects)))
            for name, mask in reversed(list(zip(view.objects, self._masks(key), strict=True))):
                labels[mask] = self.objects.index(name) + 1
        return from_dict(found)

    def faults(self) -> Iterator[str]:
        for key, view in self.inputs.items():
            if not self._settings.strict or not view.objects:
                continue
            if isinstance(view, Image):
                yield from view.faults(self._masks(key))
            elif not self._stacks[key][0].masks().any():
                yield "the stack was not yet full"


class NewestFrames(LabeledEnv):
    """The Atari pipeline, for an agent that may see fewer than its four frames."""

    def __init__(self, env: FrameStack, depth: int, strict: bool) -> None:
        super().__init__(env, env.record, env.objects)
        self._stack, self._depth, self._strict, self.staging = env, depth, strict, env.staging
        self.observation_space = gym.spaces.Box(0, 255, (depth, SIZE, SIZE), np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        stack, info = self._stack.reset(seed=seed, options=options)
        return stack[-self._depth :], info

    def step(self, action: Any) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]:
        stack, reward, terminated, truncated, info = self._stack.step(action)
        return stack[-self._depth :], reward, terminated, truncated, info

    def labels(self) -> np.ndarray:
        return self._stack.labels()[-self._depth :]

    def faults(self) -> Iterator[str]:
        return mask_faults(self._stack.masks()[:, -self._depth :], self.objects) if self._strict else iter(())


def _atari(settings: CustomEnvironment, repaint: Sequence[Repaint], staged: bool) -> FrameStack:
    if settings.has_built_in_labels:
        return ENVIRONMENTS.load(settings.id)(Environment(id=settings.id), repaint, staged)
    from hprofile.environments.preprocessing import preprocess  # brings in SB3

    env = make_bare(settings)
    if settings.found.game:
        from hprofile.environments.atari import with_labels

        return with_labels(env, Environment(id=settings.found.game), repaint, staged)
    inputs, objects = _inputs(env, settings)
    image, ale = inputs[ONLY_INPUT], env.get_wrapper_attr("ale")
    assert isinstance(image, Image)
    return preprocess(env, lambda: image.snapshot(ale.getScreenRGB()), objects, repaint)


def make(settings: CustomEnvironment, repaint: Sequence[Repaint], staged: bool) -> LabeledEnv:
    """Build a user's environment with its preprocessing and labels."""
    if settings.is_atari:
        return NewestFrames(_atari(settings, repaint, staged), settings.depth, settings.strict)
    if isinstance(settings, AtariView):
        return OwnView(settings, settings.objects, repaint, staged)
    if settings.found.carried:
        return Carried(settings, settings.objects, repaint, staged)
    return CustomEnv(make_bare(settings), settings, repaint)
