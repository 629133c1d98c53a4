"""What hprofile asks of any environment: its score, its picture, and a label for each input feature."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np

from hprofile.errors import HProfileError

MISSING = " was missing"  # ends the fault of an observation that lacks an object

# The masks of one full-size frame, by object. Deferred, since training never asks for them.
Snapshot = Callable[[], Mapping[str, np.ndarray]]


class Outcome(NamedTuple):
    """How one whole game ended."""

    score: float
    cut_off: bool
    metrics: dict[str, float]


@dataclass
class Record:
    """What preprocessing hides from the layers above it."""

    snapshots: Sequence[Snapshot] = ()  # of the frames that were pooled into the latest observation
    picture: Callable[[], np.ndarray] = np.zeros((0, 0, 3)).copy  # the newest of them, in RGB
    score: float = 0.0  # of the game under way: unclipped, over all its lives
    metrics: Callable[[], dict[str, float]] = dict  # gives the task's own, such as success, for the game under way
    ends_by_time: bool = False  # whether its time limit is part of the task, so that no game counts as cut off by it
    codes: Sequence[str] = ()  # as for `Environment.codes`
    finished: deque[Outcome] = field(default_factory=lambda: deque(maxlen=100))

    def add(self, reward: float, terminated: bool, truncated: bool) -> None:
        """Count a step's unclipped reward, and note the outcome if the game has ended."""
        if not math.isfinite(reward):
            raise HProfileError(
                f"the environment gave a reward of {reward}, so no score can be counted. Mend it there."
            )
        self.score += reward
        if terminated or truncated:
            self.finished.append(Outcome(self.score, not terminated and not self.ends_by_time, self.metrics()))

    def outcome(self) -> Outcome:
        """Give the outcome of the first game that ended, or else that of the game under way as if it were cut off."""
        return self.finished[0] if self.finished else Outcome(self.score, True, self.metrics())


class LabeledEnv(gym.Wrapper):
    """An environment as the agent sees it. Images are (channels, y, x)."""

    staging = ""  # how the game departs from normal play, if it does

    def __init__(self, env: gym.Env, record: Record, objects: Sequence[str]) -> None:
        super().__init__(env)
        self.record, self.objects = record, tuple(objects)

    def labels(self) -> Any:
        """Give integers shaped like the latest observation: 0 is background, and i + 1 is `objects[i]`."""
        raise NotImplementedError

    def faults(self) -> Iterator[str]:
        """Yield each reason why the latest observation is no sample for a dataset (Appendix C)."""
        return iter(())


class Episodes(LabeledEnv):
    """A task whose episodes are whole games, and whose time limit is part of the task."""

    def __init__(self, env: gym.Env, objects: Sequence[str], metrics: Sequence[str] = ()) -> None:
        super().__init__(env, Record(ends_by_time=True), objects)
        self._metrics = metrics  # keys of each step's info

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.record.score = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.record.metrics = lambda: {name: float(info[name]) for name in self._metrics}
        self.record.add(float(reward), terminated, truncated)
        return observation, reward, terminated, truncated, info


def mask_faults(masks: np.ndarray, objects: Sequence[str]) -> Iterator[str]:
    """Yield each object that is missing from a frame of these (object, frame, y, x) masks, and each two that meet."""
    for name, frames in zip(objects, masks, strict=True):
        if not frames.any(axis=(1, 2)).all():
            yield name + MISSING
    shared = masks[:, masks.sum(axis=0, dtype=np.uint8) > 1]
    for a, b in itertools.combinations(range(len(objects)), 2):
        if (shared[a] & shared[b]).any():
            yield f"{objects[a]} overlapped {objects[b]}"
