"""What lies behind an object, for every intervention and saliency method that hides one."""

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


def _around(image: np.ndarray, mask: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Return the colours of the unlabeled pixels near a mask. Only its bounding box is looked at, for speed."""
    marked = np.ascontiguousarray(mask).view(np.uint8)
    x, y, width, height = cv2.boundingRect(marked)
    box = np.s_[max(y - REACH, 0) : y + height + REACH, max(x - REACH, 0) : x + width + REACH]
    return image[box][cv2.dilate(marked[box], _SQUARE).view(bool) & ~labeled[box]]


def surrounding_colour(image: np.ndarray, mask: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Find the background at `mask` in a (y, x) or (y, x, channel) image, from the unlabeled pixels within 3 of it.

    That is the image's main background if it makes up a fifth of them, as for a ball in a corner of the walls.
    Otherwise it is their commonest colour: Ms. Pac-Man's maze is blue, but its status bar is black.
    """
    near = _around(image, mask, labeled)
    # Where nearly all have one colour, both rules give that one, and the whole image need not be searched.
    if near.size and np.count_nonzero(near != near[-1]) < MAIN_SHARE * len(near) - 1:
        return near[-1]
    unlabeled = np.flatnonzero(~labeled)
    if not unlabeled.size:
        return np.zeros_like(image[0, 0])
    main = _commonest(image.reshape(-1, *image.shape[2:])[unlabeled[:: unlabeled.size // 500 + 1]])
    if not near.size or (near == main).reshape(len(near), -1).all(axis=1).mean() >= MAIN_SHARE:
        return main
    return _commonest(near)
