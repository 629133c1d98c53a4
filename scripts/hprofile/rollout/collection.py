"""Labeled datasets from play (Appendix C)."""

import hashlib
import itertools
import math
import os
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hprofile import environments
from hprofile.arrays import as_bytes
from hprofile.config.base import validate
from hprofile.config.custom import CustomEnvironment, ReadyDataset
from hprofile.config.environments import Environment
from hprofile.config.sampling import Collection, DatasetSettings, Sampling
from hprofile.datasets import LabeledDataset
from hprofile.environments.custom import ready
from hprofile.environments.labeled import MISSING, LabeledEnv
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent
from hprofile.policies.loading import load_agent
from hprofile.policies.runs import agent_at, environment_of
from hprofile.rollout.games import SeededGame, advance, ready_for
from hprofile.rollout.samples import Recorder, Sample, WindowRecorder, dataset_of
from hprofile.storage.store import Run

SOURCE_SAMPLES = 3  # the least that is asked of each source
GAP = 8  # the mean number of steps between two looks at the screen
FAIR_CHANCE = 2000  # steps, after which an object that has never shown is given up, unless `max_steps` was raised


_CHECK_OBJECTS = (
    " Check the `objects`, whose exact colours `hprofile objects` shows. If one is often absent, set `strict: false`"
    " (--no-strict)."
)
_UNDER_WRAPPERS = " If the objects describe the picture before the factory's wrappers, set `on_screen: true`."


class CollectionError(HProfileError):
    """The error that play gave too few samples."""


class Source(NamedTuple):
    """An agent whose play gives samples, and the environment that it plays."""

    name: str
    environment: Environment
    agent: Agent


def collect(
    environment: Any,
    agents: Any,
    samples: int = 50,
    seed: int = 0,
    max_steps: int = 20_000,
    span: int = 1000,
    window: int = 8,
    burn_in: int = 24,
    **options: Any,
) -> LabeledDataset:
    """Let agents play, and keep labeled observations in which every object is present and no two overlap.

    Args:
        environment: A Gymnasium id, a function that makes the environment, or an entry as in a config.
        agents: One or several agents, or anything that `load_agent` takes. They contribute equally.
        samples: The dataset's size.
        seed: The seed of the games, the actions and the choice of samples.
        max_steps: How long one agent may play without finding a sample.
        span: The samples come from all over this many steps at the start of each agent's first game.
        window: For agents with memory, the number of consecutive observations in a sample.
        burn_in: The steps before those, from which an agent with memory works out its state at the window's start.
        **options: The environment's keys, such as Pong's `background`, or the `objects` and `frame_stack` of your own.

    Returns:
        A `LabeledDataset` of `samples` different observations, as the agents saw them.

    Raises:
        HProfileError: If an agent cannot play the environment, or play gives too few samples. The message then says
            which object was missing or overlapped, and how often.

    Example:
        >>> from torch import nn
        >>> import hprofile
        >>> agent = hprofile.Agent(nn.Identity(), nn.Linear(4, 2))
        >>> hprofile.collect("CartPole-v1", agent, samples=20, objects={"cart": [0, 1], "pole": [2, 3]})
        LabeledDataset((20, 4), objects=['cart', 'pole'])
    """
    arguments = {"samples": samples, "seed": seed, "max_steps": max_steps, "span": span}
    arguments |= {"window": window, "burn_in": burn_in}
    settings = validate(Collection, {"environment": entry_of(environment, options), **arguments}, "arguments")
    agents = agents if isinstance(agents, list | tuple) else [agents]
    if not agents:
        raise HProfileError("collect needs at least one agent to play. An untrained one will do.")
    sources = [
        Source(f"agent {i}", settings.environment.for_seed(0), load_agent(agent)) for i, agent in enumerate(agents)
    ]
    return collect_from(sources, settings)


