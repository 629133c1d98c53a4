"""What is kept of one step of an episode: one observation, or for an agent with memory a window of them."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hprofile.arrays import Observation, as_dict, from_dict, map_inputs, stacked
from hprofile.config.environments import Environment
from hprofile.config.sampling import Sampling
from hprofile.datasets import LabeledDataset
from hprofile.environments.labels import MISSING
from hprofile.pictures import first_image
from hprofile.policies.interface import Interface
from hprofile.rollout.episode import Recorder, RunningEpisode


class Sample(NamedTuple):
    """One sample of a dataset, with its part of `LabeledDataset.context`."""

    observation: Observation
    labels: Observation
    context: Mapping[str, np.ndarray]


class SampleRecorder(Recorder):
    """The present step of an episode as a sample, for an agent without memory. `masked` keeps its action mask too."""

    settings: Mapping[str, int] = {}  # that a dataset of such samples records

    def __init__(self, run: RunningEpisode, masked: bool) -> None:
        super().__init__(run)
        self._masked = masked

    def pass_over(self) -> None:
        """Stand in for `observe` at a step whose labels no sample will need."""

    def faults(self) -> list[str]:
        """List why the present step is no sample."""
        return list(self.run.env.faults())

    def sample(self) -> Sample:
        """Return the present step."""
        env = self.run.env
        context = {"allowed": self.run.action_mask()} if self._masked else {}
        return Sample(map_inputs(np.copy, env.observation), map_inputs(np.copy, env.labels()), context)


class WindowRecorder(SampleRecorder):
    """The samples for an agent with memory. Their steps lie side by side along the first axis, oldest first.

    The steps before the window are kept without labels, so that each checkpoint can work out its own state from them.
    Zeros stand for steps before the episode began.
    """

    def __init__(self, run: RunningEpisode, masked: bool, sampling: Sampling) -> None:
        super().__init__(run, masked)
        self.settings = {"window": sampling.window, "burn_in": sampling.burn_in}
        self._window = sampling.window
        self._steps = collections.deque[Sample](maxlen=sampling.window + sampling.burn_in)

    def observe(self) -> None:
        now = super().sample()
        if not self.run.steps_since_reset:
            empty = Sample(map_inputs(np.zeros_like, now.observation), map_inputs(np.zeros_like, now.labels), {})
            self._steps.extend([empty] * (self._steps.maxlen or 0))
        self._steps.append(now)

    def pass_over(self) -> None:
        if not self.run.steps_since_reset:
            self.observe()
        else:  # before a window, only the observation is read
            self._steps.append(self._steps[-1]._replace(observation=map_inputs(np.copy, self.run.env.observation)))

    def faults(self) -> list[str]:
        """List the newest step's faults, except that an object need only show somewhere in the window."""
        labels = [part for step in list(self._steps)[-self._window :] for part in as_dict(step.labels).values()]
        numbered = enumerate(self.run.env.objects, 1)
        excused = {name + MISSING for label, name in numbered if any((part == label).any() for part in labels)}
        return [fault for fault in super().faults() if fault not in excused]

    def sample(self) -> Sample:
        steps = list(self._steps)
        past, window = steps[: -self._window], steps[-self._window :]
        context = {**steps[-1].context, "elapsed": np.array(self.run.steps_since_reset)}
        if past:
            inputs = as_dict(_side_by_side([step.observation for step in past]))
            context |= {f"past{index}": values for index, values in enumerate(inputs.values())}
        observation = _side_by_side([step.observation for step in window])
        return Sample(observation, _side_by_side([step.labels for step in window]), context)


def _side_by_side(steps: Sequence[Observation]) -> Observation:
    return from_dict({name: np.concatenate([as_dict(step)[name] for step in steps]) for name in as_dict(steps[0])})


def dataset_of(
    environment: Environment, interface: Interface, samples: Sequence[Sample], settings: Mapping[str, Any]
) -> LabeledDataset:
    """Make a dataset of single samples."""
    observations, labels, contexts = zip(*samples, strict=True)
    batch = stacked(observations)
    if (images := first_image(batch)) is not None:
        window = settings.get("window", 1)
        settings = {**settings, "frames": window * environment.frames_in(images.shape[1] // window)}
    settings = {**settings, **interface.recorded()}
    data = LabeledDataset(batch, stacked(labels), environment.objects, settings, environment.default_groups, "first")
    data.context = {name: np.stack([context[name] for context in contexts]) for name in contexts[0]}
    return data
