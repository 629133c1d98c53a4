"""Labels that follow any preprocessing: a feature is an object's if changing the object's pixels changes it.

The change is made on a board, and not on the real picture, so it shows whatever the object's colour is. Code that we
do not know gets a board of black and white squares, whose darkest and brightest values stay put in case it stretches
them. The object turns white, which shows only on black squares, so a second board has the squares the other way round.
"""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.errors import HProfileError
from hprofile.interventions.screen import Masks

MISSING = " was missing"  # ends the fault of an observation that lacks an object

BLACK = ("black",)  # which is enough for preprocessing that only takes means of pixels
CHEQUERED = ("even", "odd")
SQUARES = 8  # along each side
WHOLE = 0.9  # of an observation, which is more than a local operation spreads a small object over
SMALL = 0.25  # of a picture


@functools.cache
def _board(shape: tuple[int, ...], board: str) -> np.ndarray:
    picture = np.zeros(shape, np.uint8)
    if board in CHEQUERED:
        rows, columns = (np.arange(size) * SQUARES // size for size in shape[:2])
        picture[(rows[:, None] + columns + CHEQUERED.index(board)) % 2 == 1] = 255
    return picture


class Probe(NamedTuple):
    """A board with one object on it in white, or with none."""

    board: str
    name: str | None = None

    def draw(self, shape: tuple[int, ...], masks: Masks) -> np.ndarray:
        """Return it as a picture of bytes, (y, x) or (y, x, RGB)."""
        picture = _board(shape, self.board).copy()
        if self.name is not None:
            picture[masks[self.name]] = 255
        return picture


def affected_features(
    preprocess: Callable[[Probe], np.ndarray], objects: Sequence[str], boards: Sequence[str]
) -> np.ndarray:
    """Return booleans (object, *frame). `preprocess` returns the frame that the policy would get for a probe."""
    empty = [preprocess(Probe(board)) for board in boards]
    affected = np.zeros((len(objects), *empty[0].shape), bool)
    for features, name in zip(affected, objects, strict=True):
        for board, without in zip(boards, empty, strict=True):
            features |= preprocess(Probe(board, name)) != without
    return affected


def check_local(affected: np.ndarray, objects: Sequence[str], masks: Masks) -> None:
    """Refuse preprocessing that spreads a small object over the whole observation."""
    for name, features in zip(objects, affected, strict=True):
        if features.mean() > WHOLE and masks[name].mean() < SMALL:
            raise HProfileError(
                f"{name} changes nearly all of the observation, as it does if each frame is scaled by its own mean or"
                " spread, so its features cannot be told. Move that step into the Agent's `preprocess`."
            )


def labels_of(masks: np.ndarray) -> np.ndarray:
    """Turn (object, ...) booleans into labels. Where objects meet, the first has the feature."""
    labels = np.zeros(masks.shape[1:], np.min_scalar_type(len(masks)))
    for label in range(len(masks), 0, -1):
        labels[masks[label - 1]] = label
    return labels


def mask_faults(masks: np.ndarray, objects: Sequence[str], cropped: Collection[str] = ()) -> Iterator[str]:
    """Yield each object that is missing from a frame of these (object, frame, y, x) masks, and each two that meet.

    An object that is cropped away is not asked to show.
    """
    kept = [index for index, name in enumerate(objects) if name not in cropped]
    for index in kept:
        if not masks[index].any(axis=(1, 2)).all():
            yield objects[index] + MISSING
    shared = masks[:, masks.sum(axis=0, dtype=np.uint8) > 1]
    for a, b in itertools.combinations(kept, 2):
        if (shared[a] & shared[b]).any():
            yield f"{objects[a]} overlapped {objects[b]}"
