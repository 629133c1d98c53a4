"""An input that is a grid of symbols, as in MinAtar and MiniGrid."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hprofile.config.selections import Selection
from hprofile.environments.custom.image import Image
from hprofile.environments.labels import MISSING
from hprofile.errors import HProfileError
from hprofile.interventions.screen import Colour, Masks, Screen


class GridScreen(Screen):
    """A (channels, y, x) grid, whose masks have that shape too."""

    @property
    def mask_shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def background(self, name: str) -> float:
        return 0  # "absent" in MinAtar, and "unseen" in MiniGrid

    def surroundings(self, name: str) -> None:
        return None

    def value_of(self, colour: Colour) -> np.ndarray:
        raise HProfileError("channels and symbols have no colour to change. They can be hidden or frozen.")

    def picture(self) -> np.ndarray:
        """Return the grid in grey. A cell is the brighter the more of its channels are set."""
        brightest = np.maximum(self.pixels.max(axis=(1, 2), keepdims=True), 1)
        return Screen((self.pixels / brightest).mean(axis=0) ** 0.5, dict, white=1).picture()

    def picture_masks(self) -> Masks:
        return {name: mask.max(axis=0) for name, mask in self.masks.items()}


class Grid(Image):
    """An object is the cells of a channel that are not zero, or the whole cells that have some value in a channel."""

    def _check(self, frames: Sequence[np.ndarray]) -> None:
        self.rgb, channels = False, len(self._shown(frames))
        if self._settings.grey or self._settings.resize or self._settings.labels:
            raise HProfileError("'grey', 'resize' and 'labels' are for pictures, and not for channels or symbols.")
        for name, selection in self._selections.items():
            if selection.channel is None or selection.colour or selection.features:
                raise HProfileError(
                    f"objects.{name}: in a grid of symbols every object has a 'channel', and no colour."
                )
            if selection.channel >= channels:
                raise HProfileError(f"objects.{name}.channel: the channels run from 0 to {channels - 1}.")

    def _depth(self, channels: int) -> int:
        """Count the frames that a wrapper has stacked, unless the objects name the channels of several."""
        key = next(iter(self._selections.values())).input
        stack = self._settings.found.stacks.get(key)
        depth = stack.depth if stack and channels % stack.depth == 0 else 1
        return depth if all((one.channel or 0) < channels // depth for one in self._selections.values()) else 1

    def _cells(self, values: np.ndarray, selection: Selection) -> np.ndarray:
        mask, plane = np.zeros(values.shape, bool), values[selection.channel or 0]
        box = tuple(slice(*span) if span else slice(None) for span in (selection.y, selection.x))
        if selection.value:
            mask[:, *box] = np.isin(plane, selection.value)[box]
        else:
            mask[selection.channel, *box] = plane[box] != 0
        return mask

    def _masks_of(self, values: np.ndarray) -> dict[str, np.ndarray]:
        masks, free = {}, np.ones(values.shape, bool)
        frames = np.split(values, self._depth(len(values)))
        for name, selection in self._selections.items():
            masks[name] = free & np.concatenate([self._cells(frame, selection) for frame in frames])
            free &= ~masks[name]
        return masks

    def _screens(self, observation: ArrayLike) -> list[Screen]:
        values = np.ascontiguousarray(self._shown(self._frames(observation)))
        return [GridScreen(values, functools.partial(self._masks_of, values))]

    def _values(self, screens: Sequence[Screen]) -> np.ndarray:
        return screens[0].pixels

    def _label(self, screens: Sequence[Screen]) -> np.ndarray:
        return np.array(list(screens[0].masks.values()))

    def faults(self, masks: np.ndarray) -> Iterator[str]:
        frames = masks.reshape(len(masks), self._settings.depth, -1).max(axis=2)
        return (name + MISSING for name, shows in zip(self.objects, frames, strict=True) if not shows.all())
