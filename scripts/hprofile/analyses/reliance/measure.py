"""What an agent does and earns with each object ablated, in the same seeded episodes as with it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.reliance.objects import Ablation
from hprofile.analyses.reliance.replays import ChoiceRecorder, changes
from hprofile.analyses.reliance.settings import Reliance, rounds
from hprofile.analyses.reliance.verdicts import unsettled
from hprofile.analyses.subject import Subject
from hprofile.arrays import as_dict
from hprofile.config.environments import Environment
from hprofile.config.sampling import Evaluation
from hprofile.datasets import LabeledDataset
from hprofile.interventions import UNALTERED, Combined, Freeze, Hide, Hold, Intervention, Recolour
from hprofile.interventions.screen import Colour
from hprofile.policies.agent import Agent
from hprofile.policies.policy import Policy, RandomPolicy
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes
from hprofile.storage.store import evenly_spaced


class _Cell(NamedTuple):
    """Who plays some episodes, and under which ablation."""

    step: int | None  # None is random play
    ablation: int | None = None  # None leaves them unaltered


def intervention_for(
    ablation: Ablation, environment: Environment, colour: Colour, data: Callable[[], LabeledDataset]
) -> Intervention:
    """Return what is done to an ablation's members. Those in a vector are held at their means over the dataset."""
    painted = [name for name in ablation.members if name in environment.paintable]
    held = [name for name in ablation.members if name not in painted]
    parts: list[Intervention] = []
    if painted:
        on_screen = {"hide": Hide(painted), "freeze": Freeze(painted), "recolour": Recolour(painted, colour)}
        parts.append(on_screen[ablation.intervention])
    if held:
        parts.append(_held_at_means(held, data()))
    return parts[0] if len(parts) == 1 else Combined(tuple(parts))


def _held_at_means(objects: Sequence[str], data: LabeledDataset) -> Hold:
    window = data.settings["window"] if "elapsed" in data.context else 1
    numbers = [data.objects.index(name) + 1 for name in objects]
    features, means = {}, {}
    for name, values in as_dict(data.observations).items():
        if values.ndim == 2:
            values, labels = (x.reshape(len(x) * window, -1) for x in (values, as_dict(data.labels)[name]))
            if window > 1:
                values = values[labels.any(axis=1)]  # without the steps before an episode
            features[name] = np.isin(labels, numbers).any(axis=0)
            means[name] = values.mean(axis=0, dtype=float).astype(np.float32)
    return Hold(features, means)


class _Experiment:
    """The episodes of one run, which grow round by round."""

    def __init__(
        self,
        envs: EnvPool,
        load_agent: Callable[[int], Agent],
        last_step: int,
        interventions: Sequence[Intervention],
        evaluation: Evaluation,
        name: str,
    ) -> None:
        self._envs = envs
        self._interventions = interventions
        self._evaluation = evaluation
        self._name = name
        self._played: dict[_Cell, xr.Dataset] = {}
        random = RandomPolicy(load_agent(last_step).masked)

        def load(step: int | None) -> Policy:
            return random if step is None else load_agent(step).acting(evaluation.act)

        # One function for each policy, so that all of its conditions share their batches.
        self._loader = functools.cache(lambda step: functools.partial(load, step))

    def play(self, cells: Sequence[_Cell], count: int, recorded: int = 0, span: int = 0) -> None:
        """Bring each cell up to so many episodes. The choices in the first `recorded` unaltered ones are kept."""
        parts: list[tuple[_Cell, Condition]] = []
        for cell in dict.fromkeys(cells):
            first = self._played[cell].sizes["episode"] if cell in self._played else 0
            episodes, load = self._episodes(cell, range(first, count)), self._loader(cell.step)
            kept = recorded if cell.ablation is None else 0
            parts.append((cell, Condition(load, episodes[:kept], functools.partial(ChoiceRecorder, steps=span))))
            parts.append((cell, Condition(load, episodes[kept:])))
        parts = [(cell, condition) for cell, condition in parts if condition.episodes]
        results = rollout(self._envs, [part[1] for part in parts], f"ablating objects for {self._name}")
        for (cell, _), found in zip(parts, results, strict=True):
            self._played[cell] = xr.concat([self._played[cell], found], "episode") if cell in self._played else found

    def replay(self, steps: Sequence[int], count: int) -> np.ndarray:
        """Return (ablation, step, replay, 2): the `changes` in the first unaltered episodes, with the same draws."""
        cells = [_Cell(step, ablation) for ablation in (None, *range(len(self._interventions))) for step in steps]
        originals = {step: self._played[_Cell(step)]["recording"].values[:count] for step in steps}
        conditions = []
        for cell in cells:
            scripts = [list(original["choices"]) for original in originals[cell.step]]  # type: ignore[index]
            episodes = self._episodes(cell, range(1 if cell.ablation is None else len(scripts)))
            replays = [
                one._replace(actions=script, max_steps=len(script))
                for one, script in zip(episodes, scripts, strict=False)
            ]
            record = functools.partial(ChoiceRecorder, steps=max(map(len, scripts)))
            conditions.append(Condition(self._loader(cell.step), replays, record))
        results = rollout(self._envs, conditions, f"comparing the actions of {self._name}")
        found = [
            [
                changes(original, replayed, self._envs.action_space)
                for original, replayed in zip(originals[cell.step], result["recording"].values, strict=False)  # type: ignore[index]
            ]
            for cell, result in zip(cells, results, strict=True)
        ]
        ablated = np.array(found[len(steps) :]).reshape(len(self._interventions), len(steps), -1, 2)
        # An unaltered replay has to change nothing. Otherwise the replays were of other states.
        ablated[:, [control[0][0] > 0 for control in found[: len(steps)]]] = np.nan
        return ablated

    def returns(self, steps: Sequence[int]) -> xr.Dataset:
        """Return all that was played. An episode that a cell has not played has a score of NaN."""
        count = max(found.sizes["episode"] for found in self._played.values())

        def row(cell: _Cell, variable: str = "score") -> np.ndarray:
            values = np.full(count, np.nan if variable == "score" else False)
            if cell in self._played:
                values[: self._played[cell].sizes["episode"]] = self._played[cell][variable]
            return values

        grid = [[_Cell(step, ablation) for step in steps] for ablation in range(len(self._interventions))]
        dims = ("condition", "step", "episode")
        variables = {
            "score": (dims, [[row(cell) for cell in line] for line in grid]),
            "cut_off": (dims, [[row(cell, "cut_off") for cell in line] for line in grid]),
            "unaltered": (dims[1:], [row(_Cell(step)) for step in steps]),
            "unaltered_cut_off": (dims[1:], [row(_Cell(step), "cut_off") for step in steps]),
            "random": ("episode", row(_Cell(None))),
            "untrained": ("episode", row(_Cell(0))),
        }
        return xr.Dataset(variables, {"step": list(steps)})

    def _episodes(self, cell: _Cell, numbers: range) -> list[Episode]:
        intervention = UNALTERED if cell.ablation is None else self._interventions[cell.ablation]
        return seeded_episodes(self._evaluation.seed, numbers, self._evaluation.max_steps, intervention)


