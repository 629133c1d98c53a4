"""What an agent does and scores without each object, in the same seeded games as with it."""

import functools
import itertools
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.reliance.games import RecordedGames, Script
from hprofile.analyses.reliance.settings import Reliance, rounds
from hprofile.analyses.reliance.verdicts import unsettled
from hprofile.analyses.subject import Subject
from hprofile.config.environments import Environment
from hprofile.config.sampling import Evaluation
from hprofile.datasets import LabeledDataset
from hprofile.environments.removal import ObjectsRemoved
from hprofile.parallel import in_parallel
from hprofile.policies.agent import Agent
from hprofile.policies.policy import RandomPolicy
from hprofile.storage.store import evenly_spaced


class _Set(NamedTuple):
    """Who plays a set of games, and in which condition."""

    step: int | None  # None is random play
    condition: int | None = None  # None leaves the game unaltered


class _Played(NamedTuple):
    score: np.ndarray
    cut_off: np.ndarray
    scripts: Sequence[Script]
    changes: Sequence[tuple[float, float]]  # in the observations and in the actions of each replay


class _Experiment:
    """The games of one run, which grow round by round."""

    def __init__(
        self,
        agent_of: Callable[[int], Agent],
        steps: list[int],
        environment: Environment,
        data: LabeledDataset,
        options: Options,
        name: str,
    ) -> None:
        self.agent_of, self.environment, self.data, self.options, self.name = agent_of, environment, data, options, name
        self.evaluation, self.conditions = Evaluation(**options["evaluation"]), options["conditions"]
        self.steps = evenly_spaced(steps, self.evaluation.checkpoints)
        self.unskilled = [_Set(None), _Set(0)] if 0 in steps else [_Set(None)]
        self.played: dict[_Set, list[_Played]] = {}

    def play(self, sets: Sequence[_Set], episodes: int) -> None:
        """Bring each of these sets up to so many games."""
        sets = list(dict.fromkeys(sets))
        tasks = [functools.partial(self._play_one, one, episodes) for one in sets]
        results = in_parallel(tasks, f"reliance of {self.name} in {episodes} games", "conditions")
        for one, result in zip(sets, results, strict=True):
            self.played.setdefault(one, []).append(result)

    def _play_one(self, one: _Set, episodes: int) -> _Played:
        members, intervention = [], "hide"
        if one.condition is not None:
            members, intervention = (self.conditions[one.condition][key] for key in ("members", "intervention"))
        colour, first = tuple(self.options["colour"]), sum(len(part.score) for part in self.played.get(one, ()))
        make = functools.partial(ObjectsRemoved, self.environment, members, intervention, colour, self.data)
        agent = self.agent_of(self.steps[-1] if one.step is None else one.step).acting(self.evaluation.act)
        agent = RandomPolicy(agent.masked) if one.step is None else agent
        with closing(RecordedGames(make, self.evaluation, range(first, episodes))) as games:
            score, cut_off = games.score(agent)
            if first or one.step not in self.steps:
                return _Played(score, cut_off, (), ())
            if one.condition is not None:
                return _Played(score, cut_off, (), games.replay(agent, self.played[_Set(one.step)][0].scripts))
            scripts = games.scripts(self.options["replays"], self.options["span"])
            return _Played(score, cut_off, scripts, games.replay(agent, scripts[:1]))  # which must change nothing

    def dataset(self) -> xr.Dataset:
        """Give all that was played. A game that a condition has not played has a score of NaN."""
        count = max(sum(len(part.score) for part in parts) for parts in self.played.values())

        def row(one: _Set, field: str = "score") -> np.ndarray:
            values = np.full(count, np.nan if field == "score" else False)
            known = [value for part in self.played.get(one, ()) for value in getattr(part, field)]
            values[: len(known)] = known
            return values

        grid = [[_Set(step, condition) for step in self.steps] for condition in range(len(self.conditions))]
        changes = np.array([[self.played[one][0].changes for one in line] for line in grid])
        is_repeatable = np.array([self.played[_Set(step)][0].changes[0][0] == 0 for step in self.steps])
        changes[:, ~is_repeatable] = np.nan  # the replays were of other states
        by_game, by_replay = ("condition", "step", "episode"), ("condition", "step", "replay")
        variables = {
            "score": (by_game, [[row(one) for one in line] for line in grid]),
            "cut_off": (by_game, [[row(one, "cut_off") for one in line] for line in grid]),
            "unaltered": (by_game[1:], [row(_Set(step)) for step in self.steps]),
            "unaltered_cut_off": (by_game[1:], [row(_Set(step), "cut_off") for step in self.steps]),
            "random": ("episode", row(_Set(None))),
            "untrained": ("episode", row(_Set(0))),
            "input_change": (by_replay, changes[..., 0]),
            "action_change": (by_replay, changes[..., 1]),
        }
        named = {key: ("condition", [entry[key] for entry in self.conditions]) for key in ("object", "intervention")}
        return xr.Dataset(variables, {"step": self.steps, **named})


def play_without_objects(
    agent_of: Callable[[int], Agent],
    steps: list[int],
    environment: Environment,
    data: LabeledDataset,
    options: Options,
    name: str = "",
) -> xr.Dataset:
    """Play each condition at the chosen steps, and double the games of those whose verdict is still unclear.

    Scores are along `episode`, which has one seed throughout, and the changes in actions are along `replay`.
    """
    experiment, settings = (
        _Experiment(agent_of, steps, environment, data, options, name),
        Reliance(**options["stopping"]),
    )
    first, *later = counts = rounds(settings, experiment.evaluation.episodes)
    experiment.play([*map(_Set, experiment.steps), *experiment.unskilled], first)
    every = itertools.product(experiment.steps, range(len(experiment.conditions)))
    experiment.play(list(itertools.starmap(_Set, every)), first)
    for episodes in later:
        unclear = [_Set(*pair) for pair in unsettled(experiment.dataset().assign_attrs(rounds=len(counts)), settings)]
        if not unclear:
            break
        experiment.play([*unclear, *(_Set(one.step) for one in unclear), *experiment.unskilled], episodes)
    return experiment.dataset().assign_attrs(rounds=len(counts))


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Play the subject's games with all objects, and without each in turn."""
    return play_without_objects(
        subject.agent, subject.steps, subject.environment, subject.dataset(), options, subject.name
    )
