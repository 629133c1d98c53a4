"""Frame skipping and max-pooling, as Atari agents are trained with."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import gymnasium as gym

from hprofile.environments.object_env import Info, RawEpisode, Step
from hprofile.interventions import Screen

T = TypeVar("T")
NOOP = 0


def skip_frames(
    step: Callable[[Any], Step], action: Any, frames: int, look: Callable[[Any], T], pooled: deque[T]
) -> tuple[float, bool, bool, Info]:
    """Hold an action for some frames, and sum their rewards.

    Only the last frames are looked at, as many as `pooled` holds. If the episode ends before them, it keeps the earlier
    ones, as SB3's MaxAndSkipEnv does.
    """
    total = 0.0
    first_pooled = frames - (pooled.maxlen or 1)
    for frame in range(frames):
        observation, reward, terminated, truncated, info = step(action)
        total += float(reward)
        if frame >= first_pooled:
            pooled.append(look(observation))
        if terminated or truncated:
            break
    return total, terminated, truncated, info


class FrameSkip(gym.Wrapper):
    """SB3's NoopResetEnv and MaxAndSkipEnv, except that an observation is the tuple of screens that are to be pooled.

    Args:
        env: A game that gives one frame a step.
        raw: Where the screens are noted, and the intervention on them is found.
        look: Returns the screen of the frame that has just given an observation.
        skip: The frames in a step, or (low, high) for a random number with high left out.
        max_pool: Whether a step shows its last two screens, and not only the last.
        noops: The possible numbers of frames without an action at the start of an episode.
    """

    def __init__(
        self,
        env: gym.Env,
        raw: RawEpisode,
        look: Callable[[Any], Screen],
        skip: int | tuple[int, int],
        max_pool: bool,
        noops: range,
    ) -> None:
        super().__init__(env)
        self._raw = raw
        self._look = look
        self._skip = skip
        self._noops = noops
        self._pooled = deque[Screen](maxlen=2 if max_pool else 1)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Sequence[Screen], Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(self._noops.start, self._noops.stop)):
            observation, _, terminated, truncated, info = self.env.step(NOOP)
            if terminated or truncated:
                observation, info = self.env.reset(seed=seed, options=options)
        self._pooled.clear()
        self._pooled.append(self._shown(observation))
        self._raw.screens = tuple(self._pooled)
        return self._raw.screens, info

    def step(self, action: Any) -> Step:
        frames = self._skip if isinstance(self._skip, int) else int(self.np_random.integers(*self._skip))
        outcome = skip_frames(self.env.step, action, frames, self._shown, self._pooled)
        self._raw.screens = tuple(self._pooled)
        return self._raw.screens, *outcome

    def _shown(self, observation: Any) -> Screen:
        return self._raw.intervention.on_screen(self._look(observation))
