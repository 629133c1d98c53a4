"""Labeled datasets from rollouts. Each step that an agent plays has the same chance to be one of its samples.

The trajectory paper's rules (Appendix C) are the options `span`, `strict` and `unique`.
"""

import dataclasses
import functools
import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np
import xarray as xr

from hprofile import environments
from hprofile.arrays import as_bytes
from hprofile.config.arguments import EnvLike, Objects, as_environment
from hprofile.config.base import validate
from hprofile.config.custom import CustomEnvironment, ReadyDataset
from hprofile.config.environments import Environment
from hprofile.config.sampling import STEPS_WITH_IMAGES, DatasetSettings, Sampling
from hprofile.datasets import LabeledDataset
from hprofile.environments.custom import ready
from hprofile.environments.labels import MISSING
from hprofile.errors import HProfileError
from hprofile.parallel import using_cores
from hprofile.policies.agent import AnyAgent
from hprofile.policies.interface import Interface
from hprofile.policies.loading import AgentLike, load_agent
from hprofile.policies.runs import agent_at, environment_of
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import ALE_STEP_LIMIT, Episode
from hprofile.rollout.gaps import Search, advice_on_objects, too_few_samples, warn_of_gaps
from hprofile.rollout.looks import Look, Looking
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.resume import keeping_episodes
from hprofile.rollout.samples import Sample, dataset_of
from hprofile.storage.store import Run

SOURCE_SAMPLES = 3  # the least that is asked of each source
ENOUGH_EPISODES, LEAST_PART = 64, 0.25  # so many episodes need only fill this part of the budget
STRICT_GAP, GAP = 8, 16  # the most steps between two looks on average, so that a rare object is seen
STEPS_FOR_A_FIRST_EPISODE, MOST_FIRST_EPISODES = 2500, 4  # which are played before any episode's length is known
MOST_GROWTH = 8  # of the number of episodes from one round to the next, since the first may all have been short
RARE_PART = 0.1  # of a dataset, which is the most that is given up to rare objects
GIVE_UP_AFTER_STEPS = 2000  # on an object that has never shown, unless `max_steps` was raised


class CollectionError(HProfileError):
    """The error that play gave too few samples."""


class Source(NamedTuple):
    """An agent whose play gives samples, and the environment that it plays."""

    name: str
    environment: Environment
    agent: AnyAgent


def collect(
    environment: EnvLike,
    agents: AgentLike | Sequence[AgentLike],
    samples: int | None = None,
    seed: int = 0,
    max_steps: int = 20_000,
    span: int | None = None,
    window: int = 8,
    burn_in: int = 24,
    *,
    objects: Objects | None = None,
    budget: int | None = None,
    strict: bool | None = None,
    unique: bool = False,
    cores: int | None = None,
    **env_options: object,
) -> LabeledDataset:
    """Let agents play whole episodes, and keep labeled observations from random steps.

    An object that is too rare to be in any of them is given one sample, if it was seen at all. That overstates its h,
    so the dataset's `settings["added_for"]` names it. An object that was not seen is named in a warning.

    Args:
        environment: A Gymnasium id, a vector environment, a function that makes either kind, or a config's entry.
        agents: One or several agents, or anything that `load_agent` takes. They contribute equally.
        samples: The dataset's size. The default is from 50 for large pictures to 500 for short vectors.
        seed: The seed of the episodes, the actions and the choice of samples.
        max_steps: How long one agent may play without finding a sample that `strict` and `unique` allow.
        span: Draw only from so many steps at the start of an episode. Without a `budget`, each agent then plays one
            episode, and more only if that gives too few samples.
        window: For agents with memory, the number of consecutive observations in a sample.
        burn_in: The steps before those, from which an agent with memory works out its state at the window's start.
        objects: The objects of an environment that has none built in: each one's features, colours or region by its
            name, or "auto", or "channels".
        budget: The steps that the agents play in all. They finish each episode, and stop after a quarter of these
            steps once they have played 64. The default is 64,000, or 10,000 with images.
        strict: Whether a sample has to show every object in every frame, with no two meeting. By default it need not.
        unique: Whether no two samples may be equal.
        cores: How many cores to use. The default is all.
        **env_options: Further keys of the environment, such as `frame_stack`, `wrappers` or Pong's `background`.

    Returns:
        A `LabeledDataset` of observations as the agents saw them.

    Raises:
        HProfileError: If an agent cannot play the environment, if no object ever shows, or if `strict` or `unique`
            leave too few samples. The message then says which object was missing or overlapped, and how often.

    Example:
        >>> from torch import nn
        >>> import hprofile
        >>> agent = hprofile.Agent(nn.Identity(), nn.Linear(4, 2))
        >>> hprofile.collect("CartPole-v1", agent, samples=20, objects={"cart": [0, 1], "pole": [2, 3]})
        LabeledDataset((20, 4), objects=['cart', 'pole'])
    """
    values = {"samples": samples, "seed": seed, "budget": budget, "span": span, "unique": unique}
    values |= {"max_steps": max_steps, "window": window, "burn_in": burn_in}
    sampling = validate(Sampling, values if strict is None else values | {"strict": strict}, "arguments")
    settings = as_environment(environment, objects, **env_options).for_seed(0)
    if sampling.strict and isinstance(settings, CustomEnvironment):
        settings = settings.model_copy(update={"strict": True})
    players = agents if isinstance(agents, Sequence) and not isinstance(agents, str) else [agents]
    if not players:
        raise HProfileError("collect needs at least one agent to play. An untrained one will do.")
    sources = [Source(f"agent {index}", settings, load_agent(one)) for index, one in enumerate(players)]
    with using_cores(cores):
        data = collect_from(sources, sampling.for_environments([settings]))
    warn_of_gaps(data, settings)
    return data


