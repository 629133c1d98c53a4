"""An observation together with the full-size frames that made it, and the regions over which saliency is read."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from hprofile.environments.atari.games import Frame, region
from hprofile.environments.frames import DEPTH, SIZE
from hprofile.environments.repaint import Repaint, repainted


class Box(NamedTuple):
    """A rectangle in the 210×160 frame."""

    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        """The number of its pixels."""
        return self.width * self.height


class Region(NamedTuple):
    """One instance of a concept in one frame."""

    box: Box
    # The objects in it, which object saliency takes away one at a time. By default the box is one object.
    parts: Mapping[Hashable, Box] | None = None
    distance: float = np.nan  # from the agent

    @property
    def objects(self) -> Mapping[Hashable, Box]:
        """The boxes of the objects in it, by any key."""
        return {"": self.box} if self.parts is None else self.parts


class Shot(NamedTuple):
    """A frame that the agent gets to see, and all that it takes to draw it again."""

    frame: Frame
    picture: np.ndarray  # RGB
    masks: Callable[[], Mapping[str, np.ndarray]]
    sprites: Any  # as the game's `track` follows them, if it has that
    action: int
    before: Any  # the emulator's state, with the sprites


Finder = Callable[[Shot], Mapping[str, Region]]  # the instances that a frame shows, by name


def _grey(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Pool frames as MaxAndSkip does, and turn the result grey as SB3's WarpFrame does."""
    return cv2.cvtColor(functools.reduce(np.maximum, pictures), cv2.COLOR_RGB2GRAY)


def _shrunk(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (SIZE, SIZE), interpolation=cv2.INTER_AREA)


@functools.lru_cache(maxsize=1024)
def coverage(boxes: frozenset[Box]) -> np.ndarray:
    """Give how much of each resized pixel the boxes cover. With whole pixels a box's size would vary by place."""
    return _shrunk(np.any([region(*box) for box in boxes], axis=0).astype(np.float32))


class View:
    """The two frames that are pooled into one of the stack's."""

    def __init__(self, shots: Sequence[Shot], find: Finder) -> None:
        self.shots, self._find = shots, find
        self._grey = _grey([shot.picture for shot in shots])
        self.image = _shrunk(self._grey)

    @functools.cached_property
    def found(self) -> list[Mapping[str, Region]]:
        """The instances that each of the two frames shows."""
        return [self._find(shot) for shot in self.shots]

    def regions(self, instance: str) -> list[Region]:
        """List an instance's regions in the two frames. A sprite that flickers is in only one of them."""
        return [found[instance] for found in self.found if instance in found]

    def without(self, instance: str, part: Hashable, colour: tuple[int, int, int] | None) -> np.ndarray:
        """Draw the image again with one object's box filled."""
        boxes = [found[instance].objects.get(part) if instance in found else None for found in self.found]
        if colour and boxes[0] and len(set(boxes)) == 1:  # it stood still, so the pooling need not be redone
            (x, y, width, height), grey = boxes[0], self._grey.copy()
            grey[max(y, 0) : y + height, max(x, 0) : x + width] = _grey([np.array([[colour]], np.uint8)])
            return _shrunk(grey)
        pictures = [shot.picture for shot in self.shots]
        for index, (shot, box) in enumerate(zip(self.shots, boxes, strict=True)):
            if box:
                masks = {**({} if colour else shot.masks()), "": region(*box)}
                pictures[index] = repainted(shot.picture, masks, [Repaint([""], colour)])
        return _shrunk(_grey(pictures))


class Stack(NamedTuple):
    """The views of one observation, oldest first. Early in a life there are fewer than four, after zeros."""

    views: tuple[View, ...]

    def _stacked(self, images: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack([np.zeros_like(images[0])] * (DEPTH - len(images)) + list(images))

    @property
    def observation(self) -> np.ndarray:
        """What the agent sees."""
        return self._stacked([view.image for view in self.views])

    @property
    def shots(self) -> list[Shot]:
        """All of the full-size frames, oldest first."""
        return [shot for view in self.views for shot in view.shots]

    @property
    def instances(self) -> list[str]:
        """The instances that every view shows."""
        return sorted(set.intersection(*({name for found in view.found for name in found} for view in self.views)))

    def region(self, instance: str) -> Region:
        """Give an instance's region in the newest frame."""
        return self.views[-1].regions(instance)[-1]

    def weights(self, instance: str) -> np.ndarray:
        """Give the weights under which a map sums to its mean over the instance's box. Each frame has its own box."""
        weights = self._stacked([coverage(frozenset(r.box for r in view.regions(instance))) for view in self.views])
        return weights / weights.sum()

    def without(self, instance: str, part: Hashable, colour: tuple[int, int, int] | None) -> np.ndarray:
        """Give the observation with one object's box filled in every frame. None takes the colour around it."""
        return self._stacked([view.without(instance, part, colour) for view in self.views])
