"""The frame stack that a policy sees, with the objects of each frame."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np

from hprofile.arrays import NamedInputs, Observation, from_dict
from hprofile.environments.formats import Format
from hprofile.environments.labels import labels_of, mask_faults
from hprofile.environments.object_env import ObjectEnv, RawEpisode, drawn_from


class Frame:
    """One step of one input, after preprocessing. It is labeled only if that is asked for."""

    def __init__(self, values: np.ndarray, label: Callable[[], np.ndarray]) -> None:
        self.values = values
        self._label = label
        self._masks: np.ndarray | None = None

    @property
    def masks(self) -> np.ndarray:
        """Booleans (object, *values.shape), for the input's own objects. Where objects meet, both claim a feature."""
        if self._masks is None:
            self._masks = self._label()
        return self._masks


class Input:
    """One input of the policy: how it is made from what the environment gives, and which objects it can show."""

    space: gym.spaces.Box  # of one frame
    own_space: gym.Space | None = None  # of a vector before it was flattened
    objects: Sequence[str]
    cropped: Sequence[str] = ()  # the objects that never reach the policy
    format: Format | None = None  # of one frame, as the user's environment gives it

    def frame(self, observation: Any) -> Frame:
        """Preprocess one step."""
        raise NotImplementedError

    def faults(self, masks: np.ndarray) -> Iterator[str]:
        """Yield each reason why a stack with these masks is no sample."""
        return mask_faults(masks, self.objects, self.cropped)


class Stacking(NamedTuple):
    """How frames are joined along their first axis. The defaults are those of SB3's VecFrameStack."""

    depth: int = 1
    padding: Literal["zeros", "first_frame"] = "zeros"  # before an episode's first frame
    order: Literal["oldest_first", "newest_first"] = "oldest_first"


class StackedEnv(ObjectEnv):
    """An environment whose inputs are preprocessed and stacked. A lone input has the name None.

    With `strict`, a sample has to show every object in every frame, with no two meeting.
    """

    def __init__(
        self,
        env: gym.Env,
        raw: RawEpisode,
        inputs: Mapping[Any, Input],
        stacking: Stacking,
        objects: Sequence[str],
        strict: bool = True,
    ) -> None:
        super().__init__(env, raw, objects)
        self.inputs = inputs
        self.stacking = stacking
        self.strict = strict
        self.frames = {name: deque[Frame](maxlen=stacking.depth) for name in inputs}  # oldest first, without padding
        spaces = {name: _repeated(view.space, stacking.depth) for name, view in inputs.items()}
        self.observation_space = spaces[None] if None in spaces else gym.spaces.Dict(dict(spaces))
        self.formats = {
            name or "": {**view.format, "depth": stacking.depth} for name, view in inputs.items() if view.format
        }

    def masks(self, name: Any = None) -> np.ndarray:
        """Return booleans (object, *stack) for one input's own objects."""
        return self._stacked([frame.masks for frame in self.frames[name]], axis=1)

    def labels(self) -> Observation:
        return from_dict({name: self._labels_of(name, self.masks(name)) for name in self.inputs})

    def vector_labels(self) -> NamedInputs:
        vectors = [name for name, view in self.inputs.items() if len(view.space.shape) == 1]
        return {name: self._labels_of(name, self.frames[name][-1].masks) for name in vectors}

    def random_vector(self, name: str | None, rng: np.random.Generator) -> np.ndarray:
        view = self.inputs[name]
        return drawn_from(view.space if view.own_space is None else view.own_space, rng)

    def faults(self) -> Iterator[str]:
        for name, view in self.inputs.items():
            if self.strict and view.objects:
                yield from view.faults(self.masks(name))

    def _observe(self, observation: Any, is_first: bool = False) -> Observation:
        newest = {
            name: view.frame(observation if name is None else observation[name]) for name, view in self.inputs.items()
        }
        shown = self.raw.intervention.on_observation({name: frame.values for name, frame in newest.items()})
        stacks = {}
        for name, frames in self.frames.items():
            frame = newest[name]
            frame.values = shown[name]
            if is_first:
                frames.clear()
                frames.extend([frame] * (self.stacking.depth if self.stacking.padding == "first_frame" else 0))
            frames.append(frame)
            stacks[name] = frame.values if frames.maxlen == 1 else self._stacked([one.values for one in frames])
        return from_dict(stacks)

    def _labels_of(self, name: Any, masks: np.ndarray) -> np.ndarray:
        numbers = [0, *(self.objects.index(own) + 1 for own in self.inputs[name].objects)]
        return np.array(numbers, np.min_scalar_type(len(self.objects)))[labels_of(masks)]

    def _stacked(self, arrays: list[np.ndarray], axis: int = 0) -> np.ndarray:
        if missing := self.stacking.depth - len(arrays):
            arrays = [np.zeros_like(arrays[0])] * missing + arrays
        return np.concatenate(arrays if self.stacking.order == "oldest_first" else arrays[::-1], axis)


def _repeated(space: gym.spaces.Box, count: int) -> gym.spaces.Box:
    if count == 1:
        return space
    low, high = (np.concatenate([bound] * count) for bound in (space.low, space.high))
    return gym.spaces.Box(low, high, dtype=low.dtype.type)
