"""What lies behind an object, for every method and intervention that hides one."""

import cv2
import numpy as np


def _commonest(colours: np.ndarray) -> np.ndarray:
    # One opaque value a pixel, which np.unique sorts far faster than rows.
    pixels = np.ascontiguousarray(colours).view(f"V{colours[0].nbytes}").ravel()
    _, first, counts = np.unique(pixels, return_index=True, return_counts=True)
    return colours[first[counts.argmax()]]


def surrounding_colour(image: np.ndarray, mask: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Find the background at `mask` in a (y, x) or (y, x, channel) image, from the unlabeled pixels within 3 of it.

    That is the image's main background if it makes up a fifth of them, as for a ball in a corner of the walls.
    Otherwise it is their commonest colour: Ms. Pac-Man's maze is blue, but its status bar is black.
    """
    unlabeled = np.flatnonzero(~labeled)
    if not unlabeled.size:
        return np.zeros_like(image[0, 0])
    main = _commonest(image.reshape(-1, *image.shape[2:])[unlabeled[:: unlabeled.size // 500 + 1]])
    near = image[cv2.dilate(mask.astype(np.uint8), np.ones((7, 7), np.uint8)).astype(bool) & ~labeled]
    if not near.size or (near == main).reshape(len(near), -1).all(axis=1).mean() >= 0.2:
        return main
    return _commonest(near)
