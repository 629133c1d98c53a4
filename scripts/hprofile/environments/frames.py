"""The stack of frames that an agent sees, and which objects each of its pixels shows."""

import functools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, SupportsFloat

import cv2
import gymnasium as gym
import numpy as np

from hprofile.environments.labeled import LabeledEnv, Record, Snapshot, mask_faults
from hprofile.environments.probes import labels_of

SIZE, DEPTH, SKIP = 84, 4, 4


class StackShape(NamedTuple):
    """The form of a stack. The default is that of Atari preprocessing: four grey frames of 84×84 pixels."""

    size: int = SIZE
    depth: int = DEPTH
    channels: int = 1  # of each frame

    @property
    def frame(self) -> tuple[int, int, int]:
        """The shape of one frame."""
        return self.channels, self.size, self.size

    @property
    def space(self) -> gym.spaces.Box:
        """The space of whole stacks."""
        return gym.spaces.Box(0, 255, (self.depth * self.channels, self.size, self.size), np.uint8)


ATARI = StackShape()


def sb3_frame(screen: np.ndarray, size: int = SIZE, grey: bool = True) -> np.ndarray:
    """Shrink an RGB screen as SB3's WarpFrame does, after turning it grey."""
    screen = cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY) if grey else screen
    return cv2.resize(screen, (size, size), interpolation=cv2.INTER_AREA)


@functools.cache
def _sources(length: int, size: int) -> np.ndarray:
    """List the source pixels that INTER_AREA averages into each of `size` pixels, padded by repeating the last."""
    first = np.arange(size) * length // size
    last = (np.arange(1, size + 1) * length - 1) // size
    return np.minimum(first + np.arange((last - first).max() + 1)[:, None], last)


def coverage(snapshots: Sequence[Snapshot], objects: Sequence[str], size: int = SIZE) -> np.ndarray:
    """Give a resized image whose bit i is set wherever objects[i] contributes at all, in any pooled frame.

    Asking for half a pixel instead would erase Breakout's ball at some positions.
    """
    if not snapshots:
        return np.zeros((size, size), np.uint16)
    layers = [masks[name] * np.uint16(1 << i) for masks in (s() for s in snapshots) for i, name in enumerate(objects)]
    bits = np.bitwise_or.reduce(layers)
    bits = np.bitwise_or.reduce(bits[_sources(bits.shape[0], size)], axis=0)
    return np.bitwise_or.reduce(bits[:, _sources(bits.shape[1], size)], axis=1)


class FrameStack(LabeledEnv):
    """A stack of frames, oldest first and with zeros before an episode's first, as SB3's VecFrameStack gives it."""

    def __init__(
        self, env: gym.Env, record: Record, objects: Sequence[str], staging: str = "", shape: StackShape = ATARI
    ) -> None:
        super().__init__(env, record, objects)
        self.staging, self._shape = staging, shape
        self.observation_space = shape.space
        self._stack = np.zeros_like(shape.space.low)
        self._labels: deque[Sequence[Snapshot] | np.ndarray] = deque(maxlen=shape.depth)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        frame, info = self.env.reset(seed=seed, options=options)
        self._stack = np.zeros_like(self._stack)
        self._labels.extend([()] * self._shape.depth)
        return self._push(frame), info

    def step(self, action: Any) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]:
        frame, reward, terminated, truncated, info = self.env.step(action)
        return self._push(frame), reward, terminated, truncated, info

    def _push(self, frame: np.ndarray) -> np.ndarray:
        self._stack = np.concatenate([self._stack[self._shape.channels :], frame.reshape(self._shape.frame)])
        self._labels.append(self.record.snapshots)
        return self._stack

    def masks(self) -> np.ndarray:
        """Give booleans (object, frame, y, x) for the current stack. Where objects meet, both claim the pixel."""
        for i, labels in enumerate(list(self._labels)):
            if not isinstance(labels, np.ndarray):
                self._labels[i] = coverage(labels, self.objects, self._shape.size)
        bits = 1 << np.arange(len(self.objects), dtype=np.uint16)
        return (np.array(self._labels) & bits[:, None, None, None]) > 0

    def labels(self) -> np.ndarray:
        """Label the stack. Where objects meet, the first has the pixel."""
        return labels_of(self.masks()).repeat(self._shape.channels, axis=0)

    def faults(self) -> Iterator[str]:
        return mask_faults(self.masks(), self.objects)
