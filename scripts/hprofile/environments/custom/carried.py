"""A game under the user's own Gymnasium wrappers, with its labels carried through them.

Wrappers have a state, such as a stack, so the probes cannot be put through them one at a time. Each probe has a twin
of the whole environment, which makes the same moves. Twins are made only once labels are asked for.
"""

import functools
from collections import deque
from collections.abc import Iterator, Sequence
from operator import methodcaller
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.environments import probes
from hprofile.environments.custom.making import make_unwrapped, with_wrappers
from hprofile.environments.custom.tap import Paint, Tap, as_frame, is_ale, painting, staging_of, tapped
from hprofile.environments.labeled import LabeledEnv, Record, Snapshot
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError

LONGEST_LAG = 200_000  # moves that are kept for the twins, since training never asks for labels


class _Pipeline(gym.Wrapper):
    """The tapped game under its wrappers, stacked as by SB3's VecFrameStack."""

    def __init__(self, settings: CustomEnvironment, tap: Tap, staged: bool) -> None:
        super().__init__(with_wrappers(tapped(make_unwrapped(settings), tap, settings, staged), settings))
        self.tap, self._title = tap, f"{settings.title} under its wrappers"
        space: Any = self.env.observation_space
        self.is_channel_last = (space.shape or ())[-1:] == (3,)  # three channels in front are three grey frames
        low, high = (self._stacked([getattr(space, bound, None)] * settings.depth) for bound in ("low", "high"))
        self.observation_space, self.latest = gym.spaces.Box(low, high, dtype=low.dtype), np.zeros_like(low)

    def _stacked(self, frames: Sequence[Any]) -> np.ndarray:
        return np.concatenate([as_frame(frame, self._title) for frame in frames])

    def _push(self, observation: Any) -> np.ndarray:
        frame = as_frame(observation, self._title).astype(self.latest.dtype, copy=False)
        self.latest = np.concatenate([self.latest[len(frame) :], frame])
        return self.latest

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.latest = np.zeros_like(self.latest)
        return self._push(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.tap.is_due = terminated or truncated
        return self._push(observation), reward, terminated, truncated, info


def _probing(board: int, name: str | None) -> Paint:
    def paint(picture: np.ndarray, snapshot: Snapshot) -> np.ndarray:
        return probes.probe(picture.shape, board, snapshot()[name] if name else None)

    return paint


class Carried(LabeledEnv):
    """The environment that the agent plays."""

    env: _Pipeline

    def __init__(
        self, settings: CustomEnvironment, objects: Sequence[str], repaint: Sequence[Repaint], staged: bool
    ) -> None:
        record, self._settings, self._paint = Record(), settings, painting(repaint)
        self._pipeline = functools.partial(_Pipeline, settings, staged=staged)
        super().__init__(self._pipeline(Tap(record, self._paint)), record, objects)
        record.ends_by_time, self.staging = not is_ale(self.env), staging_of(settings, staged)
        self._moves = deque[methodcaller](maxlen=LONGEST_LAG)
        self._twins: dict[tuple[int, str | None], _Pipeline] = {}
        self._has_started = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None and self._has_started:  # SB3's EpisodicLifeEnv, for one, would go on with its game
            self.close()
            self.env = self._pipeline(Tap(self.record, self._paint))
        if seed is None and not self._has_started:  # the twins need the same game
            seed = int(np.random.default_rng().integers(2**31))
        self._has_started = True
        return self._make(methodcaller("reset", seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        return self._make(methodcaller("step", action))

    def _make(self, move: methodcaller) -> Any:
        self._moves.append(move)
        return move(self.env)

    def close(self) -> None:
        for pipeline in (self.env, *self._twins.values()):
            pipeline.close()
        self._twins.clear()
        self._moves.clear()

    def _seen(self, board: int, name: str | None) -> np.ndarray:
        twin = self._twins[board, name]
        if not np.array_equal(twin.tap.picture, self.env.tap.picture):
            raise HProfileError(
                f"labels cannot follow the wrappers of {self._settings.title}, since the same seed and actions gave"
                " another game. A wrapper must draw from `self.np_random`, and must not act on what the picture shows."
            )
        return twin.latest

    def masks(self) -> np.ndarray:
        """Give booleans (object, *observation). Where objects meet, both claim the feature."""
        for probe in ((board, name) for board in probes.BOARDS for name in (None, *self.objects)):
            if probe not in self._twins:
                self._twins[probe] = self._pipeline(Tap(Record(), _probing(*probe)))
            for move in self._moves:
                move(self._twins[probe])
        self._moves.clear()
        return probes.reach(self._seen, self.objects, self.record.snapshots[-1]())

    def labels(self) -> np.ndarray:
        return probes.labels_of(self.masks())

    def faults(self) -> Iterator[str]:
        if self._settings.strict:
            yield from probes.faults(self.masks(), self.objects, self._settings.found.cropped)
