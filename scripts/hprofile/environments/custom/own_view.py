"""The pipeline of `hprofile.atari`: skip, pool, the user's frame function, and a stack."""

import functools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from hprofile.config.atari_view import AtariView
from hprofile.environments import probes
from hprofile.environments.custom.inputs import Seen
from hprofile.environments.custom.making import make_unwrapped
from hprofile.environments.custom.tap import Tap, as_frame, painting, staging_of, tapped
from hprofile.environments.frames import sb3_frame
from hprofile.environments.labeled import LabeledEnv, Record, Snapshot
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError
from hprofile.user_code import name_of, reporting_errors_of, resolve

NOOP = 0


class OwnView(LabeledEnv):
    """An ALE game whose episodes are whole games."""

    def __init__(self, settings: AtariView, objects: Sequence[str], repaint: Sequence[Repaint], staged: bool) -> None:
        record = Record()
        env = tapped(make_unwrapped(settings), Tap(record, painting(repaint)), settings, staged)
        super().__init__(env, record, objects)
        self._settings, self._ale, self.staging = settings, env.get_wrapper_attr("ale"), staging_of(settings, staged)
        self._function, self._name = resolve(settings.frame or sb3_frame), name_of(settings.frame or "frame")
        self._screen = (*self._ale.getScreenDims(), 3)
        self._stack = deque[Seen](maxlen=settings.stack)
        self._boards = [self._frame(probes.probe(self._screen, board, None)) for board in probes.BOARDS]
        one, again = self._boards[0], self._frame(probes.probe(self._screen, 0, None))
        if not np.array_equal(one, again):
            raise HProfileError(
                f"{self._name} gave two frames for one screen, or a NaN. It must keep no state and draw nothing at"
                " random. Preprocessing with a state goes under 'wrappers'."
            )
        low, high = (0, 255) if one.dtype == np.uint8 else (-np.inf, np.inf)
        self.observation_space = gym.spaces.Box(low, high, (len(one) * settings.stack, *one.shape[1:]), one.dtype)

    def _frame(self, screen: np.ndarray) -> np.ndarray:
        with reporting_errors_of(self._name):
            return as_frame(self._function(screen), self._name)

    def _look(self) -> tuple[np.ndarray, Snapshot]:
        return self._ale.getScreenRGB(), self.record.snapshots[0]

    def _seen(self, looks: Sequence[tuple[np.ndarray, Snapshot]]) -> Seen:
        screens, snapshots = zip(*looks, strict=True)

        @functools.cache
        def masks() -> np.ndarray:
            pooled = {name: np.any([snapshot()[name] for snapshot in snapshots], axis=0) for name in self.objects}

            def seen(board: int, name: str | None) -> np.ndarray:
                return self._frame(probes.probe(self._screen, board, pooled[name])) if name else self._boards[board]

            return probes.reach(seen, self.objects, pooled)

        return Seen(self._frame(functools.reduce(np.maximum, screens)), masks)

    def _ordered(self) -> list[Seen]:
        return list(self._stack)[:: 1 if self._settings.order == "oldest_first" else -1]

    def _observation(self) -> np.ndarray:
        return np.concatenate([seen.values for seen in self._ordered()])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(self._settings.noops + 1)):
            self.env.step(NOOP)
        self._stack.extend([self._seen([self._look()])] * self._settings.stack)
        return self._observation(), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        skip, pooled = self._settings.skip, 2 if self._settings.max_pool else 1
        frames = skip if isinstance(skip, int) else int(self.np_random.integers(*skip))
        total, looks = 0.0, [self._look()] if frames < pooled else []
        for left in reversed(range(frames)):
            _, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if left < pooled or terminated or truncated:
                looks.append(self._look())
            if terminated or truncated:
                break
        self._stack.append(self._seen(looks))
        return self._observation(), total, terminated, truncated, info

    def masks(self) -> np.ndarray:
        """Give booleans (object, *observation). Where objects meet, both claim the feature."""
        return np.concatenate([seen.masks() for seen in self._ordered()], axis=1)

    def labels(self) -> np.ndarray:
        return probes.labels_of(self.masks())

    def faults(self) -> Iterator[str]:
        if self._settings.strict:
            yield from probes.faults(self.masks(), self.objects, self._settings.found.cropped)
