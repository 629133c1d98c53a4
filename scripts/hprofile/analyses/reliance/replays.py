"""Showing an agent the states of an earlier episode with some objects altered, to see if its actions change."""

import functools
import zlib
from collections.abc import Sequence

import gymnasium as gym
import numpy as np

from hprofile.analyses.reliance.ablations import Ablations
from hprofile.analyses.reliance.settings import RESAMPLE, VARY
from hprofile.arrays import as_bytes
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Recorder, Recording, RunningEpisode

REPLAYED_STEPS = 300  # of an episode
VARIED_REPLAYS = 32  # each of which tries one other place or value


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


def compare_choices(
    ablations: Ablations, units: Sequence[tuple[str, ...]], kind: str = RESAMPLE
) -> dict[tuple[str, ...], dict[str, object]]:
    """Return each unit's mean `input_change` and `action_change`, or nothing if a seed does not repeat an episode."""
    replays = ablations.settings.replays
    numbers = range(min(max(replays, VARIED_REPLAYS) if kind == VARY else replays, ablations.first))
    if not (replays and units):
        return {}
    record = functools.partial(ChoiceRecorder, steps=REPLAYED_STEPS)
    limit = min(REPLAYED_STEPS, ablations.settings.step_limit)
    unaltered = [ablations.episode(number)._replace(max_steps=limit) for number in numbers]
    (found,) = rollout(ablations.envs, [Condition(ablations.load_policy, unaltered, record)], "comparing actions")
    originals = found["recording"].values
    conditions = []
    for unit in ((), *units):
        scripts = enumerate(list(original["choices"]) for original in originals)
        episodes = [ablations.episode(i, unit, kind)._replace(actions=own, max_steps=len(own)) for i, own in scripts]
        conditions.append(Condition(ablations.load_policy, episodes, record))
    space = ablations.envs.action_space
    control, *changed = (
        np.mean([changes(*pair, space) for pair in zip(originals, replayed["recording"].values, strict=True)], axis=0)
        for replayed in rollout(ablations.envs, conditions, "comparing actions")
    )
    if control.any():
        return {}
    return {unit: {"input_change": one[0], "action_change": one[1]} for unit, one in zip(units, changed, strict=True)}