def collect_from(
    sources: Sequence[Source], sampling: Sampling, look: Environment | None = None, windows: bool = False
) -> LabeledDataset:
    """Take equally from each source, then keep `samples` at random: 3 from each of 20, and 50 kept, in the paper.

    A source that finds none in `max_steps` (an agent that never shoots, say) leaves its part to the others.
    Each plays its own environment, and its samples are drawn as in `look`, if that is given. They are windows of
    steps if that is asked for, or if any source has a memory.
    """
    environment = sources[0].environment
    samples = sampling.size([environment])
    wanted = len(sources) * max(SOURCE_SAMPLES, math.ceil(samples / len(sources)))
    budget = sampling.steps(environment, len(sources))
    is_one_episode = bool(sampling.span and not sampling.budget)
    first_episodes = min(math.ceil(budget / STEPS_FOR_A_FIRST_EPISODE), MOST_FIRST_EPISODES)
    first_episodes = 1 if is_one_episode else math.ceil(first_episodes / len(sources))

    with ExitStack() as opened, keeping_episodes(None):  # samples are too large to be kept for a later attempt
        played = dict.fromkeys(source.environment for source in sources)
        pools = {one: opened.enter_context(_staged_pool(one, first_episodes)) for one in played}
        windows = windows or any(pools[source.environment].has_memory(source.agent) for source in sources)
        gap = _gap_between_looks(sampling, environment, wanted, budget, windows)
        looking = Looking(gap, sampling, windows, masked=all(source.agent.masked for source in sources))
        players = [
            _Player(source, index, pools[source.environment], looking, look, budget)
            for index, source in enumerate(sources)
        ]
        counts = dict.fromkeys(players, first_episodes)
        while counts:
            _play(counts)
            counts = {} if is_one_episode else _further_episodes(players, budget)
        found = _take_in_turn(players, wanted)
        interface, staging = pools[environment].interface, pools[environment].staging
    if len(found) < samples:
        searches = [Search(len(player.looks), player.faults, player.never_shown()) for player in players]
        raise CollectionError(too_few_samples(searches, len(found), environment, sampling))

    chosen = [found[index] for index in np.random.default_rng(sampling.seed).permutation(len(found))[:samples]]
    seen = [_Found(player.source.name, one) for player in players for one in player.looks if one.sample]
    chosen, added_for = _with_rare_objects(chosen, seen, environment.objects)
    shown = np.mean([one.look.shown for one in seen], axis=0)
    settings = {
        "environments": [one.plain() for one in played],
        **{key: getattr(sampling, key) for key in ("seed", "span", "max_steps", "strict", "unique")},
        "budget": budget,
        "played": {key: sum(getattr(one, key) for one in players) for key in ("episodes", "steps", "cut_off")},
        "looks": len(seen),
        "shown": dict(zip(environment.objects, shown.round(6).tolist(), strict=True)),
        "added_for": added_for,
        "sources": [one.source for one in chosen],
        "episodes": [one.look.episode for one in chosen],
        "steps": [one.look.step for one in chosen],
        "exhausted_sources": [player.source.name for player in players if player.is_exhausted],
        "staging": staging,
        **looking.settings,
    }
    data = dataset_of(environment, interface, [one.look.sample for one in chosen if one.look.sample], settings)
    if not data.areas[:, 1:].any():
        raise CollectionError(f"no sample of {environment.title} shows any object.{advice_on_objects(environment)}")
    return data