def entry_of(environment: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the `environment` and the keywords of a library call into an entry as under a config's `environments`."""
    if isinstance(environment, gym.Env):
        raise HProfileError("each game needs an environment of its own. Give a function that makes one, or its id.")
    environment = os.fspath(environment) if isinstance(environment, os.PathLike) else environment
    key = "factory" if callable(environment) else "id"
    return (dict(environment) if isinstance(environment, Mapping) else {key: environment}) | dict(options)


def collect_from(
    sources: Sequence[Source], sampling: Sampling, look: Environment | None = None, windows: bool = False
) -> LabeledDataset:
    """Take equally from each source, then keep `samples` at random: 3 from each of 20, and 50 kept, in the paper.

    A source that finds none in `max_steps` (an agent that never shoots, say) leaves its part to the others.
    Each plays its own environment, and its samples are drawn as in `look`, if that is given. They are windows of
    steps if that is asked for, or if any source has a memory.
    """
    samples, seed, seen = sampling.samples, sampling.seed, set[bytes]()
    players = list[_Player]()
    windows = windows or any(source.agent.memory is not None for source in sources)
    masks = all(source.agent.masked for source in sources)
    for source in sources:
        players.append(
            _Player(source, (seed, len(players)), seen, sampling, look or source.environment, windows, masks)
        )
    wanted = len(players) * max(SOURCE_SAMPLES, math.ceil(samples / len(players)))
    found = list[tuple[Sample, str]]()
    active = list(players)
    while active and len(found) < wanted:
        for player in list(active):
            if sample := player.next_sample():
                found.append((sample, player.source.name))
            else:
                active.remove(player)
    if len(found) < samples:
        raise CollectionError(_failure(players, len(found), samples, sampling.max_steps))
    kept = np.random.default_rng(seed).permutation(len(found))[:samples]
    chosen, names = zip(*(found[index] for index in kept), strict=True)
    settings = {
        "environments": [environment.plain() for environment in dict.fromkeys(s.environment for s in sources)],
        "seed": seed,
        "span": sampling.span,
        "max_steps": sampling.max_steps,
        "sources": list(names),
        "exhausted_sources": [player.source.name for player in players if player not in active],
        "staging": players[0].game.env.staging,
        **players[0].recorder.settings,
    }
    environment = sources[0].environment
    data = dataset_of(environment, players[0].game.env.action_space, chosen, settings)
    if not data.areas[:, 1:].any():
        cure = _UNDER_WRAPPERS * _may_be_wrapped(environment)
        raise CollectionError(f"no sample of {environment.title} shows any object. Check the `objects`.{cure}")
    return data


def one_sample(environment: Environment) -> LabeledDataset:
    """Give a dataset of one observation, which shows the form of all that the environment gives."""
    if isinstance(environment, ReadyDataset):
        return ready.sample(environment, 1, 0)
    with closing(environments.make(environment)) as env:
        observation, _ = env.reset(seed=0)
        return dataset_of(environment, env.action_space, [Sample(observation, env.labels(), {})], {})


class _GameWithTwin(SeededGame):
    """A game, and perhaps a twin in another look, which is given the same seed and the same actions."""

    def __init__(self, env: LabeledEnv, twin: LabeledEnv | None) -> None:
        super().__init__(env)
        self.twin = SeededGame(twin) if twin else None

    def start(self, *seed: int) -> None:
        super().start(*seed)
        if self.twin:
            self.twin.start(*seed)

    def step(self, action: Any) -> None:
        super().step(action)
        if self.twin:
            self.twin.step(action)


class _Player:
    def __init__(
        self,
        source: Source,
        seed: tuple[int, int],
        seen: set[bytes],
        sampling: Sampling,
        look: Environment,
        windows: bool,
        masks: bool,
    ) -> None:
        self.source, self.seen, self.max_steps = source, seen, sampling.max_steps
        env = environments.make(source.environment, staged=True)
        redrawn = source.environment.in_look_of(look)
        twin = None if redrawn == source.environment else environments.make(redrawn, staged=True)
        self.game = _GameWithTwin(env, twin)
        self.game.start(*seed)
        self.agent, shown = ready_for(source.agent, self.game), self.game.twin or self.game
        self.recorder = WindowRecorder(shown, masks, sampling) if windows else Recorder(shown, masks)
        self.rng = np.random.default_rng([*seed, 1])
        self.looks, self.dry_steps, self.faults = 0, 0, Counter[str]()
        self._sights: set[int] = set()  # checksums of the first few different observations
        self._usable_looks = 0
        self._is_patient = sampling.max_steps > Sampling().max_steps
        # The first few samples of each game would show no agent's later play, such as Breakout's tunnel.
        self.candidates: list[Sample] = []
        for _ in range(min(sampling.span, self.max_steps)):
            if self.game.env.record.finished:
                break
            self._step()
        self.candidates = [self.candidates[i] for i in self.rng.permutation(len(self.candidates))]

    def next_sample(self) -> Sample | None:
        """Give a new sample from anywhere in the span, or else the next that play brings."""
        while True:
            while self.candidates:
                sample = self.candidates.pop()
                fingerprint = hashlib.sha256(as_bytes(sample.observation)).digest()
                if fingerprint not in self.seen:
                    self.seen.add(fingerprint)
                    self.dry_steps = 0
                    return sample
                self.faults["it was a repeat"] += 1
            if self.dry_steps >= self.max_steps or self.hopeless():
                return None
            self._step()

    def hopeless(self) -> str:
        """Say why more play would be in vain, in a user's environment that has had a fair chance to give a sample."""
        has_had_its_chance = self.looks * GAP >= FAIR_CHANCE and len(self.game.env.record.finished) >= 3
        if self._is_patient:
            return ""
        if self._usable_looks * GAP >= FAIR_CHANCE / 2 and len(self._sights) == 1:
            return "the observation never changes"
        if isinstance(self.source.environment, CustomEnvironment) and has_had_its_chance:
            for fault, count in self.faults.items():
                if count == self.looks and fault.endswith(MISSING):
                    return f"{fault.removesuffix(MISSING)} never shows"
        return ""

    def _step(self) -> None:
        """Play a step, and look at random moments. The next valid stack would favour the start of each valid spell."""
        advance(self.agent, [self.game])
        self.recorder.note()
        self.dry_steps += 1
        if self.rng.random() < 1 / GAP:
            self.looks += 1
            if problems := self.recorder.faults():
                self.faults.update(problems)
            else:
                self._usable_looks += 1
                if len(self._sights) < 2:
                    self._sights.add(zlib.crc32(as_bytes(self.game.observation)))
                self.candidates.append(self.recorder.sample())


def _may_be_wrapped(environment: Environment) -> bool:
    is_custom = isinstance(environment, CustomEnvironment) and environment.factory and not environment.found.carried
    return bool(is_custom) and environment.has_images


def _failure(players: Sequence[_Player], found: int, samples: int, max_steps: int) -> str:
    looks, counts = sum(player.looks for player in players), sum((player.faults for player in players), Counter[str]())
    reasons = "".join(f" {reason} in {count:,} ({count / looks:.0%});" for reason, count in counts.most_common(5))
    environment = players[0].source.environment
    cure = _CHECK_OBJECTS if isinstance(environment, CustomEnvironment) else ""
    cure += _UNDER_WRAPPERS if _may_be_wrapped(environment) else ""
    if all(causes := [player.hopeless() for player in players]):
        return (
            f"found {found} of {samples} samples of {environment.title}, since {' and '.join(dict.fromkeys(causes))}."
            f"{cure} Of {looks:,} stacks examined:{reasons} if it only takes longer, raise max_steps."
        )
    return (
        f"found {found} of {samples} samples of {environment.title} before every agent had played"
        f" {max_steps:,} steps without one. Of {looks:,} stacks examined:{reasons or ' none was refused;'} raise"
        f" max_steps, ask for fewer samples, or add agents that play differently.{cure}"
    )


def source_at(name: str, run: Run, step: int) -> Source:
    """Load a run's checkpoint as a source."""
    return Source(f"{name} at step {step}", environment_of(run), agent_at(run, step))


def constant_dataset(runs: Mapping[str, Run], settings: DatasetSettings, environment: Environment) -> LabeledDataset:
    """Collect from the runs' first and last checkpoints (Appendix C), unless the environment is a dataset."""
    if isinstance(environment, ReadyDataset):
        return ready.sample(environment, settings.samples, settings.seed)
    stages = itertools.product(settings.agents, runs.items())
    chosen = dict.fromkeys((name, run.steps[-1 if stage == "trained" else 0]) for stage, (name, run) in stages)
    return collect_from([source_at(name, runs[name], step) for name, step in chosen], settings, environment)
