"""Looking at random steps of an episode. Only those are labeled, since labels cost more than steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hprofile import environments
from hprofile.arrays import as_dict
from hprofile.config.environments import Environment
from hprofile.config.sampling import Sampling
from hprofile.rollout.episode import Recorder, Recording, RunningEpisode
from hprofile.rollout.samples import Sample, SampleRecorder, WindowRecorder


class Look(NamedTuple):
    """One step that was looked at.

    Attributes:
        episode: Its number among the episodes of its agent.
        step: The steps of that episode before it.
        sample: What it shows, unless it has faults.
        shown: For each object, whether the sample has any feature of it.
        faults: The rules of a strict dataset that it breaks.
    """

    episode: int
    step: int
    sample: Sample | None
    shown: np.ndarray
    faults: list[str]


@dataclass(frozen=True)
class Looking:
    """How episodes are looked at. Calling it makes the recorder of one.

    Attributes:
        gap: One step in each stretch of this many is looked at.
        sampling: The rules, and the length of a window.
        windows: Whether samples are windows of steps.
        masked: Whether they have action masks.
        twin: The environment in which they are drawn, if not in the one that is played.
    """

    gap: int
    sampling: Sampling
    windows: bool
    masked: bool
    twin: Environment | None = None

    def __call__(self, run: RunningEpisode) -> Recorder:
        return _LookRecorder(run, self)

    @property
    def settings(self) -> Mapping[str, int]:
        """What a dataset of such samples records about them."""
        return {"window": self.sampling.window, "burn_in": self.sampling.burn_in} if self.windows else {}


class _LookRecorder(Recorder):
    """Look at each step at which the agent acts with the same chance, whatever the episode's length."""

    def __init__(self, run: RunningEpisode, looking: Looking) -> None:
        super().__init__(run)
        self._looking = looking
        self._rng = np.random.default_rng([*run.episode.seed, 1])
        self._next_look = int(self._rng.integers(looking.gap))
        self._looks: list[Look] = []
        self._shown = run
        if looking.twin:  # which is given the same seed and the same actions
            self._shown = RunningEpisode(environments.make(looking.twin, staged=True), run.episode)
        self._samples = SampleRecorder(self._shown, looking.masked)
        if looking.windows:
            self._samples = WindowRecorder(self._shown, looking.masked, looking.sampling)

    def observe(self) -> None:
        run = self.run
        if run.done:
            return
        if self._shown is not run and run.steps:
            self._shown.step(run.choice)
        if self._next_look - run.steps >= self._looking.sampling.window:
            self._samples.pass_over()
            return
        self._samples.observe()
        if run.steps == self._next_look:
            self._looks.append(self._look())
            gap = self._looking.gap
            self._next_look = len(self._looks) * gap + int(self._rng.integers(gap))

    def result(self) -> Recording:
        if self._shown is not self.run:
            self._shown.env.close()
        return {"looks": np.fromiter(self._looks, object, len(self._looks))}

    def _look(self) -> Look:
        faults = self._samples.faults() if self._looking.sampling.strict else []
        sample = None if faults else self._samples.sample()
        shown = np.zeros(1 + len(self.run.env.objects), bool)
        for labels in as_dict(sample.labels).values() if sample else ():
            shown[labels.ravel()] = True
        return Look(self.run.episode.seed[-1], self.run.steps, sample, shown[1:], faults)
