"""Labeled datasets from play (Appendix C)."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np

from hprofile import environments
from hprofile.arrays import as_bytes
from hprofile.config.arguments import EnvLike, Objects, as_environment
from hprofile.config.base import validate
from hprofile.config.custom import CustomEnvironment, ReadyDataset
from hprofile.config.environments import Environment
from hprofile.config.sampling import DatasetSettings, Sampling
from hprofile.datasets import LabeledDataset
from hprofile.environments.custom import ready
from hprofile.environments.labels import MISSING
from hprofile.errors import HProfileError
from hprofile.parallel import single_threaded
from hprofile.policies.agent import Agent
from hprofile.policies.loading import AgentLike, load_agent
from hprofile.policies.runs import agent_at, environment_of
from hprofile.progress import progress
from hprofile.rollout.episode import Episode, RunningEpisode
from hprofile.rollout.loop import play_one
from hprofile.rollout.samples import Sample, SampleRecorder, WindowRecorder, dataset_of
from hprofile.storage.store import Run

SOURCE_SAMPLES = 3  # the least that is asked of each source
GAP = 8  # the mean number of steps between two looks at the screen
GIVE_UP_AFTER_STEPS = 2000  # on an object that has never shown, unless `max_steps` was raised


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
    environment: EnvLike,
    agents: AgentLike | Sequence[AgentLike],
    samples: int = 50,
    seed: int = 0,
    max_steps: int = 20_000,
    span: int = 1000,
    window: int = 8,
    burn_in: int = 24,
    *,
    objects: Objects | None = None,
    **env_options: object,
) -> LabeledDataset:
    """Let agents play, and keep labeled observations in which every object is present and no two overlap.

    Args:
        environment: A Gymnasium id, a function that makes the environment, or an entry as in a config.
        agents: One or several agents, or anything that `load_agent` takes. They contribute equally.
        samples: The dataset's size.
        seed: The seed of the episodes, the actions and the choice of samples.
        max_steps: How long one agent may play without finding a sample.
        span: The samples come from all over this many steps at the start of each agent's first episode.
        window: For agents with memory, the number of consecutive observations in a sample.
        burn_in: The steps before those, from which an agent with memory works out its state at the window's start.
        objects: The objects of an environment that has none built in: each one's features, colours or region by its
            name, or "auto", or "channels".
        **env_options: Further keys of the environment, such as `frame_stack`, `wrappers` or Pong's `background`.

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
    lengths = {"max_steps": max_steps, "span": span, "window": window, "burn_in": burn_in}
    sampling = validate(Sampling, {"samples": samples, "seed": seed, **lengths}, "arguments")
    settings = as_environment(environment, objects, **env_options).for_seed(0)
    listed = agents if isinstance(agents, Sequence) and not isinstance(agents, str) else [agents]
    if not listed:
        raise HProfileError("collect needs at least one agent to play. An untrained one will do.")
    return collect_from([Source(f"agent {i}", settings, load_agent(one)) for i, one in enumerate(listed)], sampling)


def collect_from(
    sources: Sequence[Source], sampling: Sampling, look: Environment | None = None, windows: bool = False
) -> LabeledDataset:
    """Take equally from each source, then keep `samples` at random: 3 from each of 20, and 50 kept, in the paper.

    A source that finds none in `max_steps` (an agent that never shoots, say) leaves its part to the others.
    Each plays its own environment, and its samples are drawn as in `look`, if that is given. They are windows of
    steps if that is asked for, or if any source has a memory.
    """
    samples, seed = sampling.samples, sampling.seed
    windows = windows or any(source.agent.initial_state is not None for source in sources)
    masked = all(source.agent.masked for source in sources)
    seen: set[bytes] = set()
    players: list[_Player] = []
    found: list[tuple[Sample, str]] = []
    wanted = len(sources) * max(SOURCE_SAMPLES, math.ceil(samples / len(sources)))
    with ExitStack() as opened, single_threaded():
        for source in progress(sources, description="playing for the dataset", unit="agents"):
            player = _Player(source, (seed, len(players)), seen, sampling, look or source.environment, windows, masked)
            players.append(opened.enter_context(closing(player)))
        bar = opened.enter_context(progress(description="collecting", unit="samples", total=wanted))
        active = list(players)
        while active and len(found) < wanted:
            for player in list(active):
                if sample := player.next_sample():
                    found.append((sample, player.source.name))
                    bar.update()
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
        "staging": players[0].env.staging,
        **players[0].recorder.settings,
    }
    environment = sources[0].environment
    data = dataset_of(environment, players[0].env.action_space, chosen, settings)
    if not data.areas[:, 1:].any():
        cure = _UNDER_WRAPPERS * _may_be_wrapped(environment)
        raise CollectionError(f"no sample of {environment.title} shows any object. Check the `objects`.{cure}")
    return data


