"""What is kept of one moment of play: one observation, or for an agent with memory a window of them."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hprofile.arrays import as_dict, from_dict, map_inputs, stacked
from hprofile.config.environments import Environment
from hprofile.config.sampling import Sampling
from hprofile.datasets import LabeledDataset
from hprofile.environments.labeled import MISSING
from hprofile.pictures import first_image
from hprofile.policies import acting
from hprofile.rollout.games import SeededGame


class Sample(NamedTuple):
    """One sample of a dataset, with its part of `LabeledDataset.context`."""

    observation: Any
    labels: Any
    context: Mapping[str, np.ndarray]


class Recorder:
    """The samples of a game, for an agent without memory."""

    settings: Mapping[str, Any] = {}

    def __init__(self, game: SeededGame, masked: bool) -> None:
        self.game, self._masked = game, masked

    def note(self) -> None:
        """Take note of the game's present step. It is called after each one."""

    def faults(self) -> list[str]:
        """List why the present moment is no sample."""
        return list(self.game.env.faults())

    def sample(self) -> Sample:
        """Give the present moment."""
        observation, labels = map_inputs(np.copy, self.game.observation), map_inputs(np.copy, self.game.env.labels())
        return Sample(observation, labels, {"allowed": self.game.allowed()} if self._masked else {})


class WindowRecorder(Recorder):
    """The samples for an agent with memory. Their steps lie side by side along the first axis, oldest first.

    The steps before the window are kept without labels, so that each checkpoint can work out its own state from them.
    Zeros stand for steps before the episode began.
    """

    def __init__(self, game: SeededGame, masked: bool, sampling: Sampling) -> None:
        super().__init__(game, masked)
        self.settings, self._window = {"window": sampling.window, "burn_in": sampling.burn_in}, sampling.window
        self._steps = collections.deque[Sample](maxlen=sampling.window + sampling.burn_in)
        self.note()

    def note(self) -> None:
        now = super().sample()
        if not self.game.elapsed:
            empty = Sample(map_inputs(np.zeros_like, now.observation), map_inputs(np.zeros_like, now.labels), {})
            self._steps.extend([empty] * (self._steps.maxlen or 0))
        self._steps.append(now)

    def faults(self) -> list[str]:
        """List the newest step's faults, except that an object need only show somewhere in the window."""
        labels = [part for step in list(self._steps)[-self._window :] for part in as_dict(step.labels).values()]
        faults, objects = super().faults(), self.game.env.objects
        absent = [fault.removesuffix(MISSING) for fault in faults if fault.endswith(MISSING)]
        seen = [name + MISSING for name in absent if any((part == objects.index(name) + 1).any() for part in labels)]
        return [fault for fault in faults if fault not in seen]

    def sample(self) -> Sample:
        steps = list(self._steps)
        past, window = steps[: -self._window], steps[-self._window :]
        context = {**steps[-1].context, "elapsed": np.array(self.game.elapsed)}
        for index, values in enumerate(
            as_dict(_side_by_side([step.observation for step in past])).values() if past else ()
        ):
            context[f"past{index}"] = values
        return Sample(*(_side_by_side([step[part] for step in window]) for part in (0, 1)), context)  # type: ignore[call-arg]


def _side_by_side(steps: Sequence[Any]) -> Any:
    return from_dict({name: np.concatenate([as_dict(step)[name] for step in steps]) for name in as_dict(steps[0])})


def dataset_of(
    environment: Environment, actions: gym.Space, samples: Sequence[Sample], settings: Mapping[str, Any]
) -> LabeledDataset:
    """Make a dataset of single samples."""
    observations, labels, contexts = zip(*samples, strict=True)
    batch = stacked(observations)
    if (images := first_image(batch)) is not None:
        window = settings.get("window", 1)
        settings = {**settings, "frames": window * environment.frames_in(images.shape[1] // window)}
    facts = {"codes": list(environment.codes), "actions": acting.describe(actions)}
    settings = {**settings, **{key: value for key, value in facts.items() if value}}
    data = LabeledDataset(batch, stacked(labels), environment.objects, settings, environment.default_groups, "first")
    data.context = {name: np.stack([context[name] for context in contexts]) for name in contexts[0]}
    return data
