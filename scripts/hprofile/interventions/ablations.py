"""The ways to take objects away from a policy. The simulator itself is untouched."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hprofile.arrays import NamedInputs
from hprofile.interventions.base import Intervention
from hprofile.interventions.screen import Colour, Screen

MOST_KNOWN_BACKGROUNDS = 64


def _shown(screen: Screen, objects: Sequence[str]) -> list[str]:
    """List those of the objects that have pixels on this screen. The others may belong to another input."""
    return [name for name in objects if name in screen.masks and screen.masks[name].any()]


@dataclass(frozen=True)
class Hide(Intervention):
    """Objects are painted over with the background around them, or with `fill` if that is given."""

    objects: Sequence[str]
    fill: float | None = None
    # An episode's backgrounds, by their surroundings. Most recur, and finding one takes as long as a frame of Atari.
    _known: dict[Hashable, np.ndarray | float] | None = field(default=None, repr=False, compare=False, kw_only=True)

    def for_episode(self) -> Self:
        return replace(self, _known={})

    def on_screen(self, screen: Screen) -> Screen:
        shown = _shown(screen, self.objects)
        edited = screen.copy()
        for name in shown:
            edited.paint(screen.masks[name], self._background(screen, name) if self.fill is None else self.fill)
        return edited

    def _background(self, screen: Screen, name: str) -> np.ndarray | float:
        if self._known is None:
            return screen.background(name)
        key = screen.surroundings(name)
        if key not in self._known:
            if len(self._known) == MOST_KNOWN_BACKGROUNDS:
                self._known.clear()
            self._known[key] = np.copy(screen.background(name))
        return self._known[key]


@dataclass(frozen=True)
class Recolour(Intervention):
    """Objects are painted in one colour."""

    objects: Sequence[str]
    colour: Colour

    def on_screen(self, screen: Screen) -> Screen:
        shown = _shown(screen, self.objects)
        edited = screen.in_colour().copy()
        value = edited.value_of(self.colour)
        for name in shown:
            edited.paint(screen.masks[name], value)
        return edited


@dataclass(frozen=True)
class Freeze(Hide):
    """Objects are hidden, and drawn where and as they first showed in the episode."""

    _first_seen: dict[str, Screen] = field(default_factory=dict, init=False, repr=False, compare=False)

    def on_screen(self, screen: Screen) -> Screen:
        for name in _shown(screen, self.objects):
            self._first_seen.setdefault(name, screen)
        edited = super().on_screen(screen)
        # The other objects pass in front, or they would be hidden too.
        free = ~screen.covered(except_by=self.objects)
        for name in self.objects:
            if name in screen.masks and (first := self._first_seen.get(name)):  # or else it is another input's
                mask = first.masks[name] & free
                edited.paint(mask, first.pixels[mask])
        return edited


@dataclass(frozen=True)
class Hold(Intervention):
    """Features of vectors are held at fixed values, such as their means.

    Attributes:
        features: By input, booleans that say which features are held. They may have a row for each of a batch.
        values: By input, the value of every feature.
    """

    features: NamedInputs
    values: NamedInputs

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        held = {name: np.where(mask, self.values[name], inputs[name]) for name, mask in self.features.items()}
        return inputs | held
