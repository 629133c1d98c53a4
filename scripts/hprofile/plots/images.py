"""Frames with labels or saliency over them."""

from collections.abc import Mapping

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patheffects import withStroke

DIMMED = 0.6  # a picture under its saliency


def heat_colours(heat: np.ndarray) -> np.ndarray:
    """Turn saliency from 0 to 1 into RGBA in [0, 1]."""
    colours = mpl.colormaps["inferno"](0.25 + 0.75 * heat)
    colours[..., 3] = 0.9 * np.sqrt(heat)
    return colours


def _overlay(picture: np.ndarray | float, heat: np.ndarray) -> np.ndarray:
    colours, opacity = np.split(heat_colours(heat), [3], axis=-1)
    return (1 - opacity) * picture + opacity * colours


OVER_BLACK = mpl.colors.ListedColormap(_overlay(0, np.linspace(0, 1, 256)))  # for a colour bar


def show(panel: Axes, image: np.ndarray, title: str = "") -> None:
    """Draw an image without axes."""
    panel.imshow(image, interpolation="nearest")
    panel.set(xticks=[], yticks=[], title=title)
    panel.spines[:].set_visible(False)


def name_objects(panel: Axes, places: Mapping[str, tuple[float, float]]) -> None:
    """Write each object's name above it, but inside the picture. `places` is as `places_of` returns it."""
    outline = [withStroke(linewidth=1.2, foreground="black")]
    for name, (y, x) in places.items():
        panel.text(
            x,
            1 - y,
            name,
            transform=panel.transAxes,
            ha="left" if x < 0.3 else "center" if x < 0.7 else "right",
            va="top" if y < 0.07 else "bottom",
            size=6,
            color="white",
            path_effects=outline,
            clip_on=True,
        )


def grey(frame: np.ndarray) -> np.ndarray:
    """Turn a frame of grey bytes into RGB in [0, 1]."""
    return np.repeat(frame[..., None] / 255, 3, axis=-1)


def labeled(image: np.ndarray, labels: np.ndarray, colours: Mapping[str, str]) -> np.ndarray:
    """Paint the labels over a dimmed image. `colours` is in the order of the labels."""
    palette = np.array([(0, 0, 0), *map(to_rgb, colours.values())])
    return np.where(labels[..., None] > 0, palette[labels], 0.55 * image)


def scaled(saliency: np.ndarray) -> np.ndarray:
    """Divide a map by its own maximum."""
    heat = np.nan_to_num(saliency)
    return heat / (heat.max() or 1)


def with_saliency(picture: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """Lay a (y, x) map, scaled to its own maximum, over a picture of bytes. The result is RGB in [0, 1]."""
    return _overlay(DIMMED * picture / 255, scaled(saliency))
