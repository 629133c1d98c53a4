"""The ways to take objects away from a policy. The simulator itself is untouched."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hprofile.arrays import NamedInputs
from hprofile.interventions.base import Intervention
from hprofile.interventions.screen import UNLABELED, Colour, Screen
from hprofile.user_code import name_of, reporting_errors_of

MOST_KNOWN_BACKGROUNDS = 64


def _shown(screen: Screen, objects: Sequence[str]) -> list[str]:
    """List those of the objects that have pixels on this screen. The others may belong to another input."""
    return [name for name in objects if (name in screen.masks or name == UNLABELED) and screen.mask(name).any()]


@dataclass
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
            edited.paint(screen.mask(name), self._background(screen, name) if self.fill is None else self.fill)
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


@dataclass
class Recolour(Intervention):
    """Objects are painted in one colour."""

    objects: Sequence[str]
    colour: Colour

    def on_screen(self, screen: Screen) -> Screen:
        shown = _shown(screen, self.objects)
        edited = screen.in_colour().copy()
        value = edited.value_of(self.colour)
        for name in shown:
            edited.paint(screen.mask(name), value)
        return edited


@dataclass
class Freeze(Hide):
    """Objects are hidden, and drawn where and as they first showed in the episode."""

    _first_seen: dict[Hashable, Screen] = field(default_factory=dict, init=False, repr=False, compare=False)

    def on_screen(self, screen: Screen) -> Screen:
        image = (screen.mask_shape, *screen.masks)  # an observation may have several
        for name in _shown(screen, self.objects):
            self._first_seen.setdefault((name, *image), screen)
        edited = super().on_screen(screen)
        # The other objects pass in front, or they would be hidden too.
        free = ~screen.covered(except_by=self.objects)
        for name in self.objects:
            if first := self._first_seen.get((name, *image)):
                edited.take(first.mask(name) & free, first.pixels)
        return edited


@dataclass
class Move(Hide):
    """Objects are hidden, and drawn at another place that the seed picks. They pass behind the other objects."""

    seed: tuple[int, ...] = field(kw_only=True)

    def on_screen(self, screen: Screen) -> Screen:
        edited = super().on_screen(screen)
        free = ~screen.covered(except_by=[*self.objects, *screen.backdrops])
        for name in _shown(screen, self.objects):
            mask = screen.mask(name)
            axes = mask.ndim - 2, mask.ndim - 1  # a grid's masks have channels first
            offset = self._offset(mask.reshape(-1, *mask.shape[-2:]).max(axis=0))
            edited.take(np.roll(mask, offset, axes) & free, np.roll(screen.pixels, offset, axes))
        return edited

    def _offset(self, mask: np.ndarray) -> tuple[int, ...]:
        """Choose a move within the picture, by whole lengths of the object, so that a tile stays on its grid."""
        moves = []
        for places, length in zip(np.nonzero(mask), mask.shape, strict=True):
            size = np.ptp(places) + 1
            moves.append(range(-(places.min() // size) * size, length - places.max(), size))
        offsets = [offset for offset in itertools.product(*moves) if any(offset)] or [(0, 0)]
        return offsets[np.random.default_rng(self.seed).integers(len(offsets))]


@dataclass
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


# Takes a picture or a vector, booleans that say which of its pixels or features to change, and a random generator.
# Returns an array of the same shape, of which only those are used.
Transformation = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


@dataclass
class Transform(Intervention):
    """Objects get the values that a function gives them. `features` are as for `Hold`."""

    objects: Sequence[str]
    features: NamedInputs
    function: Transformation
    seed: tuple[int, ...]

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)

    def for_episode(self) -> Self:
        return replace(self)

    def on_screen(self, screen: Screen) -> Screen:
        if not (shown := _shown(screen, self.objects)):
            return screen
        mask = np.any([screen.mask(name) for name in shown], axis=0)
        edited = screen.in_colour().copy()
        edited.take(mask, self._values(edited.pixels, mask))
        return edited

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        changed = {name: mask for name, mask in self.features.items() if mask.any()}
        return Hold(changed, {name: self._values(inputs[name], changed[name]) for name in changed}).on_observation(
            inputs
        )

    def _values(self, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        with reporting_errors_of(name_of(self.function)):
            return np.broadcast_to(self.function(values.copy(), mask, self._rng), values.shape).astype(values.dtype)


def zero(values: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return zeros, which in a picture are black."""
    return np.zeros_like(values)


def noise(values: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return standard normal features, or pixels that are uniform from black to white."""
    if values.ndim == 1:
        return rng.standard_normal(values.shape)
    return rng.integers(256, size=values.shape) if values.dtype == np.uint8 else rng.random(values.shape)
