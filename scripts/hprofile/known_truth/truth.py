"""The agents whose verdicts are scored, each with the verdicts that are true of it."""

import itertools
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from hprofile.analyses.reliance.verdicts import EXPECTED, FOLLOWED, HARMFUL, NEEDED, NEEDED_JOINTLY, NOT_NEEDED
from hprofile.known_truth import displays, tasks
from hprofile.known_truth.agents import Case
from hprofile.known_truth.puzzles import PUZZLES, Form
from hprofile.policies.agent import Agent

TRAINED, HAND_WRITTEN = "trained", "hand-written"
TRIALS = 2000  # in which a trained agent's true losses are measured, each with a standard error of at most 0.03
THRESHOLDS = (0.15, 0.25)  # a true loss between these may be judged as on either side of 0.2


class Subject(NamedTuple):
    """An agent in an environment, and the truth about it.

    Attributes:
        kind: `TRAINED` or `HAND_WRITTEN`.
        task: The task's name in tables.
        seed: Of its training, if it had any, and of its tests.
        agent: The agent.
        env: The environment's entry, with its objects.
        truth: By object, the verdicts that are right.
        backups: Objects that cannot all be dropped.
        is_habit: Whether it beats random play without reading anything.
    """

    kind: str
    task: str
    seed: int
    agent: Agent
    env: dict[str, Any]
    truth: Mapping[str, Collection[str]]
    backups: Collection[str] = ()
    is_habit: bool = False


class PuzzleCase(NamedTuple):
    """One test of a hand-written policy."""

    task: str
    form: Form
    seed: int

    @property
    def title(self) -> str:
        """The task's name in tables."""
        return f"{self.task}_{self.form}"


def hand_written(case: PuzzleCase) -> Subject:
    """Return a puzzle's policy, with the one verdict that its construction gives each object."""
    puzzle = PUZZLES[case.task]
    agent = displays.agent(case.task, case.form)
    env = displays.environment(case.task, case.form)
    truth = {name: [verdict] for name, verdict in puzzle.truth.items()}
    return Subject(HAND_WRITTEN, case.title, case.seed, agent, env, truth, puzzle.backups, puzzle.is_habit)


def trained(case: Case, agent: Agent) -> Subject:
    """Return a trained agent, with the verdicts that its losses allow.

    The task says which objects tell the answer, but not which of several the agent has come to use, nor whether it
    breaks when a useless one is missing. So its losses are measured in many trials, apart from the code under test.
    """
    things = tasks.TASKS[case.task]
    trials = _Trials(case, agent)
    truth = {thing.name: _verdicts_for(*trials.losses([thing.name])) for thing in things}
    harmless = [name for name, verdicts in truth.items() if NOT_NEEDED in verdicts]
    if max(trials.losses(harmless)) > THRESHOLDS[0]:
        for thing in things:
            if thing.name in harmless and thing.validity > 0.5:
                truth[thing.name].add(NEEDED_JOINTLY)
    if case.task == "impossible":
        # It breaks if one twin is missing. But they tell nothing, and change no output in any state that can occur.
        truth["twin"] = truth["other_twin"] = {EXPECTED}
    true_cues = [thing.name for thing in things if thing.validity == 1]
    return Subject(TRAINED, case.title, case.seed, agent, tasks.environment(case.task, case.pixels), truth, true_cues)


def _verdicts_for(resampled: float, blank: float) -> set[str]:
    """Return each verdict that an object's own losses give, at either threshold for each."""
    verdicts = set()
    for for_resampled, for_blank in itertools.product(THRESHOLDS, repeat=2):
        if resampled < -for_resampled or blank < -for_blank:
            verdicts.add(HARMFUL)
        elif resampled > for_resampled:
            verdicts.add(NEEDED if blank > for_blank else FOLLOWED)
        else:
            verdicts.add(EXPECTED if blank > for_blank else NOT_NEEDED)
    return verdicts


class _Trials:
    """Independent trials of a task, in which objects are altered by plain indexing."""

    def __init__(self, case: Case, agent: Agent) -> None:
        self.agent = agent
        self.blank = tasks.BACKGROUND if case.pixels else 0  # the mean of every feature
        objects = tasks.environment(case.task, case.pixels)["objects"]
        self.places = {name: list(range(*place["y"])) if case.pixels else place for name, place in objects.items()}
        env = tasks.Cues(tasks.TASKS[case.task], case.pixels)
        env.reset(seed=0)
        observations, answers = zip(*((env.new_trial(), env.answer) for _ in range(TRIALS)), strict=True)
        self.observations = np.array(observations)
        self.answers = np.array(answers)
        self.unaltered = self._accuracy(self.observations)

    def losses(self, objects: Collection[str]) -> tuple[float, float]:
        """Return the parts of the skill that are lost when these objects come from another trial, and when blank."""
        places = [place for name in objects for place in self.places[name]]

        def loss(values: np.ndarray | int) -> float:
            altered = self.observations.copy()
            altered[:, places] = values
            return (self.unaltered - self._accuracy(altered)) / (self.unaltered - 0.5)

        return loss(np.roll(self.observations[:, places], 1, axis=0)), loss(self.blank)

    def _accuracy(self, observations: np.ndarray) -> float:
        channel_first = np.moveaxis(observations, -1, 1)
        return float(softmax(self.agent.outputs(channel_first), axis=1)[np.arange(TRIALS), self.answers].mean())
