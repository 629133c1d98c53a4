"""Objects that come from a donor episode: they look and move as usual, but tell nothing about this one."""

import itertools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hprofile.arrays import NamedInputs
from hprofile.interventions.base import Intervention
from hprofile.interventions.screen import UNLABELED, Screen


def _kind_of(screen: Screen) -> int:
    """Return a number that tells the screens of one input from those of another."""
    return zlib.crc32(repr((screen.pixels.shape, *screen.masks)).encode())


class Tape:
    """All that a policy was shown in one episode, step by step: its vectors, and its screens with their labels."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        """`arrays` are those of `Taping.arrays`."""
        self._arrays = arrays
        self.vectors = [arrays[name] for name in arrays if name.startswith("vector")]  # each is (step, feature)

    def __len__(self) -> int:
        return len(self._arrays["first_screens"]) - 1

    def __repr__(self) -> str:
        return f"Tape({[zlib.crc32(np.ascontiguousarray(array).data) for array in self._arrays.values()]})"

    @property
    def has_unlabeled_pixels(self) -> bool:
        """Whether any of its screens shows something that is no object."""
        return bool(self._arrays["has_unlabeled_pixels"])

    def counterpart(self, screen: Screen, step: int, position: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the pixels and the labels that correspond to a step's screen of this position, of the same input."""
        first, last = self._arrays["first_screens"][step : step + 2]
        alike = first + np.flatnonzero(self._arrays["kinds"][first:last] == _kind_of(screen))
        index = alike[position % len(alike)]
        start, end = self._arrays["offsets"][index : index + 2]
        content = zlib.decompress(self._arrays["packed"][start:end].data)
        pixels = np.frombuffer(content, screen.pixels.dtype, screen.pixels.size).reshape(screen.pixels.shape)
        labels = np.frombuffer(content, np.min_scalar_type(len(screen.masks)), offset=pixels.nbytes)
        return pixels, labels.reshape(screen.mask_shape)


@dataclass
class Taping(Intervention):
    """An intervention that changes nothing, and notes all that passes for a `Tape`."""

    _vectors: list[list[np.ndarray]] = field(default_factory=list, init=False, repr=False)
    _screens: list[tuple[int, bytes, bool]] = field(default_factory=list, init=False, repr=False)
    _first_screens: list[int] = field(default_factory=lambda: [0], init=False, repr=False)

    def for_episode(self) -> Self:
        return replace(self)

    def on_screen(self, screen: Screen) -> Screen:
        labels = np.zeros(screen.mask_shape, np.min_scalar_type(len(screen.masks)))
        for label, mask in enumerate(screen.masks.values(), 1):
            labels[mask] = label
        packed = zlib.compress(screen.pixels.tobytes() + labels.tobytes(), level=1)
        self._screens.append((_kind_of(screen), packed, not labels.all()))
        return screen

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        self._vectors.append([values for values in inputs.values() if values.ndim == 1])
        self._first_screens.append(len(self._screens))
        return inputs

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the episode as plain arrays, without its last observation, on which the policy never acted."""
        steps = max(len(self._vectors) - 1, 1)
        kinds, packed, unlabeled = zip(*self._screens, strict=True) if self._screens else ((), (), ())
        vectors = {f"vector{i}": np.array(one) for i, one in enumerate(zip(*self._vectors[:steps], strict=True))}
        return vectors | {
            "first_screens": np.array(self._first_screens[: steps + 1]),
            "kinds": np.array(kinds, np.uint32),
            "offsets": np.array([0, *itertools.accumulate(map(len, packed))]),
            "packed": np.frombuffer(b"".join(packed), np.uint8),
            "has_unlabeled_pixels": np.array(any(unlabeled)),
        }


@dataclass
class Resample(Intervention):
    """Objects are as in a donor episode, which is played on from a step, and from its start once it has ended.

    Attributes:
        objects: Those on the screen. They may include `UNLABELED`.
        features: For each vector input, in order, booleans that say which features are the objects'.
        donor: Another unaltered episode of the same policy.
        step: The donor's step that is shown next. If it started at 0, a clock would keep its information.
        has_changed: Whether the policy has been shown anything but what it would have seen.
    """

    objects: Sequence[str]
    features: NamedInputs
    donor: Tape
    step: int
    has_changed: bool = field(default=False, init=False, repr=False)
    _screens_shown: list[int] = field(default_factory=list, init=False, repr=False)  # their kinds, in this step

    def for_episode(self) -> Self:
        return replace(self)

    def on_screen(self, screen: Screen) -> Screen:
        own = [name for name in self.objects if name in screen.masks or name == UNLABELED]
        if not own:
            return screen
        kind = _kind_of(screen)
        pixels, labels = self.donor.counterpart(screen, self.step, self._screens_shown.count(kind))
        self._screens_shown.append(kind)
        edited = _with_donors_objects(screen, own, pixels, labels)
        self.has_changed = self.has_changed or not np.array_equal(edited.pixels, screen.pixels)
        return edited

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        shown = dict(inputs)
        for (name, mask), donor in zip(self.features.items(), self.donor.vectors, strict=True):
            shown[name] = np.where(mask, donor[self.step], inputs[name])
            self.has_changed = self.has_changed or not np.array_equal(shown[name], inputs[name])
        self.step = (self.step + 1) % len(self.donor)
        self._screens_shown.clear()
        return shown


def _with_donors_objects(screen: Screen, objects: Sequence[str], pixels: np.ndarray, labels: np.ndarray) -> Screen:
    """Let the objects leave their places and appear at the donor's, as `swap` does with one. Nothing else changes.

    So they pass behind the screen's other objects. Where the donor has another object in an old place, the background
    shows there, unless that other object only covers one that has not moved.
    """
    passable = {*objects, *screen.backdrops}
    others = screen.covered(except_by=passable)
    names = [UNLABELED, *screen.masks]
    donors_others = np.zeros_like(others)
    for label, name in enumerate(names[1:], 1):
        if name not in passable:
            donors_others |= labels == label
    places = np.zeros_like(others)
    edited = screen.copy()
    for name in objects:
        ours, theirs = screen.mask(name), labels == names.index(name)
        places |= ours | theirs
        covered = ours & donors_others
        if name != UNLABELED and covered.any() and (theirs & ~ours).any():
            edited.paint(covered, screen.background(name))
    edited.take(places & ~others & ~donors_others, pixels)
    return edited
