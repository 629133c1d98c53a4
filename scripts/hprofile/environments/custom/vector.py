"""A Gymnasium vector environment or an EnvPool, seen as one environment for each of its lanes.

Only a lane's first episode after a reset is ever read, so nothing depends on how the simulator resets by itself.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, iterate

from hprofile.environments.object_env import Info, Step
from hprofile.errors import HProfileError
from hprofile.user_code import reporting_errors_of

TRIAL_RESETS, TRIAL_STEPS = 12, 3


def is_envpool(envs: object) -> bool:
    """Return whether something is EnvPool's own environment for Gymnasium, with no wrapper."""
    return hasattr(type(envs), "all_env_ids") and isinstance(envs, gym.Env | VectorEnv)


def vector_layers(envs: Any) -> list[Any]:
    """List a vector environment's wrappers from the outermost inwards, and last itself."""
    return [envs, *vector_layers(envs.env)] if isinstance(envs, VectorWrapper) else [envs]


class Lane(gym.Env):
    """One of a simulator's environments. It gives what the simulator has just done, or else moves it by itself."""

    def __init__(self, simulator: "Simulator", index: int) -> None:
        self.simulator = simulator
        self.index = index
        self.observation_space = simulator.observation_space
        self.action_space = simulator.action_space
        self.pending: Any = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.pending is None:
            self.simulator.reset([self], [seed])
        start, self.pending = self.pending, None
        return start

    def step(self, action: Any) -> Step:
        if self.pending is None:
            self.simulator.step([self], [action])
        step, self.pending = self.pending, None
        return step


class Simulator:
    """A vector environment, which is reset and stepped for several lanes at once. It is the user's to close.

    Attributes:
        has_free_lanes: Whether a lane can be reset or left alone while others go on. Otherwise episodes are played in
            waves, and a lane that has finished idles until the last one has.
    """

    def __init__(self, envs: Any, title: str) -> None:
        self.envs = envs
        self.title = title
        self.has_free_lanes = is_envpool(envs)
        inner = vector_layers(envs)[-1]
        if is_envpool(inner) and (inner.is_async or inner.config["max_num_players"] > 1):
            raise HProfileError(f"{title} is asynchronous or has several players. Leave out its `batch_size`.")
        self.size = len(envs.all_env_ids) if self.has_free_lanes else envs.num_envs
        self.observation_space = envs.observation_space if self.has_free_lanes else envs.single_observation_space
        self.action_space = envs.action_space if self.has_free_lanes else envs.single_action_space
        self._batch_space = batch_space(self.observation_space, self.size)
        self._takes_seeds = not is_envpool(inner)  # whose seed is fixed when it is made
        self._seeds_each_lane = isinstance(inner, SyncVectorEnv | AsyncVectorEnv)
        mode = envs.metadata.get("autoreset_mode")
        self._is_reset_by_hand = mode in (AutoresetMode.DISABLED, AutoresetMode.DISABLED.value)
        self._lanes = 0

    def next_lane(self) -> Lane:
        """Return a lane that has not been given out yet."""
        self._lanes += 1
        return Lane(self, self._lanes - 1)

    def reset(self, lanes: Sequence[Lane], seeds: Sequence[int | None]) -> None:
        """Start an episode in each of these lanes. Unless lanes are free, that ends those in all others."""
        indices = [lane.index for lane in lanes]
        with reporting_errors_of(f"resetting {self.title}"):
            if self.has_free_lanes:
                observations, info = self.envs.reset(np.array(indices, np.int32))
                rows = self._rows(indices, info)
            else:
                observations, _ = self.envs.reset(seed=self._seed_of(indices, seeds))
                rows = indices
            each = list(iterate(self._batch_space, observations))
        for lane, row in zip(lanes, rows, strict=True):
            lane.pending = each[row], {}

    def step(self, lanes: Sequence[Lane], actions: Sequence[Any]) -> None:
        """Take a step in each of these lanes. Those that idle repeat another's action."""
        indices = [lane.index for lane in lanes]
        batch = np.array(actions, self.action_space.dtype)
        with reporting_errors_of(f"a step of {self.title}"):
            if self.has_free_lanes:
                observations, *signals, info = self.envs.step(batch, np.array(indices, np.int32))
                rows = self._rows(indices, info)
            else:
                whole = batch[:1].repeat(self.size, axis=0)
                whole[indices] = batch
                observations, *signals, _ = self.envs.step(whole)
                rows = indices
            rewards, terminated, truncated = (np.asarray(signal).reshape(-1) for signal in signals)
            each = list(iterate(self._batch_space, observations))
            if self._is_reset_by_hand and (ended := np.logical_or(terminated, truncated)).any():
                self.envs.reset(options={"reset_mask": ended})
        for lane, row in zip(lanes, rows, strict=True):
            lane.pending = each[row], float(rewards[row]), bool(terminated[row]), bool(truncated[row]), {}

    def _rows(self, indices: list[int], info: Info) -> list[int]:
        returned = info["env_id"].tolist()
        return list(map(returned.index, indices)) if returned != indices else list(range(len(indices)))

    def _seed_of(self, indices: list[int], seeds: Sequence[int | None]) -> int | list[int | None] | None:
        if not self._takes_seeds or None in seeds:
            return None
        if not self._seeds_each_lane:  # so that no two waves of other episodes are alike
            return int(np.random.SeedSequence(seeds).generate_state(1)[0] // 2)  # type: ignore[arg-type]
        by_lane = dict(zip(indices, seeds, strict=True))
        return [by_lane.get(index) for index in range(self.size)]

    def check_independence(self) -> None:
        """Refuse a simulator whose episodes are copies of each other, or whose lanes share a state."""
        seeds = np.arange(TRIAL_RESETS * self.size).reshape(TRIAL_RESETS, self.size)
        trials = np.array([self._trial(own.tolist()) for own in seeds])
        lanes_differ, resets_differ = (trials != trials[:, :1]).any(), (trials != trials[:1]).any()
        fault = ""
        if resets_differ and not lanes_differ and self.size > 1:
            fault = "all of its environments play the same episode. Give each a seed of its own"
        elif lanes_differ and not resets_differ:
            fault = "each reset starts the same episodes again, whatever its seed. Let it go on to new ones"
        elif self._seeds_each_lane and (self._trial(seeds[0].tolist()) == trials[0]).all():
            beside_others = self._trial([0, *seeds[1, 1:].tolist()], spread=True)
            fault = "its environments share a state. Make each one anew" * bool(beside_others[0] != trials[0, 0])
        if fault:
            raise HProfileError(f"the episodes of {self.title} would not be independent, since {fault}.")

    def _trial(self, seeds: list[int], spread: bool = False) -> np.ndarray:
        """Return a checksum of each lane's first steps. All take the same actions, unless those are to be `spread`."""
        lanes = [Lane(self, index) for index in range(self.size)]
        self.reset(lanes, seeds)
        self.action_space.seed(0)
        actions = [self.action_space.sample() for _ in range(2 * TRIAL_STEPS)]
        checksums, running = [0] * self.size, lanes
        for step in range(TRIAL_STEPS + 1):
            for lane in running:
                values = gym.spaces.flatten(self.observation_space, lane.pending[0])
                checksums[lane.index] = zlib.crc32(np.asarray(values).tobytes(), checksums[lane.index])
            running = [lane for lane in running if not any(lane.pending[2:4])]
            if step < TRIAL_STEPS and running:
                self.step(running, [actions[step + TRIAL_STEPS * (spread and lane.index > 0)] for lane in running])
        return np.array(checksums)
