"""Showing an agent the states of an earlier episode with some objects ablated, to see how often its actions change."""

import zlib

import gymnasium as gym
import numpy as np

from hprofile.arrays import as_bytes
from hprofile.rollout.episode import Recorder, Recording, RunningEpisode


class ChoiceRecorder(Recorder):
    """Keep the policy's `choices` at the first steps, with a checksum of each observation that it has `seen`."""

    def __init__(self, run: RunningEpisode, steps: int) -> None:
        super().__init__(run)
        self._steps = steps
        self._seen: list[int] = []
        self._choices: list[int | np.ndarray] = []

    def observe(self) -> None:
        if 0 < self.run.steps <= self._steps:
            self._choices.append(self.run.choice)
        if self.run.steps < self._steps and not self.run.done:
            self._seen.append(zlib.crc32(as_bytes(self.run.env.observation)))

    def result(self) -> Recording:
        return {"seen": np.array(self._seen), "choices": np.array(self._choices)}


def changes(original: Recording, replayed: Recording, space: gym.Space) -> tuple[float, float]:
    """Return the part of the observations that differ, and that of the actions or their mean relative change."""
    count = min(len(original["seen"]), len(replayed["seen"]))
    input_change = float(np.mean(original["seen"][:count] != replayed["seen"][:count]))
    before, after = original["choices"][:count], replayed["choices"][:count]
    if not isinstance(space, gym.spaces.Box):
        return input_change, float(np.mean((before != after).reshape(count, -1).any(axis=1)))
    width = space.high.astype(float) - space.low
    return input_change, float(np.mean(abs(before - after) / np.where((width > 0) & (width < 1e9), width, 1)))
