"""Finding out how an environment has to be played for its episodes to be independent, and decided by their seeds."""

import enum
import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from hprofile.arrays import Observation, as_bytes, map_inputs, stacked
from hprofile.environments.object_env import ObjectEnv
from hprofile.global_streams import global_random_state, keeping_global_random_state
from hprofile.policies.policy import RandomPolicy
from hprofile.rollout.episode import Episode, RunningEpisode

TRIAL_STEPS = 50


class Reuse(enum.Enum):
    """What can be done with the instances of an environment."""

    FREELY = enum.auto()  # they share nothing, and a seeded reset forgets all that came before
    NEVER = enum.auto()  # they share nothing, but only a new one repeats an episode
    IN_TURN = enum.auto()  # they share a state or a random stream, or ignore seeds, so one plays all, in order
    IN_BATCHES = enum.auto()  # they are the lanes of one vector environment, which one process steps together


class Behaviour(NamedTuple):
    """What a few random steps show of an environment."""

    reuse: Reuse
    fingerprint: str  # tells apart environments that have the same settings


def find_behaviour(first: ObjectEnv, second: ObjectEnv, make: Callable[[], ObjectEnv]) -> Behaviour:
    """Play a few random steps in two new instances, alone and side by side."""
    with keeping_global_random_state():
        before = global_random_state()
        alone = fingerprint_of(first)
        if global_random_state() != before:  # what it draws from there may seldom show
            return Behaviour(Reuse.IN_TURN, alone)
        side_by_side = zip(_trial(second, seed=0), _trial(first, seed=1), strict=True)
        if _hash(step for step, _ in side_by_side) != alone:
            return Behaviour(Reuse.IN_TURN, alone)
        if fingerprint_of(first) == alone:
            return Behaviour(Reuse.FREELY, alone)
        with closing(make()) as third:
            ignores_seeds = fingerprint_of(third, seed=1) == alone
        return Behaviour(Reuse.IN_TURN if ignores_seeds else Reuse.NEVER, alone)


def fingerprint_of(env: ObjectEnv, seed: int = 0) -> str:
    """Hash the observations and the rewards of a few random steps."""
    return _hash(_trial(env, seed))


def observations_of_trial(env: ObjectEnv) -> Observation:
    """Return the consecutive observations of a few random steps."""
    return stacked([map_inputs(np.copy, env.observation) for _ in _trial(env, seed=0)])


def _hash(steps: Iterable[tuple[int, float]]) -> str:
    return hashlib.sha256(repr(list(steps)).encode()).hexdigest()


def _trial(env: ObjectEnv, seed: int) -> Iterator[tuple[int, float]]:
    """Yield a checksum of each observation, with the return so far. The actions are the same for every seed."""
    run = RunningEpisode(env, Episode((seed,), max_steps=None))
    is_masked = env.has_wrapper_attr("action_masks")
    policy = RandomPolicy(is_masked, env.action_space)
    rng = np.random.default_rng(0)
    for action in policy.distribution(np.zeros(TRIAL_STEPS))[0].sample([rng] * TRIAL_STEPS):
        yield zlib.crc32(as_bytes(env.observation)), env.raw.episode_return
        if is_masked:  # the environment may fail on any other
            (action,) = policy.distribution(np.zeros(1), action_mask=run.action_mask()[None])[0].sample([rng])
        run.step(action)
