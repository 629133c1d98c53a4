"""One input of a user's environment: how it reaches the agent, and which objects its features belong to."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.config.selections import Selection
from hprofile.environments.labeled import Snapshot, mask_faults
from hprofile.environments.repaint import Repaint, repainted
from hprofile.errors import HProfileError, unknown
from hprofile.sentences import listed
from hprofile.user_code import name_of, reporting_errors_of, resolve


class Seen(NamedTuple):
    """One step of an input, as the agent gets it."""

    values: np.ndarray
    masks: Callable[[], np.ndarray]  # booleans (object, *values.shape), for the input's own objects


def is_image(space: gym.Space) -> bool:
    """Tell whether a space has three axes, or is a grey frame of bytes."""
    shape = space.shape or ()
    return isinstance(space, gym.spaces.Box) and (len(shape) > 2 or (len(shape) == 2 and space.dtype == np.uint8))


class Vector:
    """An input that is flattened as SB3 does it, so that a discrete value is one-hot."""

    def __init__(self, space: gym.Space, objects: Mapping[str, Selection]) -> None:
        self._space, self.objects = space, list(objects)
        self.space = gym.spaces.Box(-np.inf, np.inf, (gym.spaces.flatdim(space),), np.float32)
        self._masks = np.zeros((len(objects), *self.space.shape), bool)
        size = self.space.shape[0]
        for mask, (name, selection) in zip(self._masks, objects.items(), strict=True):
            if selection.of_pixels:
                raise HProfileError(f"objects.{name}: a vector has no colours or regions. List its features: [0, 1].")
            if max(selection.features or [0]) >= size:
                raise HProfileError(f"objects.{name}: the observation's features run from 0 to {size - 1}.")
            mask[selection.features or slice(None)] = True
        for feature in np.flatnonzero(self._masks.sum(axis=0) > 1):
            names = listed(np.array(self.objects)[self._masks[:, feature]])
            raise HProfileError(f"objects: feature {feature} is in {names}. List each object's own features.")

    def see(self, observation: Any, repaint: Sequence[Repaint]) -> Seen:
        """Give one step as the agent gets it. A vector cannot be repainted."""
        return Seen(np.array(gym.spaces.flatten(self._space, observation), np.float32), lambda: self._masks)


class Image:
    """An input that is a picture. Three channels are one RGB frame, and any other number are that many grey frames."""

    def __init__(
        self, space: gym.spaces.Box, objects: Mapping[str, Selection], settings: CustomEnvironment, env: gym.Env | None
    ) -> None:
        """Check the objects against the space. `env` is given for the image that the labeling function is for."""
        shape = space.shape
        if len(shape) > 3:
            raise HProfileError(
                f"an image must be (y, x), (y, x, channels) or (channels, y, x), not {shape}. To stack colour frames,"
                " give single ones and set 'frame_stack'."
            )
        self._selections, self.objects, self._settings = objects, list(objects), settings
        self._channels_first = len(shape) == 3 and np.argmin(shape) == 0  # SB3's rule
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

    def _frames(self, observation: Any) -> list[np.ndarray]:
        image = np.atleast_3d(np.array(observation, self._dtype))  # a copy, as an environment may reuse its array
        image = np.ascontiguousarray(np.moveaxis(image, 0, -1) if self._channels_first else image)
        return [image] if image.shape[2] == 3 else list(np.moveaxis(image, -1, 0))

    def _resized(self, frame: np.ndarray) -> np.ndarray:
        size = self._settings.resize
        return cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA) if size else frame

    def _shown(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """Take the steps of SB3's WarpFrame, and put the channels first."""
        if self._settings.grey:
            frames = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
        return np.concatenate([np.moveaxis(np.atleast_3d(self._resized(frame)), -1, 0) for frame in frames])

    def _shade(self, colour: Sequence[int], frame: np.ndarray) -> np.ndarray:
        """Give an RGB colour in the frame's terms, from 0 to 255."""
        pixel = np.array([[colour]], np.uint8)
        return (pixel if frame.ndim == 3 else cv2.cvtColor(pixel, cv2.COLOR_RGB2GRAY)).ravel().astype(np.float32)

    def _selected(self, frame: np.ndarray, selection: Selection) -> np.ndarray:
        mask = np.zeros(frame.shape[:2], bool)
        box = tuple(slice(*span) if span else slice(None) for span in (selection.y, selection.x))
        mask[box] = not selection.colour
        for colour in selection.colour or ():
            distance = abs(np.atleast_3d(frame[box]) * np.float32(255 / self._white) - self._shade(colour, frame))
            mask[box] |= (distance <= selection.tolerance + 0.5).all(axis=2)
        return mask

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
        """Give a function that labels the frame when it is first called."""
        snapshot = functools.cache(lambda: self._masks(frame))
        if isinstance(self._function, functools.partial):  # it may read the game, which moves on
            snapshot()
        return snapshot

    def _repainted(self, frame: np.ndarray, masks: Mapping[str, np.ndarray], edits: Sequence[Repaint]) -> np.ndarray:
        rgb = frame if frame.ndim == 3 else np.dstack([frame] * 3)
        for edit in edits:
            shade = edit.colour and np.broadcast_to(self._shade(edit.colour, frame) * self._white / 255, 3)
            colour: Any = None if shade is None else tuple(shade)
            rgb = repainted(rgb, masks, [edit._replace(objects=[n for n in edit.objects if n in masks], colour=colour)])
        return rgb if frame.ndim == 3 else np.ascontiguousarray(rgb[..., 0])

    def see(self, observation: Any, repaint: Sequence[Repaint]) -> Seen:
        """Give one step as the agent gets it, after any repainting."""
        frames = self._frames(observation)
        snapshots = self.snapshots = [self.snapshot(frame) for frame in frames]
        if repaint and self.objects:
            frames = [self._repainted(frame, masks(), repaint) for frame, masks in zip(frames, snapshots, strict=True)]
        self._newest, values = frames[-1], self._shown(frames)

        @functools.cache
        def masks() -> np.ndarray:
            """An object has each pixel to which it contributes at all."""
            shrunk = [[self._resized(s()[name].astype(np.float32)) > 0 for s in snapshots] for name in self.objects]
            by_frame = np.array(shrunk, bool).reshape(len(shrunk), len(frames), *values.shape[1:])
            return by_frame.repeat(len(values) // len(frames), axis=1)

        return Seen(values, masks)

    def faults(self, masks: np.ndarray) -> Iterator[str]:
        """Yield each reason why a stack with these masks is no sample."""
        return mask_faults(masks, self.objects)

    def picture(self) -> np.ndarray:
        """Give the newest frame as RGB bytes."""
        frame = np.atleast_3d(self._newest * (255 / self._white)).clip(0, 255).round().astype(np.uint8)
        return np.broadcast_to(frame, (*frame.shape[:2], 3)).copy()
