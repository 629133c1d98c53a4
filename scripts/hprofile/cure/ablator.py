"""The ablation of one environment's observations, which come and go in that environment's own format."""

from collections.abc import Mapping
from typing import Any, Self

import gymnasium as gym
import numpy as np

from hprofile.config.ablation import BACKGROUND, TrainingAblation
from hprofile.config.base import validate
from hprofile.config.custom import CustomEnvironment, EnvironmentFacts, Stack
from hprofile.environments.custom.image import Image
from hprofile.environments.custom.inputs import Vector, inputs_of
from hprofile.environments.formats import Format, restored
from hprofile.environments.labels import labels_of
from hprofile.environments.object_env import RawEpisode
from hprofile.errors import HProfileError
from hprofile.interventions import UNALTERED
from hprofile.interventions.resampling import Taping
from hprofile.interventions.schedule import AblationSchedule


class Spaces(gym.Env):
    """An environment's observation space alone. It is its own factory, so that checking the objects plays nothing."""

    action_space = gym.spaces.Discrete(1)

    def __init__(self, observation_space: gym.Space, like: object) -> None:
        self.observation_space = observation_space
        self.__module__ = type(like).__module__  # for messages
        self.__qualname__ = type(like).__name__

    def __call__(self) -> Self:
        return self


def described(spaces: Spaces, keys: Mapping[str, object], stacks: Mapping[str, Stack]) -> CustomEnvironment:
    """Check the `keys` that say what an environment's objects are."""
    if keys["objects"] == "auto":
        raise HProfileError("Ablate cannot propose objects. Run `hprofile objects`, and pass those that it prints.")
    given = {key: value for key, value in keys.items() if value is not None}
    found = EnvironmentFacts(shapes={}, objects=(BACKGROUND,), stacks=dict(stacks))  # with facts, no look is taken
    return validate(CustomEnvironment, {"factory": spaces, "found": found, **given}, "arguments")


class Ablator:
    """What is shown in place of each observation of one environment.

    Attributes:
        schedule: Chooses each episode's intervention.
    """

    def __init__(self, env: gym.Env, settings: CustomEnvironment, ablation: TrainingAblation) -> None:
        self._raw = RawEpisode()  # through which the intervention gets to the pictures
        inputs, objects = inputs_of(env, settings, self._raw)
        ablation.check_names(objects)
        has_background = BACKGROUND in ablation.objects and BACKGROUND not in objects
        # The other inputs of a dict pass as they are.
        self._inputs = {
            name: view for name, view in inputs.items() if has_background or {*view.objects} & {*ablation.objects}
        }
        images = [view for view in self._inputs.values() if isinstance(view, Image)]
        vector_labels = {}
        for name, view in self._inputs.items():
            if isinstance(view, Vector):
                numbers = np.array([0, *(objects.index(own) + 1 for own in view.objects)])
                vector_labels[name] = numbers[labels_of(view.masks)]
        paintable = [name for view in images for name in view.objects]
        self.schedule = AblationSchedule(ablation, objects, paintable, vector_labels, bool(images))

    def seed(self, seed: int | None) -> None:
        """Start anew, without donors."""
        self._raw.intervention = UNALTERED
        self.schedule.seed(seed)

    def end_episode(self) -> None:
        """Let the episode so far become a donor."""
        self.schedule.end_episode(self._raw.intervention)
        self._raw.intervention = UNALTERED

    def first(self, observation: Any) -> Any:
        """Begin an episode, and return what is shown in place of its first observation."""
        self.end_episode()
        self._raw.intervention = self.schedule.next_episode().for_episode()
        return self.shown(observation)

    def shown(self, observation: Any) -> Any:
        """Return what is shown in place of the episode's next observation, which itself is left as it is."""
        intervention = self._raw.intervention
        if intervention is UNALTERED:
            return observation
        frames = {
            name: view.frame(observation if name is None else observation[name]).values
            for name, view in self._inputs.items()
        }
        ablated = intervention.on_observation(frames)
        if isinstance(intervention, Taping):  # which has only looked
            return observation
        given = {name: _one(ablated[name], view.format) for name, view in self._inputs.items()}
        if None in given:
            return given[None]
        return {**observation, **given}


def _one(values: np.ndarray, layout: Format | None) -> Any:
    """Return one step of one input as the environment gives it."""
    assert layout
    return _first_row(restored(values[None], layout))


def _first_row(batch: Any) -> Any:
    if isinstance(batch, dict):
        return {key: _first_row(part) for key, part in batch.items()}
    return tuple(map(_first_row, batch)) if isinstance(batch, tuple) else batch[0]
