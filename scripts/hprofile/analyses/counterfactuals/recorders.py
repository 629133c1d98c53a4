"""Drawing steps from an episode, and playing the control and the treatments on from them."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hprofile.analyses.counterfactuals.readings import Reader, Sight
from hprofile.analyses.counterfactuals.settings import CONTROL, Protocol
from hprofile.config.interventions import INTERVENTIONS
from hprofile.environments.atari.branching import BranchingEnv, EditState, SavedState
from hprofile.environments.atari.interventions import EditContext
from hprofile.environments.frames import DEPTH
from hprofile.interventions import UNALTERED, Intervention
from hprofile.policies.agent import Agent
from hprofile.rollout.episode import Episode, Recorder, Recording, RunningEpisode, Start
from hprofile.rollout.loop import play_one

BATCH = 48  # stacks that are read together
_DRAWING, _ACTING, _INTERVENING = range(1, 4)  # separate random streams


class Experiment(NamedTuple):
    """One protocol, carried out on one agent."""

    agent: Agent
    protocol: Protocol

    def __repr__(self) -> str:
        return self.protocol.model_dump_json()  # the agent is named by the episodes' policy


class Pair(NamedTuple):
    """A step of an episode and an instance in it, which one control and all its treatments share."""

    step: int
    instance: str
    state: SavedState
    memory: np.ndarray | None


class Branch(NamedTuple):
    """The control or one treatment of a pair."""

    name: str
    dose: float
    episode: Episode


class PairFinder(Recorder):
    """Draw pairs uniformly from those steps of an unaltered episode at which every intervention can be made."""

    def __init__(self, run: RunningEpisode, experiment: Experiment) -> None:
        super().__init__(run)
        assert isinstance(run.env, BranchingEnv)
        self.env = run.env
        self.agent, self.protocol = experiment
        self.reader = Reader(self.agent, self.protocol.saliency)
        self._rng = np.random.default_rng([*run.episode.seed, 0, _DRAWING])
        self._drawn: list[tuple[float, Pair]] = []

    def observe(self) -> None:
        run, wanted = self.run, self.protocol.moments
        if wanted == "start":
            if not run.steps:
                self._drawn = [(0, Pair(0, name, self.env.save(), None)) for name in self.env.stack.instances]
            return
        if run.done or len(self.env.stack.views) < DEPTH:
            return
        for name in self.env.stack.instances:
            ticket = self._rng.random()  # the lowest are kept
            if len(self._drawn) < wanted or ticket < self._drawn[-1][0]:
                pair = Pair(run.steps, name, self.env.save(), run.memory)
                if {branch.name for branch in self.branches(pair)} >= self.protocol.interventions.keys():
                    self._drawn = sorted([*self._drawn, (ticket, pair)], key=lambda entry: entry[0])[:wanted]

    def pairs(self) -> list[Pair]:
        """List the pairs that were drawn, in their order in the episode."""
        return sorted((pair for _, pair in self._drawn), key=lambda pair: pair[:2])

    def branches(self, pair: Pair) -> Iterator[Branch]:
        """Yield the control, and each intervention at each of its doses that can be made. All have the same draws."""
        seed = (*self.run.episode.seed, pair.step)

        def episode(intervention: Intervention) -> Episode:
            return Episode((*seed, _ACTING), intervention, self.protocol.steps, start=Start(pair.state, pair.memory))

        yield Branch(CONTROL, np.nan, episode(UNALTERED))
        for name, settings in self.protocol.interventions.items():
            for dose in settings.doses or [None]:  # type: ignore[list-item]
                rng = np.random.default_rng([*seed, _INTERVENING])
                context = EditContext(pair.state.stack, pair.instance, dose, rng)
                if edit := INTERVENTIONS.load(settings.type)(settings, context):
                    yield Branch(name, np.nan if dose is None else dose, episode(EditState(edit, settings.lasting)))

    def trials(self, pair: Pair) -> Iterator[tuple[Branch, Iterator[RunningEpisode]]]:
        """Start each branch in turn. One that is read only at once, and has lost its instance, is left out."""
        for branch in self.branches(pair):
            steps = play_one(self.agent, self.env, branch.episode)
            first = next(steps)
            if self.protocol.steps or pair.instance in self.env.stack.instances:
                yield branch, itertools.chain([first], steps)


class TrialRecorder(PairFinder):
    """Read saliency along the unaltered episode, and then play the trials of its pairs."""

    def __init__(self, run: RunningEpisode, experiment: Experiment) -> None:
        super().__init__(run, experiment)
        self._unread: list[tuple[int, Sight]] = []
        self._sightings: list[dict[str, object]] = []

    def observe(self) -> None:
        super().observe()
        run, stack = self.run, self.env.stack
        if self.protocol.observe and not run.done and run.steps % self.protocol.every == 0:
            self._unread.append((run.steps, Sight(stack, stack.instances, run.memory)))
        if run.done or len(self._unread) == BATCH:
            seen = [(step, sight.stack, name) for step, sight in self._unread for name in sight.instances]
            readings = self.reader.read([sight for _, sight in self._unread])
            for (step, stack, name), saliency in zip(seen, readings, strict=True):
                distance = stack.region(name).distance
                self._sightings.append({"step": step, "instance": name, "distance": distance, "saliency": saliency})
            self._unread.clear()

    def result(self) -> Recording:
        rows = [
            self._play(pair, steps) | {"pair": number, "intervention": branch.name, "dose": branch.dose}
            for number, pair in enumerate(self.pairs())
            for branch, steps in self.trials(pair)
        ]
        return _columns(rows) | _columns(self._sightings, "observed_")

    def _play(self, pair: Pair, steps: Iterator[RunningEpisode]) -> dict[str, object]:
        """Play one trial. Once its episode is over it keeps its return, and has no saliency."""
        times = reading_times(self.protocol)
        reward, over = np.zeros(len(times)), np.zeros(len(times), bool)
        distance = np.full(len(times), np.nan)
        saliency = np.full((len(times), len(self.protocol.saliency)), np.nan)
        unread: dict[int, Sight] = {}
        for run in steps:
            time, stack = int(np.searchsorted(times, run.steps)), self.env.stack
            reward[time:] = self.env.raw.outcome().episode_return
            over[time:] = bool(self.env.raw.finished)
            if times[time] == run.steps and not over[time] and pair.instance in stack.instances:
                distance[time] = stack.region(pair.instance).distance
                unread[time] = Sight(stack, [pair.instance], run.memory)
            if run.done or len(unread) == BATCH:
                saliency[list(unread)] = self.reader.read(list(unread.values()))
                unread.clear()
        measured = {"reward": reward, "over": over, "distance": distance, "saliency": saliency}
        return {"step": pair.step, "instance": pair.instance, **measured}


class ExampleRecorder(PairFinder):
    """Keep the pictures and the whole maps of the first pair's trials."""

    def result(self) -> Recording:
        pair = self.pairs()[0]
        stacks = {trial: self.env.stack for trial, _ in enumerate(self.trials(pair))}
        shown = {trial: stack for trial, stack in stacks.items() if pair.instance in stack.instances}
        newest = [[shot.pixels for shot in stack.views[-1].shots] for stack in shown.values()]
        return {
            "example": np.array(list(shown)),
            "picture": np.max(newest, axis=1),
            "box": np.array([stack.region(pair.instance).box for stack in shown.values()]),
            "map": self.reader.pictures([Sight(stack, [pair.instance], pair.memory) for stack in shown.values()]),
        }


def reading_times(protocol: Protocol) -> list[int]:
    """List the steps of a trial at which it is read."""
    return [*range(0, protocol.steps, protocol.every), protocol.steps]


def _columns(rows: list[dict[str, object]], prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + key: np.array([row[key] for row in rows]) for key in (rows[0] if rows else ())}