def one_sample(environment: Environment) -> LabeledDataset:
    """Return a dataset of one observation, which shows the form of all that the environment gives."""
    if isinstance(environment, ReadyDataset):
        return ready.sample(environment, 1, 0)
    with closing(environments.make(environment)) as env:
        observation, _ = env.reset(seed=0)
        return dataset_of(environment, Interface.of_env(env), [Sample(observation, env.labels(), {})], {})


def _gap_between_looks(sampling: Sampling, environment: Environment, wanted: int, budget: int, windows: bool) -> int:
    """Return a gap that gives enough looks in the fewest steps that may be played."""
    gap = int(LEAST_PART * budget / (math.sqrt(wanted) + 2) ** 2)  # with four standard deviations to spare
    if sampling.strict:
        gap = min(gap, STRICT_GAP)
    elif environment.has_images:  # a vector's objects always show
        gap = min(gap, GAP * sampling.window if windows else GAP)
    return max(gap, 1)


def _staged_pool(environment: Environment, episodes: int) -> EnvPool:
    """Return instances that may bring a rare object on screen. Images are too costly to pad a batch with."""
    make = functools.partial(environments.make, environment, staged=True)
    return EnvPool(environment, make, rows=episodes if environment.has_images else 0)


class _Found(NamedTuple):
    """A look that makes a sample, and the name of its source."""

    source: str
    look: Look


class _Player:
    """A source, with all that it has played so far."""

    def __init__(
        self, source: Source, index: int, envs: EnvPool, looking: Looking, look: Environment | None, budget: int
    ) -> None:
        self.source = source
        self.envs = envs
        self.episodes = self.steps = self.cut_off = 0
        self.looks: list[Look] = []
        self.faults = Counter[str]()
        self.is_exhausted = False
        redrawn = source.environment.in_look_of(look or source.environment)
        self._looking = looking if redrawn == source.environment else dataclasses.replace(looking, twin=redrawn)
        self._sampling = sampling = looking.sampling
        self._seed = sampling.seed, index
        self._rng = np.random.default_rng([*self._seed, 0, 2])
        self._longest = min(max(budget, STEPS_WITH_IMAGES), ALE_STEP_LIMIT)  # an episode may never end
        if sampling.span:
            self._longest = min(sampling.span, sampling.max_steps)
        self._candidates: list[Look] = []
        self._steps_at_last_sample = 0

    def condition(self, count: int) -> Condition:
        """Return its next episodes."""
        agent = self.source.agent
        is_whole = not self._sampling.span
        numbers = range(self.episodes, self.episodes + count)
        episodes = [Episode((*self._seed, number), max_steps=self._longest, end_stalls=is_whole) for number in numbers]
        return Condition(lambda: agent, episodes, self._looking)

    def add(self, played: xr.Dataset) -> None:
        """Take in what `rollout` gave for those episodes."""
        steps = played["steps"].values
        self.episodes += len(steps)
        self.steps += int(steps.sum())
        self.cut_off += int(played["cut_off"].sum())
        looks = [look for recording in played["recording"].values for look in recording["looks"]]
        self.looks += looks
        self.faults.update(fault for look in looks for fault in look.faults)
        self._candidates = _shuffled_evenly(self._candidates + [look for look in looks if look.sample], self._rng)

    def next_sample(self, taken: set[bytes]) -> Look | None:
        """Return a look from anywhere in its episodes, and play more if none is left. `taken` has samples' hashes."""
        sampling = self._sampling
        while True:
            while self._candidates:
                look = self._candidates.pop()
                if sampling.unique:
                    if (digest := _hash_of(look)) in taken:
                        self.faults["it was a repeat"] += 1
                        continue
                    taken.add(digest)
                self._steps_at_last_sample = self.steps
                return look
            steps_in_vain = self.steps - self._steps_at_last_sample
            if self.faults and (steps_in_vain >= sampling.max_steps or self.never_shown()):
                self.is_exhausted = True
                return None
            if self.faults and steps_in_vain and sampling.span:  # the rules allow nothing so early in an episode
                self._longest = min(2 * self._longest, sampling.max_steps)
            _play({self: min(self.episodes, self.envs.rows)})

    def never_shown(self) -> list[str]:
        """List the objects for which a strict dataset would wait in vain, once there has been enough play to tell."""
        has_played_enough = self.steps >= GIVE_UP_AFTER_STEPS and self.episodes >= 3
        is_patient = self._sampling.max_steps > Sampling().max_steps
        if is_patient or not has_played_enough or not isinstance(self.source.environment, CustomEnvironment):
            return []
        return [name for name in self.source.environment.objects if self.faults[name + MISSING] == len(self.looks) > 0]


