"""An observation together with the full-size frames that made it, and the regions over which saliency is read."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ale_py import ALEState

from hprofile.environments.atari.games import ConsoleFrame, region
from hprofile.environments.atari.games.amidar import Sprite
from hprofile.environments.frames import DEPTH, SIZE, PooledScreens, resized
from hprofile.environments.stacking import Frame
from hprofile.errors import HProfileError
from hprofile.interventions import Hide, Screen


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


class Shot(Screen):
    """A screen that the agent gets to see, and all that it takes to draw it again."""

    frame: ConsoleFrame
    sprites: list[Sprite]  # as the game's `track` follows them. Only Amidar has any
    action: int
    before: tuple[ALEState, list[Sprite]]  # the emulator's state, and the sprites


Finder = Callable[[Shot], Mapping[str, Region]]  # the instances that a frame shows, by name
FrameFunction = Callable[[np.ndarray], np.ndarray]  # from a pooled RGB screen to one frame of the stack


@functools.lru_cache(maxsize=1024)
def coverage(boxes: frozenset[Box]) -> np.ndarray:
    """Return the part of each resized pixel that the boxes cover. In whole pixels, a box's size varies by place."""
    covered = np.any([region(*box) for box in boxes], axis=0).astype(np.float32)
    return resized(covered, (SIZE, SIZE))


def check_frame_function(frame: FrameFunction) -> None:
    """Refuse a function that crops or moves the picture, since a box's saliency would be read in the wrong place."""
    black = np.zeros((210, 160, 3), np.uint8)
    for box in (Box(8, 20, 16, 12), Box(130, 180, 16, 12)):
        changed = frame(np.where(region(*box)[..., None], np.uint8(255), black)) != frame(black)
        if not changed.any() or changed[coverage(frozenset([box])) == 0].any():
            raise HProfileError(
                "hypotheses need a `frame` that shrinks the whole screen, without cropping or turning it."
            )


class View(Frame):
    """One frame of the stack, with the two shots that are pooled into it."""

    def __init__(self, shots: Sequence[Shot], source: PooledScreens, find: Finder) -> None:
        super().__init__(source.draw(shots), functools.partial(source.label, shots))
        self.shots = shots
        self._source = source
        self._find = find

    @functools.cached_property
    def found(self) -> list[Mapping[str, Region]]:
        """The instances that each of the two frames shows."""
        return [self._find(shot) for shot in self.shots]

    def regions(self, instance: str) -> list[Region]:
        """List an instance's regions in the two frames. A sprite that flickers is in only one of them."""
        return [found[instance] for found in self.found if instance in found]

    def without(self, instance: str, part: Hashable, fill: int | None) -> np.ndarray:
        """Draw the frame again with one object's box hidden."""
        screens: list[Screen] = []
        for shot, found in zip(self.shots, self.found, strict=True):
            if box := found[instance].objects.get(part) if instance in found else None:
                masks = {**(shot.masks if fill is None else {}), "box": region(*box)}
                screens.append(Hide(["box"], fill).on_screen(Screen(shot.pixels, masks.copy)))
            else:
                screens.append(shot)
        return self._source.draw(screens)[0]


class Stack(NamedTuple):
    """The views of one observation, oldest first. Early in a life there are fewer than four, after zeros."""

    views: tuple[View, ...]

    def _stacked(self, images: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack([np.zeros_like(images[0])] * (DEPTH - len(images)) + list(images))

    @property
    def observation(self) -> np.ndarray:
        """What the agent sees."""
        return self._stacked([view.values[0] for view in self.views])

    @property
    def shots(self) -> list[Shot]:
        """All of the full-size frames, oldest first."""
        return [shot for view in self.views for shot in view.shots]

    @property
    def instances(self) -> list[str]:
        """The instances that every view shows."""
        return sorted(set.intersection(*({name for found in view.found for name in found} for view in self.views)))

    def region(self, instance: str) -> Region:
        """Return an instance's region in the newest frame."""
        return self.views[-1].regions(instance)[-1]

    def weights(self, instance: str) -> np.ndarray:
        """Return the weights under which a map sums to its mean over the instance's box, which each frame has anew."""
        weights = self._stacked([coverage(frozenset(r.box for r in view.regions(instance))) for view in self.views])
        return weights / weights.sum()

    def without(self, instance: str, part: Hashable, fill: int | None) -> np.ndarray:
        """Return the observation with one object's box hidden in every frame, as by `Hide`."""
        return self._stacked([view.without(instance, part, fill) for view in self.views])
