"""An input that is a grid of symbols, as in MinAtar and MiniGrid."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hprofile.config.selections import Selection
from hprofile.environments.custom.inputs import Image, Seen
from hprofile.environments.labeled import MISSING
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError


class Grid(Image):
    """An object is the cells of a channel that are not zero, or the whole cells that have some value in a channel.

    Hiding it sets it to zero, which is "absent" in MinAtar and "unseen" in MiniGrid.
    """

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
        for name, selection in self._selections.items():
            masks[name] = free & self._cells(values, selection)
            free &= ~masks[name]
        return masks

    def see(self, observation: Any, repaint: Sequence[Repaint]) -> Seen:
        unedited = self._shown(self._frames(observation))
        masks = functools.cache(lambda: self._masks_of(unedited))
        self._values = unedited.copy()
        for edit in repaint:
            _remove(self._values, masks(), edit)
        self.snapshots = [lambda: {name: mask.max(axis=0) for name, mask in masks().items()}]
        return Seen(self._values, lambda: np.array(list(masks().values())))

    def picture(self) -> np.ndarray:
        """Give the grid in grey. A cell is the brighter the more of its channels are set."""
        brightest = np.maximum(self._values.max(axis=(1, 2), keepdims=True), 1)
        self._newest = (self._values / brightest).mean(axis=0) ** 0.5 * self._white
        return super().picture()

    def faults(self, masks: np.ndarray) -> Iterator[str]:
        frames = masks.reshape(len(masks), self._settings.depth, -1).max(axis=2)
        return (name + MISSING for name, shows in zip(self.objects, frames, strict=True) if not shows.all())


def _remove(values: np.ndarray, masks: dict[str, np.ndarray], edit: Repaint) -> None:
    """Hide or freeze the edit's objects, in place."""
    if edit.colour:
        raise HProfileError("channels and symbols have no colour to change. They can be hidden or frozen.")
    edited = [name for name in edit.objects if name in masks]
    for name in edited:
        if edit.stills is not None and masks[name].any():
            edit.stills.setdefault(name, (masks[name], values[masks[name]]))
        values[masks[name]] = 0
    others = np.any([np.zeros(values.shape, bool), *(masks[name] for name in masks if name not in edited)], axis=0)
    for where, symbols in (edit.stills[name] for name in edited if edit.stills and name in edit.stills):
        values[where & ~others] = symbols[~others[where]]