def _shuffled_evenly(looks: Sequence[Look], rng: np.random.Generator) -> list[Look]:
    """Shuffle looks so that any stretch of them has each episode's fair part, which makes a profile less noisy."""
    episodes = np.array([look.episode for look in looks])
    places = np.empty(len(looks))
    for episode, count in Counter(episodes).items():
        places[episodes == episode] = (rng.permutation(count) + rng.random()) / count
    return [looks[index] for index in np.argsort(places)]


def _play(counts: Mapping[_Player, int]) -> None:
    """Let each player play so many more episodes."""
    for envs in dict.fromkeys(player.envs for player in counts):
        players = [player for player in counts if player.envs is envs]
        conditions = [player.condition(counts[player]) for player in players]
        for player, played in zip(players, rollout(envs, conditions, "collecting samples"), strict=True):
            player.add(played)


def _further_episodes(players: Sequence[_Player], budget: int) -> dict[_Player, int]:
    """Estimate how many more episodes each player needs for its part of the budget, where it needs any."""
    counts = {}
    for player in players:
        filling = budget / len(players) * player.episodes / player.steps
        needed = min(max(ENOUGH_EPISODES / len(players), LEAST_PART * filling), filling)
        if needed > player.episodes:
            counts[player] = min(math.ceil(needed - player.episodes), MOST_GROWTH * player.episodes)
    return counts


def _take_in_turn(players: Sequence[_Player], wanted: int) -> list[_Found]:
    found: list[_Found] = []
    taken: set[bytes] = set()
    while len(found) < wanted and (active := [player for player in players if not player.is_exhausted]):
        found += [_Found(player.source.name, look) for player in active if (look := player.next_sample(taken))]
    return found


def _with_rare_objects(
    chosen: Sequence[_Found], seen: Sequence[_Found], objects: Sequence[str]
) -> tuple[list[_Found], list[str]]:
    """Give each object that was seen but is in no sample one of them, in place of the last. Also name those objects."""
    kept = list(chosen)
    added: dict[str, _Found] = {}
    for index, name in enumerate(objects):
        samples = [*kept, *added.values()]
        showing = [one for one in seen if one.look.shown[index]]
        counts = np.sum([one.look.shown for one in samples], axis=0)
        if counts[index] or not showing or len(added) + 1 > RARE_PART * len(samples):
            continue
        # The sample that makes room must not be the only one of another object.
        if spare := [row for row, one in enumerate(kept) if not one.look.shown[counts == 1].any()]:
            del kept[spare[-1]]
            added[name] = showing[len(showing) // 2]
    return [*kept, *added.values()], list(added)


def _hash_of(look: Look) -> bytes:
    assert look.sample is not None
    return hashlib.sha256(as_bytes(look.sample.observation)).digest()


def source_at(name: str, run: Run, step: int) -> Source:
    """Load a run's checkpoint as a source."""
    return Source(f"{name} at step {step}", environment_of(run), agent_at(run, step))


def constant_dataset(runs: Mapping[str, Run], settings: DatasetSettings, environment: Environment) -> LabeledDataset:
    """Collect from the runs' first and last checkpoints (Appendix C), unless the environment is a dataset."""
    if isinstance(environment, ReadyDataset):
        return ready.sample(environment, settings.samples or environment.samples, settings.seed)
    stages = itertools.product(settings.agents, runs.items())
    chosen = dict.fromkeys((name, run.steps[-1 if stage == "trained" else 0]) for stage, (name, run) in stages)
    return collect_from([source_at(name, runs[name], step) for name, step in chosen], settings, environment)
