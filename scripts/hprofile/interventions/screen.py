"""A picture before any preprocessing, with the pixels of each object in it."""

import functools
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

import cv2
import numpy as np

from hprofile.interventions.background import box_around, surrounding_colour

Masks = Mapping[str, np.ndarray]  # booleans, by object
Snapshot = Callable[[], Masks]  # labels one picture. It is called late or never, since training needs no labels
Colour = tuple[int, int, int]

UNLABELED = ""  # stands for the pixels that are no object's, wherever an intervention takes the name of one


def shade(colour: Colour, like: np.ndarray) -> np.ndarray:
    """Return an RGB colour from 0 to 255, as it is or in grey, as a picture has its pixels."""
    pixel = np.array([[colour]], np.uint8)
    return (pixel if like.ndim == 3 else cv2.cvtColor(pixel, cv2.COLOR_RGB2GRAY)).ravel().astype(np.float32)


class Screen:
    """A (y, x, RGB) or grey (y, x) picture with (y, x) masks. `white` is the brightest value of its pixels."""

    backdrops: Collection[str] = ()  # the objects that lie behind all others

    def __init__(self, pixels: np.ndarray, snapshot: Snapshot, white: float = 255) -> None:
        self.pixels = pixels
        self.white = white
        self._snapshot = snapshot
        self._masks: Masks | None = None

    @property
    def masks(self) -> Masks:
        """The pixels of each object, whatever has been painted over them."""
        if self._masks is None:
            self._masks = self._snapshot()
        return self._masks

    @property
    def mask_shape(self) -> tuple[int, ...]:
        """The shape of each mask."""
        return self.pixels.shape[:2]

    def mask(self, name: str) -> np.ndarray:
        """Return an object's pixels, or the `UNLABELED` ones."""
        return ~self.covered() if name == UNLABELED else self.masks[name]

    def covered(self, except_by: Collection[str] = ()) -> np.ndarray:
        """Return the pixels that belong to any object but these."""
        covered = np.zeros(self.mask_shape, bool)
        for name, mask in self.masks.items():
            if name not in except_by:
                covered |= mask
        return covered

    def background(self, name: str) -> np.ndarray | float:
        """Return the value that an object's pixels would have without it."""
        return surrounding_colour(self.pixels, self.masks.get(name), self.covered(except_by=self.backdrops))

    def surroundings(self, name: str) -> Hashable:
        """Return a value that is equal wherever an object has the same shape, with the same pixels around it."""
        whole = self.mask(name)
        box = box_around(whole)
        mask = whole[box]
        return name, mask.shape, mask.tobytes(), self.pixels[box].tobytes()

    def value_of(self, colour: Colour) -> np.ndarray:
        """Return an RGB colour of bytes as one of this picture's pixels."""
        return shade(colour, self.pixels) * self.white / 255

    def in_colour(self) -> "Screen":
        """Return it with pixels that hold their colours themselves."""
        return self

    def copy(self) -> "Screen":
        """Return a screen with the same masks, whose pixels may be painted."""
        screen = object.__new__(type(self))
        # A stack of screens that all kept their masks would not fit the processor's cache. Few are asked for again.
        vars(screen).update(vars(self), pixels=self.pixels.copy(), _masks=None)
        return screen

    def paint(self, mask: np.ndarray, values: np.ndarray | float) -> None:
        """Give the mask's pixels one value, or one value each."""
        if self.pixels.shape == mask.shape:
            self.pixels[mask] = values
        else:  # with channels, NumPy is several times faster by indices than by booleans
            self.pixels.reshape(mask.size, -1)[np.flatnonzero(mask)] = values

    def take(self, mask: np.ndarray, pixels: np.ndarray) -> None:
        """Give the mask's pixels the values that they have in another picture."""
        np.copyto(self.pixels, pixels, where=mask if self.pixels.shape == mask.shape else mask[..., None])

    def picture(self) -> np.ndarray:
        """Return it as (y, x, RGB) bytes, for people."""
        scaled = (np.atleast_3d(self.pixels) * (255 / self.white)).clip(0, 255).round().astype(np.uint8)
        return np.broadcast_to(scaled, (*scaled.shape[:2], 3)).copy()

    def picture_masks(self) -> Masks:
        """Return the (y, x) masks of `picture`."""
        return self.masks


class Palette:
    """Up to 256 RGB colours, which pixels name by their index."""

    def __init__(self, colours: Sequence[Sequence[int]]) -> None:
        self.colours = np.array(colours, np.uint8)
        self._in_order = np.lexsort(self.colours.T[::-1])

    def commonest(self, indices: np.ndarray) -> np.ndarray:
        """Return the commonest of some indices. Of equals it is the one that would win among RGB pixels."""
        counts = np.bincount(indices, minlength=len(self.colours))
        return self._in_order[counts[self._in_order].argmax()].astype(np.uint8)

    @functools.cached_property
    def pooled_grey(self) -> np.ndarray:
        """At 256 i + j, the grey of the channel-wise maximum of the colours i and j."""
        colours = np.resize(self.colours, (256, 3))
        return cv2.cvtColor(np.maximum(colours[:, None], colours[None]), cv2.COLOR_RGB2GRAY).ravel()


class IndexedScreen(Screen):
    """A (y, x) picture of indices into a palette. It is several times faster to fetch, to edit and to pool than RGB."""

    def __init__(self, pixels: np.ndarray, snapshot: Snapshot, palette: Palette) -> None:
        super().__init__(pixels, snapshot)
        self.palette = palette

    def background(self, name: str) -> np.ndarray:
        return surrounding_colour(self.pixels, self.masks.get(name), self.covered(), self.palette.commonest)

    def in_colour(self) -> Screen:
        return Screen(self.palette.colours.take(self.pixels, axis=0), self._snapshot)

    def picture(self) -> np.ndarray:
        return self.in_colour().pixels
