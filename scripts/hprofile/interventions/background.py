"""What lies behind an object, for every intervention and saliency method that hides one."""

from collections.abc import Callable

import cv2
import numpy as np

REACH = 3  # pixels around an object
MAIN_SHARE = 0.2  # of those pixels
_SQUARE = np.ones((2 * REACH + 1, 2 * REACH + 1), np.uint8)


def _commonest(colours: np.ndarray) -> np.ndarray:
    # One opaque value a pixel, which np.unique sorts far faster than rows.
    pixels = np.ascontiguousarray(colours).view(f"V{colours[0].nbytes}").ravel()
    _, first, counts = np.unique(pixels, return_index=True, return_counts=True)
    return colours[first[counts.argmax()]]


def box_around(mask: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and the columns that hold a (y, x) mask and all pixels near it."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    return np.s_[max(y - REACH, 0) : y + height + REACH, max(x - REACH, 0) : x + width + REACH]


def surrounding_colour(
    image: np.ndarray,
    mask: np.ndarray | None,
    labeled: np.ndarray,
    commonest: Callable[[np.ndarray], np.ndarray] = _commonest,
) -> np.ndarray:
    """Find the background at `mask` in a (y, x) or (y, x, channel) image, from the unlabeled pixels within 3 of it.

    That is the image's main background if it makes up a fifth of them, as for a ball in a corner of the walls.
    Otherwise it is their commonest colour: Ms. Pac-Man's maze is blue, but its status bar is black. Without a
    mask it is the main background.
    """
    near = image[:0, 0]
    if mask is not None:
        box = box_around(mask)
        near = image[box][cv2.dilate(mask[box].astype(np.uint8), _SQUARE).view(bool) & ~labeled[box]]
    local = commonest(near) if near.size else None
    # In these two cases both rules give the same colour, which saves the search for the main one.
    if local is not None and np.count_nonzero(near != local) < MAIN_SHARE * len(near) - 1:
        return local
    free = ~labeled
    if (
        local is not None
        and image.ndim == 2
        and np.count_nonzero((image == local) & free) > 0.8 * np.count_nonzero(free)
    ):
        return local
    unlabeled = np.flatnonzero(free)
    if not unlabeled.size:
        return np.zeros_like(image[0, 0])
    main = commonest(image.reshape(-1, *image.shape[2:])[unlabeled[:: unlabeled.size // 500 + 1]])
    if local is None or (near == main).reshape(len(near), -1).all(axis=1).mean() >= MAIN_SHARE:
        return main
    return local
