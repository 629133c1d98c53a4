"""From full-size screens to one frame of the policy's stack: by SB3's resizing, or by the user's own function."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from hprofile.arrays import channel_axis
from hprofile.environments.labels import BLACK, CHEQUERED, Probe, affected_features, check_local
from hprofile.environments.stacking import Frame, Input
from hprofile.errors import HProfileError
from hprofile.interventions.screen import IndexedScreen, Masks, Screen
from hprofile.user_code import name_of, reporting_errors_of, resolve

SIZE, DEPTH, SKIP = 84, 4, 4  # of SB3's Atari preprocessing
ATARI_SCREEN = 210, 160
_BAND = 5  # rows of that screen, which INTER_AREA takes to two of 84 whatever lies around them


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


def resized(image: np.ndarray, size: tuple[int, int] | None) -> np.ndarray:
    """Shrink an image to a height and a width, as SB3's WarpFrame does."""
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA) if size else image


def resized_masks(masks: Masks, objects: Sequence[str], size: tuple[int, int] | None) -> np.ndarray:
    """Return booleans (object, y, x): the resized pixels to which each object contributes at all.

    Asking for half a pixel instead would erase Breakout's ball at some positions.
    """
    shape = next(iter(masks.values())).shape
    return affected_features(lambda probe: resized(probe.draw(shape, masks).astype(np.float32), size), objects, BLACK)


def sb3_frame(screen: np.ndarray) -> np.ndarray:
    """Turn an RGB screen grey and shrink it to 84×84, as SB3's WarpFrame does."""
    return resized(cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY), (SIZE, SIZE))


def channels_of(shape: tuple[int, ...], given: str | None, what: str) -> str:
    """Return whether an image or a stack of them has its channels "first" or "last". A lone grey frame's are last."""
    if len(shape) < 3:
        return "last"
    if found := given or channel_axis(shape[-3:]):
        return found
    raise HProfileError(
        f"{what} gives images of shape {shape}, which could have their channels first or last. Say which, with"
        ' channels="first" or channels="last" (--channels).'
    )


def as_frame(image: ArrayLike, what: str, channels: str | None = None) -> np.ndarray:
    """Return a copy of an image or a stack of them as (channels, y, x), in bytes or float32."""
    values = np.asarray(image)
    if values.ndim not in (2, 3, 4) or values.dtype.kind not in "biuf":
        raise HProfileError(
            f"{what} must give an image, not {values.dtype} of shape {values.shape}. To flatten it, start the network"
            " with nn.Flatten()."
        )
    if values.ndim == 4:
        return np.concatenate([as_frame(frame, what, channels) for frame in values])
    if channels_of(values.shape, channels, what) == "last":
        values = np.moveaxis(np.atleast_3d(values), -1, 0)
    return np.array(values, np.uint8 if values.dtype == np.uint8 else np.float32, order="C")


class PooledScreens(Input):
    """An input that is made from the pixel-wise maximum of a step's last screens."""

    def frame(self, screens: Sequence[Screen]) -> Frame:
        return Frame(self.draw(screens), functools.partial(self.label, screens))

    def draw(self, screens: Sequence[Screen]) -> np.ndarray:
        """Return the frame, as (channels, y, x)."""
        return self._preprocess(functools.reduce(np.maximum, [screen.in_colour().pixels for screen in screens]))

    def label(self, screens: Sequence[Screen]) -> np.ndarray:
        """Return the frame's masks, as (object, channels, y, x)."""
        masks = {name: functools.reduce(np.logical_or, [one.masks[name] for one in screens]) for name in self.objects}
        return self._affected(masks)

    def _preprocess(self, pixels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _affected(self, masks: Masks) -> np.ndarray:
        raise NotImplementedError


class WarpedScreens(PooledScreens):
    """Screens under SB3's WarpFrame. They keep their colours if a frame has three channels."""

    def __init__(self, objects: Sequence[str], shape: StackShape = ATARI) -> None:
        self.objects = objects
        self.space = gym.spaces.Box(0, 255, shape.frame, np.uint8)
        self._shape = shape
        self._last_bands = np.zeros((ATARI_SCREEN[0] // _BAND, _BAND * ATARI_SCREEN[1]), np.uint16) - 1  # no colour's
        self._last_frame = np.zeros(ATARI.frame, np.uint8)

    def draw(self, screens: Sequence[Screen]) -> np.ndarray:
        first, second = screens[0], screens[-1]
        if isinstance(first, IndexedScreen) and self._shape.frame == ATARI.frame:
            return self._draw_changed_bands(first, second)
        return super().draw(screens)

    def _draw_changed_bands(self, first: IndexedScreen, second: Screen) -> np.ndarray:
        """Pool, grey and resize only the rows that differ from the last step's, which in most games are few."""
        bands = cv2.merge([first.pixels, second.pixels]).view(np.uint16).reshape(self._last_bands.shape)
        (changed,) = (bands.view(np.uint64) != self._last_bands.view(np.uint64)).any(axis=1).nonzero()
        if len(changed):
            grey = first.palette.pooled_grey.take(bands[changed]).reshape(-1, ATARI_SCREEN[1])
            strip = resized(grey, (2 * len(changed), SIZE))
            self._last_frame.reshape(-1, 2 * SIZE)[changed] = strip.reshape(len(changed), -1)
        self._last_bands = bands
        return self._last_frame.copy()

    def _preprocess(self, pixels: np.ndarray) -> np.ndarray:
        if self._shape.channels == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return np.atleast_3d(resized(pixels, self._shape.frame[1:])).transpose(2, 0, 1).copy()

    def _affected(self, masks: Masks) -> np.ndarray:
        return resized_masks(masks, self.objects, self._shape.frame[1:])[:, None].repeat(self._shape.channels, axis=1)


class FunctionOfScreens(PooledScreens):
    """Screens under the user's own function, which may crop, flip or reshape them."""

    def __init__(
        self,
        objects: Sequence[str],
        function: Callable[[np.ndarray], ArrayLike] | str,
        screen: tuple[int, ...],
        channels: str | None = None,
    ) -> None:
        self.objects = objects
        self._function = resolve(function)
        self._name = name_of(function)
        self._screen = screen
        self._channels = channels
        first, second = (self._preprocess(Probe(CHEQUERED[0]).draw(screen, {})) for _ in range(2))
        if not np.array_equal(first, second):
            raise HProfileError(
                f"{self._name} gave two frames for one screen, or a NaN. It must keep no state and draw nothing at"
                " random. Preprocessing with a state goes under 'wrappers'."
            )
        low, high = (0, 255) if first.dtype == np.uint8 else (-np.inf, np.inf)
        self.space = gym.spaces.Box(low, high, first.shape, first.dtype.type)

    def _preprocess(self, pixels: np.ndarray) -> np.ndarray:
        with reporting_errors_of(self._name):
            frame = self._function(pixels.copy())  # it may write into its argument
        return as_frame(frame, self._name, self._channels)

    def _affected(self, masks: Masks) -> np.ndarray:
        affected = affected_features(
            lambda probe: self._preprocess(probe.draw(self._screen, masks)), self.objects, CHEQUERED
        )
        check_local(affected, self.objects, masks)
        return affected
