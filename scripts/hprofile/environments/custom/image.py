"""An input of a user's environment that is a picture, and the pixels of each object in it."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from hprofile.config.custom import CustomEnvironment
from hprofile.config.selections import Selection
from hprofile.environments.formats import image_format
from hprofile.environments.frames import channels_of, resized, resized_masks
from hprofile.environments.object_env import RawEpisode
from hprofile.environments.stacking import Frame, Input
from hprofile.errors import HProfileError, unknown
from hprofile.interventions import Screen, Snapshot
from hprofile.interventions.screen import shade
from hprofile.user_code import name_of, reporting_errors_of, resolve


def is_image(space: gym.Space) -> bool:
    """Return whether a space has three axes, or is a grey frame of bytes."""
    shape = space.shape or ()
    return isinstance(space, gym.spaces.Box) and (len(shape) > 2 or (len(shape) == 2 and space.dtype == np.uint8))


class Image(Input):
    """An input that is a picture. Three channels are one RGB frame, and any other number are that many grey frames."""

    def __init__(
        self,
        space: gym.spaces.Box,
        objects: Mapping[str, Selection],
        settings: CustomEnvironment,
        env: gym.Env | None,
        raw: RawEpisode | None = None,
    ) -> None:
        """Check the objects against the space. `env` is given for the first image, which `labels` is for."""
        shape = space.shape
        is_screen = raw is None  # the RGB picture under the wrappers, to which `channels` does not apply
        if len(shape) > 3:
            raise HProfileError(
                f"an image must be (y, x), (y, x, channels) or (channels, y, x), not {shape}. To stack colour frames,"
                " give single ones and set 'frame_stack'."
            )
        self.objects = list(objects)
        self._selections = objects
        self._settings = settings
        self._raw = raw or RawEpisode()
        self._is_first = env is not None
        channels = "last" if is_screen else channels_of(shape, settings.image_channels, settings.title)
        self._channels_first = channels == "first"
        self.format = image_format(shape, space.dtype, channels)
        self._white = 255.0 if 1 < space.high.max() < np.inf or space.dtype == np.uint8 else 1.0
        self._dtype = np.uint8 if space.dtype == np.uint8 else np.float32
        self.has_codes = space.dtype == np.uint8 and space.high.max() < 255
        frames = self._frames(np.zeros(shape, self._dtype))
        self.rgb = frames[0].ndim == 3 and not settings.grey
        self._function = self._labeling(env, len(frames)) if env is not None and settings.labels else None
        self._check(frames)
        self.space = gym.spaces.Box(0, self._white, self._shown(frames).shape, self._dtype)

    def _labeling(self, env: gym.Env, frames: int) -> Callable[[np.ndarray], Any]:
        function = resolve(self._settings.labels)
        if "env" not in inspect.signature(function).parameters:
            return function
        if frames > 1:
            raise HProfileError(
                "labels: `env` can only tell where objects are now, and the observation holds older frames too."
                " Give single frames, and set 'frame_stack'."
            )
        return functools.partial(function, env=env.unwrapped)

    def _check(self, frames: Sequence[np.ndarray]) -> None:
        frame = frames[0]
        if self._settings.grey and frame.ndim == 2:
            raise HProfileError("grey: the image is not RGB.")
        for name, selection in self._selections.items():
            if selection.features:
                raise HProfileError(f"objects.{name}: an image has no numbered features. Write {{colour: [r, g, b]}}.")
            if selection.value or selection.channel is not None:
                raise HProfileError(f"objects.{name}: a 'value' needs a 'channel', and both need a grid of symbols.")
            if not (selection.of_pixels or selection.input or self._function):
                raise HProfileError(f"objects.{name}: give its 'colour', or 'x' and 'y', or a function as 'labels'.")
            for axis, span, size in (("y", selection.y, frame.shape[0]), ("x", selection.x, frame.shape[1])):
                if span and span[1] > size:
                    raise HProfileError(f"objects.{name}.{axis}: the environment's frame ends at {size}.")

    def _frames(self, observation: ArrayLike) -> list[np.ndarray]:
        image = np.atleast_3d(np.array(observation, self._dtype))  # a copy, as an environment may reuse its array
        image = np.ascontiguousarray(np.moveaxis(image, 0, -1) if self._channels_first else image)
        return [image] if image.shape[2] == 3 else list(np.moveaxis(image, -1, 0))

    def _shown(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """Take the steps of SB3's WarpFrame, and put the channels first."""
        if self._settings.grey:
            frames = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
        frames = [resized(frame, self._settings.resize) for frame in frames]
        return np.concatenate([np.moveaxis(np.atleast_3d(frame), -1, 0) for frame in frames])

    def _selected(self, frame: np.ndarray, selection: Selection) -> np.ndarray:
        mask = np.zeros(frame.shape[:2], bool)
        box = tuple(slice(*span) if span else slice(None) for span in (selection.y, selection.x))
        mask[box] = not selection.colour
        for colour in selection.colour or ():
            mask[box] |= self._is_near(frame[box], shade(colour, frame), selection.tolerance + 0.5)
        return mask

    def _is_near(self, pixels: np.ndarray, colour: np.ndarray, reach: float) -> np.ndarray:
        if pixels.dtype == np.uint8 and pixels.size:  # many times faster, which counts in training
            low, high = np.ceil(colour - reach).clip(0, 255), np.floor(colour + reach).clip(0, 255)
            return cv2.inRange(pixels, tuple(low.tolist()), tuple(high.tolist())) > 0
        return (abs(np.atleast_3d(pixels) * np.float32(255 / self._white) - colour) <= reach).all(axis=2)

    def _labeled(self, frame: np.ndarray) -> Mapping[str, np.ndarray]:
        assert self._function is not None
        name = name_of(self._settings.labels)
        with reporting_errors_of(name):
            found = self._function(frame.copy())
        if not isinstance(found, Mapping):
            labels = np.asarray(found)
            if labels.dtype.kind not in "iub" or labels.min() < 0 or labels.max() > len(self.objects):
                raise HProfileError(
                    f"{name} must return masks by object, or integers from 0 (background) to {len(self.objects)}."
                )
            found = {key: labels == label for label, key in enumerate(self.objects, start=1)}
        for key, mask in found.items():
            if key not in self.objects:
                raise HProfileError(f"{name} returned an {unknown('object', key, self.objects)}")
            if np.shape(mask) != frame.shape[:2]:
                raise HProfileError(f"{name} must label the frame's {frame.shape[:2]} pixels, not {np.shape(mask)}.")
        return {key: np.array(mask, bool) for key, mask in found.items()}

    def _masks(self, frame: np.ndarray) -> dict[str, np.ndarray]:
        """Label a frame. A pixel that several objects claim goes to the first."""
        labeled = self._labeled(frame) if self._function else {}
        masks, free = {}, np.ones(frame.shape[:2], bool)
        for name, selection in self._selections.items():
            by_function = self._function and not selection.of_pixels
            masks[name] = free & (labeled.get(name, False) if by_function else self._selected(frame, selection))
            free &= ~masks[name]
        return masks

    def snapshot(self, frame: np.ndarray) -> Snapshot:
        """Return the function that labels a full-size frame."""
        if isinstance(self._function, functools.partial):  # it may read the environment, which moves on
            masks = self._masks(frame)
            return lambda: masks
        return functools.partial(self._masks, frame)

    def frame(self, observation: ArrayLike) -> Frame:
        screens = [self._raw.intervention.on_screen(screen) for screen in self._screens(observation)]
        if self._is_first:
            self._raw.screens = screens[-1:]
        return Frame(self._values(screens), functools.partial(self._label, screens))

    def _screens(self, observation: ArrayLike) -> list[Screen]:
        return [Screen(frame, self.snapshot(frame), self._white) for frame in self._frames(observation)]

    def _values(self, screens: Sequence[Screen]) -> np.ndarray:
        return self._shown([screen.pixels for screen in screens])

    def _label(self, screens: Sequence[Screen]) -> np.ndarray:
        if not self.objects:
            return np.zeros((0, *self.space.shape), bool)
        masks = np.stack([resized_masks(screen.masks, self.objects, self._settings.resize) for screen in screens], 1)
        return masks.repeat(self.space.shape[0] // len(screens), axis=1)
