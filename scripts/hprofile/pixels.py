"""What lies behind an object, for every method and intervention that hides one."""

import cv2
import numpy as np


def surrounding_colour(image: np.ndarray, mask: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """The commonest colour of the unlabeled pixels within 3 of `mask`, in a (y, x) or (y, x, channel) image.

    A game has several backgrounds: Ms. Pac-Man's maze is blue and its status bar black.
    """
    near = cv2.dilate(mask.astype(np.uint8), np.ones((7, 7), np.uint8)).astype(bool)
    for candidates in (near & ~labeled, ~labeled):
        if candidates.any():
            colours = image[candidates]
            # One opaque value a pixel, which np.unique sorts far faster than rows.
            whole = np.ascontiguousarray(colours).view(f"V{colours[0].nbytes}").ravel()
            _, first, counts = np.unique(whole, return_index=True, return_counts=True)
            return colours[first[counts.argmax()]]
    return np.zeros_like(image[0, 0])
