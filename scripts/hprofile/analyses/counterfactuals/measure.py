"""Control and treatments from the same moments of an agent's play (Atrey et al. 2020, sections 4 and 5)."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr

from hprofile.analyses.counterfactuals.readings import Reader
from hprofile.analyses.counterfactuals.settings import CONTROL, Protocol
from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.config.base import validate
from hprofile.config.interventions import INTERVENTIONS, REGIONS, Intervention
from hprofile.environments.atari.branching import Edit, Game, Moment
from hprofile.environments.atari.interventions import Trial
from hprofile.environments.atari.stacks import FrameFunction, Stack
from hprofile.environments.frames import DEPTH, sb3_frame
from hprofile.policies.agent import Agent
from hprofile.progress import progress
from hprofile.user_code import resolve

T = TypeVar("T")
BATCH = 48  # stacks that are read together
_DRAWING, _ACTING, _INTERVENING = range(1, 4)  # separate random streams

_TRIAL = {"episode": int, "pair": int, "step": int, "instance": str, "intervention": str, "dose": float}
_SIGHTING = {"episode": int, "step": int, "instance": str, "distance": float}


class Pair(NamedTuple):
    """A moment and an instance in it, which one control and all its treatments share."""

    episode: int
    step: int
    instance: str
    moment: Moment


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    items = iter(items)
    return iter(lambda: list(itertools.islice(items, BATCH)), [])


def _columns(rows: list[dict[str, Any]], types: dict[str, type], dimension: str, prefix: str = "") -> dict[str, Any]:
    return {prefix + key: (dimension, np.array([row[key] for row in rows], kind)) for key, kind in types.items()}


class Counterfactuals:
    """One protocol, carried out on one agent."""

    def __init__(self, agent: Agent, game: str, protocol: Protocol, frame: FrameFunction = sb3_frame) -> None:
        find = REGIONS.load(protocol.region.type)
        self.agent, self.protocol = agent.frozen(), protocol
        self.game = Game(game, lambda shot: find(shot, protocol.region), frame)
        self.reader = Reader(agent, protocol.saliency)
        self.times = [*range(0, protocol.steps, protocol.every), protocol.steps]

    def run(self, task: str = "counterfactuals") -> xr.Dataset:
        """Play the episodes and their trials. `task` names the work in lines of progress."""
        trials: list[dict[str, Any]] = []
        sightings: list[dict[str, Any]] = []
        example, numbers = None, itertools.count()
        for episode in progress(range(self.protocol.episodes), description=task, unit="episodes"):
            pairs: list[Pair] = []
            for batch in _batches(self._unaltered(episode, pairs)):
                sightings += self._sightings(episode, batch)
            for pair in pairs:
                number = next(numbers)
                trials += [row | {"pair": number} for row in self._trials(pair)]
                example = self._example(pair) if example is None else example
        found = self._dataset(trials, sightings)
        return found if example is None else found.merge(example)

    def _act(self, rng: np.random.Generator) -> None:
        agent, state = self.agent.given_actions(self.game.action_space), self.agent.initial_state
        distribution, _ = agent.distribution(self.game.stack.observation[None], None if state is None else state[None])
        self.game.step(distribution.sample([rng])[0])

    def _unaltered(self, episode: int, pairs: list[Pair]) -> Iterator[tuple[int, Stack]]:
        """Play an episode, and yield the stacks to observe. `pairs` receives a uniform draw from those that suit."""
        game, protocol = self.game, self.protocol
        rng = np.random.default_rng([protocol.seed, episode])  # the evaluation's game of this number
        drawing = np.random.default_rng([protocol.seed, episode, 0, _DRAWING])
        game.start(int(rng.integers(2**31)))
        drawn: list[tuple[float, Pair]] = []
        if protocol.moments == "start":
            drawn = [(0, Pair(episode, 0, name, game.save())) for name in game.stack.instances]
        for step in range(protocol.max_steps if protocol.observe or protocol.moments != "start" else 0):
            if game.over:
                break
            if protocol.observe and step % protocol.every == 0:
                yield step, game.stack
            if protocol.moments != "start" and len(game.stack.views) == DEPTH:
                for name in game.stack.instances:
                    ticket = drawing.random()  # the lowest are kept
                    if len(drawn) < protocol.moments or ticket < drawn[-1][0]:
                        pair = Pair(episode, step, name, game.save())
                        if {edit for edit, *_ in self._edits(pair)} == protocol.interventions.keys():
                            drawn = sorted([*drawn, (ticket, pair)], key=lambda entry: entry[0])[: protocol.moments]
            self._act(rng)
        pairs += sorted((pair for _, pair in drawn), key=lambda pair: pair[:3])

    def _edits(self, pair: Pair) -> Iterator[tuple[str, Intervention, Any, Edit]]:
        """Yield every intervention at each of its doses that can be made at this moment."""
        for name, settings in self.protocol.interventions.items():
            for dose in settings.doses or [None]:  # type: ignore[list-item]
                trial = Trial(pair.moment.stack, pair.instance, dose, self._stream(pair, _INTERVENING))
                if edit := INTERVENTIONS.load(settings.type)(settings, trial):
                    yield name, settings, dose, edit

    def _stream(self, pair: Pair, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.protocol.seed, pair.episode, pair.step, purpose])

    def branches(self, pair: Pair) -> Iterator[tuple[str, float]]:
        """Put the game in the control and then in each treatment, and yield its name and dose."""
        self.game.branch(pair.moment)
        yield CONTROL, np.nan
        for name, settings, dose, edit in self._edits(pair):
            self.game.branch(pair.moment, edit, settings.lasting)
            if self.protocol.steps or pair.instance in self.game.stack.instances:
                yield name, np.nan if dose is None else dose

    def _trials(self, pair: Pair) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        for batch in _batches(self._play(pair, rows)):
            found = self.reader.read([stack for *_, stack in batch], [[pair.instance]] * len(batch))
            for (row, time, stack), saliency in zip(batch, found, strict=True):
                row["saliency"][time], row["distance"][time] = saliency, stack.region(pair.instance).distance
        return rows

    def _play(self, pair: Pair, rows: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], int, Stack]]:
        """Add a row for each branch, and yield its stacks to be read. The agent has the same random draws in all."""
        game, count = self.game, len(self.times)
        for intervention, dose in self.branches(pair):
            row: dict[str, Any] = pair._asdict() | {"moment": None, "intervention": intervention, "dose": dose}
            row |= {"reward": np.zeros(count), "over": np.zeros(count, bool), "distance": np.full(count, np.nan)}
            row["saliency"] = np.full((count, len(self.protocol.saliency)), np.nan)
            rows.append(row)
            rng = self._stream(pair, _ACTING)
            for time, steps in enumerate(np.diff(self.times, prepend=0)):
                for _ in range(steps):
                    if not game.over:
                        self._act(rng)
                row["reward"][time], row["over"][time] = game.reward, game.over
                if not game.over and pair.instance in game.stack.instances:
                    yield row, time, game.stack

    def _sightings(self, episode: int, batch: list[tuple[int, Stack]]) -> list[dict[str, Any]]:
        seen = [(step, stack, name) for step, stack in batch for name in stack.instances]
        found = self.reader.read([stack for _, stack in batch], [stack.instances for _, stack in batch])
        return [
            {"episode": episode, "step": step, "instance": name, "distance": stack.region(name).distance, "saliency": s}
            for (step, stack, name), s in zip(seen, found, strict=True)
        ]

    def _example(self, pair: Pair) -> xr.Dataset:
        """Give the pictures and whole maps of one pair's trials."""
        stacks = {trial: self.game.stack for trial, _ in enumerate(self.branches(pair))}
        shown = {trial: stack for trial, stack in stacks.items() if pair.instance in stack.instances}
        pictures = [np.max([shot.picture for shot in stack.views[-1].shots], axis=0) for stack in shown.values()]
        variables = {
            "picture": (("example", "screen_y", "screen_x", "channel"), pictures),
            "box": (("example", "side"), [stack.region(pair.instance).box for stack in shown.values()]),
            "map": (("example", "method", "y", "x"), self.reader.pictures(list(shown.values()), pair.instance)),
        }
        return xr.Dataset(variables, {"example": list(shown), "side": ["x", "y", "width", "height"]})

    def _dataset(self, trials: list[dict[str, Any]], sightings: list[dict[str, Any]]) -> xr.Dataset:
        methods, times = list(self.protocol.saliency), len(self.times)
        variables: dict[str, Any] = {
            key: (("trial", "time"), np.array([row[key] for row in trials], kind).reshape(-1, times))
            for key, kind in {"reward": float, "over": bool, "distance": float}.items()
        }
        saliency, sighted = ([row["saliency"] for row in rows] for rows in (trials, sightings))
        variables["saliency"] = ("trial", "time", "method"), np.reshape(saliency, (-1, times, len(methods)))
        variables["observed_saliency"] = ("sighting", "method"), np.reshape(sighted, (-1, len(methods)))
        variables |= _columns(sightings, _SIGHTING, "sighting", "observed_")
        return xr.Dataset(variables, {"time": self.times, "method": methods, **_columns(trials, _TRIAL, "trial")})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Play the trials of one hypothesis with the subject's last checkpoint."""
    protocol, environment = validate(Protocol, options["protocol"]), subject.environment
    frame = resolve(getattr(environment, "frame", None) or sb3_frame)
    return Counterfactuals(subject.agent(), environment.game, protocol, frame).run(f"intervening on {subject.name}")