def one_sample(environment: Environment) -> LabeledDataset:
    """Return a dataset of one observation, which shows the form of all that the environment gives."""
    if isinstance(environment, ReadyDataset):
        return ready.sample(environment, 1, 0)
    with closing(environments.make(environment)) as env:
        observation, _ = env.reset(seed=0)
        return dataset_of(environment, env.action_space, [Sample(observation, env.labels(), {})], {})


class _Player:
    """A source's endless play, from which samples are taken as they are asked for."""

    def __init__(
        self,
        source: Source,
        seed: tuple[int, int],
        seen: set[bytes],
        sampling: Sampling,
        look: Environment,
        windows: bool,
        masked: bool,
    ) -> None:
        self.source = source
        self.env = environments.make(source.environment, staged=True)
        self.looks = 0
        self.faults = Counter[str]()
        self._seen = seen  # the hashes of all sources' samples
        self._max_steps = sampling.max_steps
        self._rng = np.random.default_rng([*seed, 1])
        self._steps_without_sample = 0
        self._usable_looks = 0
        self._observation_hashes: set[bytes] = set()  # of the first two that differ
        self._candidates: list[Sample] = []

        episode = Episode(seed, max_steps=None)
        self._steps = play_one(source.agent, self.env, episode)
        shown = next(self._steps)
        # In another look, a twin is given the same seed and the same actions.
        self._twin: RunningEpisode | None = None
        if (redrawn := source.environment.in_look_of(look)) != source.environment:
            shown = self._twin = RunningEpisode(environments.make(redrawn, staged=True), episode)
        self.recorder = WindowRecorder(shown, masked, sampling) if windows else SampleRecorder(shown, masked)
        self.recorder.observe()

        # The first few samples of an episode would show no agent's later play, such as Breakout's tunnel.
        for _ in range(min(sampling.span, sampling.max_steps)):
            if self.env.raw.finished:
                break
            self._step()
        self._candidates = [self._candidates[i] for i in self._rng.permutation(len(self._candidates))]

    def next_sample(self) -> Sample | None:
        """Return a new sample from anywhere in the span, or else the next that play brings."""
        while True:
            while self._candidates:
                sample = self._candidates.pop()
                if (digest := _hash_of(sample)) not in self._seen:
                    self._seen.add(digest)
                    self._steps_without_sample = 0
                    return sample
                self.faults["it was a repeat"] += 1
            if self._steps_without_sample >= self._max_steps or self.hopeless():
                return None
            self._step()

    def hopeless(self) -> str:
        """Say why more play would be in vain, once there has been enough of it to tell."""
        if self._max_steps > Sampling().max_steps:
            return ""
        if self._usable_looks * GAP >= GIVE_UP_AFTER_STEPS / 2 and len(self._observation_hashes) == 1:
            return "the observation never changes"
        has_played_enough = self.looks * GAP >= GIVE_UP_AFTER_STEPS and len(self.env.raw.finished) >= 3
        if isinstance(self.source.environment, CustomEnvironment) and has_played_enough:
            for fault, count in self.faults.items():
                if count == self.looks and fault.endswith(MISSING):
                    return f"{fault.removesuffix(MISSING)} never shows"
        return ""

    def close(self) -> None:
        """Close its environments."""
        self.env.close()
        if self._twin:
            self._twin.env.close()

    def _step(self) -> None:
        """Play a step, and look at random ones. The next valid stack would favour the start of each valid spell."""
        run = next(self._steps)
        if self._twin:
            self._twin.step(run.choice)
        self.recorder.observe()
        self._steps_without_sample += 1
        if self._rng.random() >= 1 / GAP:
            return
        self.looks += 1
        if faults := self.recorder.faults():
            self.faults.update(faults)
            return
        self._usable_looks += 1
        self._candidates.append(self.recorder.sample())
        if len(self._observation_hashes) < 2:
            self._observation_hashes.add(hashlib.sha256(as_bytes(self.env.observation)).digest())


def _hash_of(sample: Sample) -> bytes:
    return hashlib.sha256(as_bytes(sample.observation)).digest()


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
