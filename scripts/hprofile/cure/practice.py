"""The episodes that a repair trains on. The engine plays them, with other seeds and donors than any test has."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.analyses.reliance.ablations import DONORS, FIRST_ROUNDS_IN_BUDGET, Ablations
from hprofile.analyses.reliance.objects import Members
from hprofile.analyses.reliance.settings import BLANK, IN_STEP, RESAMPLE, Reliance
from hprofile.arrays import Arrays, as_dict, joined, map_values, stacked
from hprofile.cure.student import Student
from hprofile.interventions import UNALTERED
from hprofile.policies.policy import Policy
from hprofile.progress import progress
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode, Recorder, Recording, RunningEpisode
from hprofile.rollout.pool import EnvPool

LONGEST_EPISODE = 1000  # steps, since all observations of a round are in memory at once
ROUND_STEPS, FEWEST_EPISODES = 1000, 8  # of a round, which is the rollout between two updates
DONOR_SHARE = 0.1  # of the steps, which the original plays first
_STREAM = 0xC0FFEE  # from which the seed of the training is derived
_INPUT = "input:"  # starts the names of a recording's observations


class Played(NamedTuple):
    """One episode, with a row for each step."""

    episode: Episode
    observations: Arrays
    actions: np.ndarray
    rewards: np.ndarray


class _KeepSteps(Recorder):
    def __init__(self, run: RunningEpisode) -> None:
        super().__init__(run)
        self._observations: list[Arrays] = []
        self._actions: list[int | np.ndarray] = []
        self._returns: list[float] = []

    def observe(self) -> None:
        self._returns.append(self.run.env.raw.outcome().episode_return)
        if self.run.steps:
            self._actions.append(self.run.choice)
        if not self.run.done:
            self._observations.append(map_values(np.array, as_dict(self.run.env.observation)))

    def result(self) -> Recording:
        inputs = {_INPUT + (name or ""): values for name, values in stacked(self._observations).items()}
        return inputs | {"actions": np.array(self._actions), "rewards": np.diff(self._returns)}


def observations_of(episodes: Sequence[Played]) -> Arrays:
    """Join those of some episodes."""
    return joined([one.observations for one in episodes])


class Practice:
    """Rounds of episodes in which some objects tell nothing: they are resampled in most, and blank in the others.

    Args:
        envs: Where they are played.
        original: The agent whose episodes are the donors.
        ablated: The objects, which are ablated together.
        in_step: Whether some donors start with the episode, for a cue that shows only at one time.
        steps: How many are played in all, by the donors too.
        max_steps: The step at which an episode is truncated.
        seed: That of the tests. The training's is derived from it.

    Attributes:
        rng: For whatever else the training draws.
    """

    def __init__(
        self, envs: EnvPool, original: Policy, ablated: Members, in_step: bool, steps: int, max_steps: int, seed: int
    ) -> None:
        self._seed = int(np.random.SeedSequence([seed, _STREAM]).generate_state(1)[0])
        self.rng = np.random.default_rng(self._seed)
        donor_budget = math.ceil(DONOR_SHARE * steps * FIRST_ROUNDS_IN_BUDGET)  # the first round is the donors
        settings = Reliance(budget=donor_budget, max_steps=min(max_steps, LONGEST_EPISODE))
        self._ablations = Ablations(envs, lambda: original, None, ablated, settings, self._seed, "the repair")
        self._kinds = (RESAMPLE, IN_STEP if in_step else RESAMPLE, RESAMPLE, BLANK)
        self._numbers = itertools.count()
        self._length = self._ablations.length(DONORS)
        self._steps = steps
        self.steps_played = self._ablations.steps_played

    def examples(self) -> Arrays:
        """Return the observations of a few of the original's unaltered episodes."""
        episodes = [self._new_episode()._replace(intervention=UNALTERED, max_steps=100) for _ in range(FEWEST_EPISODES)]
        return observations_of(self._play(self._ablations.load_policy(), episodes))

    def rounds(self, student: Student) -> Iterator[list[Played]]:
        """Yield the student's episodes round by round, until the steps are used up. There is at least one round."""
        with progress(description="repairing", unit="steps", total=self._steps) as bar:
            for number in itertools.count():
                if number and self.steps_played >= self._steps:
                    return
                student.anneal(max(1 - self.steps_played / self._steps, 0.1))
                count = max(math.ceil(ROUND_STEPS / self._length), FEWEST_EPISODES)
                played = self._play(student.explorer, [self._new_episode() for _ in range(count)])
                self._length = float(np.mean([len(one.rewards) for one in played]))
                yield played
                bar.update(min(self.steps_played, self._steps) - bar.n)

    def unaltered(self, student: Student, played: Sequence[Played]) -> list[Played]:
        """Play the same seeds and actions again, with nothing ablated."""
        scripts = [one.actions.tolist() if one.actions.ndim == 1 else list(one.actions) for one in played]
        episodes = [
            one.episode._replace(intervention=UNALTERED, actions=script, max_steps=len(script))
            for one, script in zip(played, scripts, strict=True)
        ]
        return self._play(student.explorer, episodes)

    def _new_episode(self) -> Episode:
        number = next(self._numbers)
        donor = int(self.rng.integers(self._ablations.first))
        episode = self._ablations.episode(donor, tuple(self._ablations.objects), self._kinds[number % len(self._kinds)])
        return episode._replace(seed=(self._seed, number))

    def _play(self, policy: Policy, episodes: Sequence[Episode]) -> list[Played]:
        (found,) = rollout(self._ablations.envs, [Condition(lambda: policy, episodes, _KeepSteps)], "practising")
        self.steps_played += int(found["steps"].sum())
        played = []
        for episode, recording in zip(episodes, found["recording"].values, strict=True):
            inputs = {key.removeprefix(_INPUT) or None: recording[key] for key in recording if key.startswith(_INPUT)}
            played.append(Played(episode, inputs, recording["actions"], recording["rewards"]))
        return played
