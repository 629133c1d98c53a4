"""SB3's Atari preprocessing, with labels and repainting at the point where frames are pooled."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common import atari_wrappers

from hprofile.environments.frames import ATARI, SKIP, FrameStack, StackShape, sb3_frame
from hprofile.environments.labeled import Record, Snapshot
from hprofile.environments.repaint import Repaint, repainted


class MaxAndSkip(gym.Wrapper):
    """A version of SB3's MaxAndSkipEnv that also records the masks of the two frames that it pools."""

    def __init__(self, env: gym.Env, snapshot: Callable[[], Snapshot], repaint: Sequence[Repaint]) -> None:
        super().__init__(env)
        self.record = Record()
        self._snapshot, self._repaint = snapshot, repaint
        self._frames = [np.zeros(env.observation_space.shape or (), np.uint8)] * 2
        self._snapshots: dict[int, Snapshot] = {}

    def _capture(self, frame: np.ndarray) -> tuple[np.ndarray, Snapshot]:
        snapshot = self._snapshot()
        if self._repaint:
            frame = repainted(frame, snapshot(), self._repaint)
        self.record.picture = frame.copy
        return frame, snapshot

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        frame, info = self.env.reset(seed=seed, options=options)
        frame, snapshot = self._capture(frame)
        self.record.snapshots, self.record.score = (snapshot,), 0.0
        return frame, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for slot in range(2 - SKIP, 2):
            frame, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if slot >= 0:
                self._frames[slot], self._snapshots[slot] = self._capture(frame)
            if terminated or truncated:  # the frames not reached stay as they were, as in SB3
                break
        self.record.snapshots = tuple(self._snapshots.values())
        self.record.add(total, terminated, truncated)
        return np.maximum(*self._frames), total, terminated, truncated, info


class EpisodicLife(atari_wrappers.EpisodicLifeEnv):
    """A version of SB3's wrapper in which a seeded reset always starts a new game, even in the middle of one."""

    def reset(self, **kwargs: Any) -> Any:
        self.was_real_done = self.was_real_done or kwargs.get("seed") is not None
        return super().reset(**kwargs)


def preprocess(
    game: gym.Env,
    snapshot: Callable[[], Snapshot],
    objects: Sequence[str],
    repaint: Sequence[Repaint] = (),
    staging: str = "",
    shape: StackShape = ATARI,
) -> FrameStack:
    """Put the layers of SB3's AtariWrapper and VecFrameStack, in their order, over a game that gives RGB frames.

    `snapshot` is called just after a frame, and returns a function that gives that frame's masks.
    """
    pooled = MaxAndSkip(atari_wrappers.NoopResetEnv(game), snapshot, repaint)
    env: gym.Env = EpisodicLife(pooled)
    if "FIRE" in game.get_wrapper_attr("get_action_meanings")():
        env = atari_wrappers.FireResetEnv(env)
    frames = gym.spaces.Box(0, 255, shape.frame, np.uint8)
    env = gym.wrappers.TransformObservation(env, functools.partial(_warped, shape=shape), frames)
    return FrameStack(atari_wrappers.ClipRewardEnv(env), pooled.record, objects, staging, shape)


def _warped(frame: np.ndarray, shape: StackShape) -> np.ndarray:
    """Do as SB3's WarpFrame does, but leave the colours in if the stack has them."""
    return np.atleast_3d(sb3_frame(frame, shape.size, grey=shape.channels != 3)).transpose(2, 0, 1)
