"""What hprofile asks of any environment: its return, its screen, and a label for each input feature."""

import copy
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np

from hprofile.arrays import NamedInputs, Observation, as_dict, from_dict
from hprofile.environments.formats import Format
from hprofile.errors import HProfileError
from hprofile.interventions import UNALTERED, Intervention, Screen

if TYPE_CHECKING:
    from hprofile.environments.custom.rewards import OwnRewards

Info = dict[str, Any]
Step = tuple[Any, SupportsFloat, bool, bool, Info]  # as Gymnasium's `step` returns it


class Outcome(NamedTuple):
    """How an episode ended."""

    episode_return: float
    cut_off: bool  # by a limit on its length that is no part of the task
    metrics: dict[str, float]


@dataclass
class RawEpisode:
    """The unclipped return and the full-size screens, recorded below the wrappers.

    It is also how the episode's intervention gets down to them. An episode lasts over all of an Atari game's lives.
    """

    intervention: Intervention = UNALTERED
    screens: Sequence[Screen] = ()  # that were pooled into the newest frame
    episode_return: float = 0.0
    metrics: Callable[[], dict[str, float]] = dict  # returns the task's own so far, such as success
    ends_by_time: bool = False  # whether the time limit is part of the task, so that it cuts no episode off
    finished: deque[Outcome] = field(default_factory=lambda: deque(maxlen=100))  # since the last seeded reset
    own_rewards: "OwnRewards | None" = None  # where wrappers under the place of counting may have changed them
    resets: int = 0

    def start(self) -> None:
        """Count from zero, since the environment has been reset."""
        self.episode_return = 0.0
        self.resets += 1
        if self.own_rewards:
            self.own_rewards.clear()

    def add(self, reward: float, terminated: bool, truncated: bool) -> None:
        """Count a step's unclipped reward, and note the outcome if the episode has ended."""
        if self.own_rewards:
            reward = self.own_rewards.in_place_of(reward)
        if not math.isfinite(reward):
            raise HProfileError(
                f"the environment gave a reward of {reward}, so no return can be counted. Mend it there."
            )
        self.episode_return += reward
        if terminated or truncated:
            self.end(terminated)

    def end(self, terminated: bool) -> None:
        """Note the outcome of an episode that has ended, by the task's own rules or by a limit on its length."""
        self.finished.append(Outcome(self.episode_return, not terminated and not self.ends_by_time, self.metrics()))

    def outcome(self) -> Outcome:
        """Return the outcome of the first episode that ended, or else that of this one as if it were cut off now."""
        return self.finished[0] if self.finished else Outcome(self.episode_return, True, self.metrics())


class CountReturn(gym.Wrapper):
    """Count the rewards of this layer, before a wrapper above it can clip them or end the episode at a lost life."""

    def __init__(self, env: gym.Env, raw: RawEpisode) -> None:
        super().__init__(env)
        self._raw = raw

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        start = self.env.reset(seed=seed, options=options)
        self._raw.start()
        return start

    def step(self, action: Any) -> Step:
        step = self.env.step(action)
        self._raw.add(float(step[1]), step[2], step[3])
        return step


def drawn_from(space: gym.Space, rng: np.random.Generator) -> np.ndarray:
    """Return a flat sample of a space. A huge bound stands for none, so such features are standard normal."""
    seeded = copy.deepcopy(space)
    seeded.seed(int(rng.integers(2**31)))
    values = np.asarray(gym.spaces.flatten(seeded, seeded.sample()), np.float32)
    return np.where(abs(values) < 1e6, values, rng.standard_normal(len(values), np.float32))


class ObjectEnv(gym.Wrapper):
    """An environment as the policy sees it, which knows where its objects are. Images are (channels, y, x).

    `reset(options={"intervention": ...})` chooses what is done to the objects. It holds until another is chosen.

    Attributes:
        observation: The latest one.
        unscaled: The inputs whose bytes are symbols and not brightness, so that they are not to be divided by 255.
        formats: By input, how the user's environment lays it out, where that differs from `observation`.
        doubt: What an agent that was trained elsewhere cannot be played without knowing, as an error's message.
        staging: How it departs from normal play, if it does.
    """

    observation: Observation
    unscaled: Sequence[str] = ()
    formats: Mapping[str, Format] = {}
    doubt = staging = ""

    def __init__(self, env: gym.Env, raw: RawEpisode, objects: Sequence[str]) -> None:
        super().__init__(env)
        self.raw = raw
        self.objects = tuple(objects)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        options = dict(options or {})
        if seed is not None or "intervention" in options:  # any other reset may only begin the next life
            self.raw.intervention = options.pop("intervention", self.raw.intervention).for_episode()
            info = self._start(seed, options or None)
            self.raw.finished.clear()
            self.raw.intervention.on_state(self)
        else:
            info = self._start(None, options or None)
        return self.observation, info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.observation = self._observe(observation)
        return self.observation, reward, terminated, truncated, info

    def labels(self) -> Observation:
        """Return integers shaped like the latest observation: 0 is background, and i + 1 is `objects[i]`."""
        raise NotImplementedError

    def vector_labels(self) -> NamedInputs:
        """Return the labels of one step of each input that is a vector. They never change."""
        return {name: labels for name, labels in as_dict(self.labels()).items() if labels.ndim == 1}

    def random_vector(self, name: str | None, rng: np.random.Generator) -> np.ndarray:
        """Return one step of an input that is a vector, drawn from its space."""
        space = self.observation_space
        return drawn_from(space[name] if name and isinstance(space, gym.spaces.Dict) else space, rng)

    def faults(self) -> Iterator[str]:
        """Yield each reason why the latest observation is no sample for a dataset (Appendix C)."""
        return iter(())

    def _start(self, seed: int | None, options: Info | None) -> Info:
        observation, info = self.env.reset(seed=seed, options=options)
        self.observation = self._observe(observation, is_first=True)
        return info

    def _observe(self, observation: Any, is_first: bool = False) -> Observation:
        """Turn what the wrapped environment gives into what the policy takes."""
        return from_dict(self.raw.intervention.on_observation(as_dict(observation)))
