"""An observation as an RGB picture, for figures and videos."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hprofile.arrays import as_dict


def first_image(observations: Any) -> Any:
    """Return the first input that is an image in a batch of observations, labels or maps, or else None."""
    return next((part for part in as_dict(observations).values() if np.ndim(part) == 4), None)


def picture(image: np.ndarray, channels: Sequence[int] = ()) -> np.ndarray:
    """Turn (channel, y, x) into RGB bytes. `channels` are its red, green and blue, or its one grey.

    Without them it is a stack of frames, drawn at full contrast with the older ones fainter.
    """
    if channels:
        shown = np.moveaxis(image[list(channels)], 0, -1) * (1.0 if image.dtype == np.uint8 else 255.0)
    else:
        newest = image[-1].astype(float)
        fading = np.linspace(0.3, 1, len(image))[:, None, None]
        shown = (newest + fading * (image - newest)).max(axis=0)[..., None]
        shown = 255 * shown / (shown.max() or 1)
    return np.broadcast_to(shown.clip(0, 255).round(), (*image.shape[1:], 3)).astype(np.uint8)


def places_of(labels: np.ndarray, objects: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Find each object's first pixel in the last of these (frame, y, x) labels that shows it.

    A place is (y, x), as parts of the image's sides.
    """
    places = {}
    for number, name in enumerate(objects, 1):
        if len(pixels := np.argwhere(labels[::-1] == number)):
            _, y, x = pixels[0]
            places[name] = y / labels.shape[1], x / labels.shape[2]
    return places


def newest(image: np.ndarray, settings: Mapping[str, Any]) -> np.ndarray:
    """Return the newest step of a sample's image, if the dataset's settings say that it is a window of several."""
    return np.split(image, settings.get("window", 1))[-1] if "burn_in" in settings else image
