"""Labels that follow any preprocessing: a feature is an object's if changing the object's pixels changes it.

The change is made on a board of black and white squares, and not on the real picture. So it shows whatever the
object's colour is, and the picture's darkest and brightest values stay put for code that stretches them. The object
turns white, which shows only on black squares, so a second board has the squares the other way round.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np

from hprofile.environments.labeled import mask_faults
from hprofile.errors import HProfileError

BOARDS = (0, 1)
SQUARES = 8  # along each side
WHOLE = 0.9  # of an observation, which is more than a local operation spreads a small object over
SMALL = 0.25  # of a picture


@functools.cache
def _board(shape: tuple[int, ...], board: int) -> np.ndarray:
    rows, columns = (np.arange(size) * SQUARES // size for size in shape[:2])
    return np.broadcast_to((255 * ((rows[:, None] + columns + board) % 2)).astype(np.uint8)[..., None], shape).copy()


def probe(shape: tuple[int, ...], board: int, mask: np.ndarray | None) -> np.ndarray:
    """Give one of the boards as a (y, x, RGB) picture of bytes, with the mask's pixels white."""
    picture = _board(shape, board).copy()
    if mask is not None:
        picture[mask] = 255
    return picture


def reach(
    seen: Callable[[int, str | None], np.ndarray], objects: Sequence[str], masks: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Give booleans (object, *observation). `seen` gives the observation of a board with one object on it, or none."""
    plain = [seen(board, None) for board in BOARDS]
    found = np.array([np.any([seen(board, name) != plain[board] for board in BOARDS], axis=0) for name in objects])
    for name, features in zip(objects, found, strict=True):
        if features.mean() > WHOLE and masks[name].mean() < SMALL:
            raise HProfileError(
                f"{name} changes nearly all of the observation, as it does if each frame is scaled by its own mean or"
                " spread, so its features cannot be told. Move that step into the Agent's `preprocess`."
            )
    return found


def faults(masks: np.ndarray, objects: Sequence[str], cropped: Collection[str]) -> Iterator[str]:
    """Yield the faults of (object, frame, y, x) masks. An object that is cropped away is not asked to show."""
    kept = [index for index, name in enumerate(objects) if name not in cropped]
    return mask_faults(masks[kept], [objects[index] for index in kept])


def labels_of(masks: np.ndarray) -> np.ndarray:
    """Turn (object, ...) booleans into labels. Where objects meet, the first has the feature."""
    return np.where(masks.any(axis=0), masks.argmax(axis=0) + 1, 0).astype(np.min_scalar_type(len(masks)))