def play_ablations(
    load_agent: Callable[[int], Agent],
    steps: Sequence[int],
    environment: Environment,
    ablations: Sequence[Ablation],
    data: Callable[[], LabeledDataset],
    evaluation: Evaluation,
    settings: Reliance,
    span: int = 1000,
    name: str = "the agent",
) -> xr.Dataset:
    """Play each ablation, and double the episodes of those whose verdict is still unclear.

    Args:
        load_agent: Returns the checkpoint of a step.
        steps: All of the run's. Step 0 is a baseline, if it is among them.
        environment: Where it plays.
        ablations: What is taken away in turn.
        data: Returns the samples from which the means of a vector's features come.
        evaluation: The first round's episodes, and how many checkpoints are tested.
        settings: The budget and the thresholds.
        span: The steps of an episode at which actions are compared.
        name: The agent's, for the progress bar.

    Returns:
        Returns along `episode`, which has one seed throughout, and the changes in actions along `replay`.
    """
    tested = evenly_spaced(list(steps), evaluation.checkpoints)
    interventions = [intervention_for(ablation, environment, settings.colour, data) for ablation in ablations]
    baselines = [_Cell(None), _Cell(0)] if 0 in steps else [_Cell(None)]
    first, *later = counts = rounds(settings, evaluation.episodes)
    names = {key: ("condition", [getattr(one, key) for one in ablations]) for key in ("object", "intervention")}
    with EnvPool(environment) as envs:
        experiment = _Experiment(envs, load_agent, tested[-1], interventions, evaluation, name)
        cells = [_Cell(step, ablation) for step in tested for ablation in (None, *range(len(ablations)))]
        experiment.play([*cells, *baselines], first, settings.replays, span)
        changed = experiment.replay(tested, settings.replays)
        dims = ("condition", "step", "replay")
        replays = {"input_change": (dims, changed[..., 0]), "action_change": (dims, changed[..., 1])}

        def so_far() -> xr.Dataset:
            return experiment.returns(tested).assign(replays).assign_coords(names).assign_attrs(rounds=len(counts))

        for count in later:
            unclear = [_Cell(*cell) for cell in unsettled(so_far(), settings)]
            if not unclear:
                break
            experiment.play([*unclear, *(_Cell(cell.step) for cell in unclear), *baselines], count)
        return so_far()


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Do the workflow's job."""
    return play_ablations(
        subject.agent,
        subject.steps,
        subject.environment,
        [Ablation(**condition) for condition in options["conditions"]],
        functools.cache(subject.dataset),
        Evaluation(**options["evaluation"]),
        Reliance(**options["stopping"], colour=options["colour"], replays=options["replays"]),
        options["span"],
        subject.name,
    )
