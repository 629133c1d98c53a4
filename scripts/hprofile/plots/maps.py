"""Saliency maps over the frames that they explain."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from hprofile.plots import images, style
from hprofile.stats.results import Results

SIDE = 1.55  # inches, of one map
MOST_STEPS = 6  # checkpoints in a row of maps


def places_in(shown: xr.Dataset) -> dict[str, tuple[float, float]]:
    """Return where each object is in one sample's picture. The previews of earlier releases do not say."""
    if "place" not in shown:
        return {}
    places = zip(shown["object"].values.tolist(), shown["place"].values.round(3).tolist(), strict=True)
    return {name: (y, x) for name, (y, x) in places if not np.isnan(y)}


def draw_observation(panel: Axes, shown: xr.Dataset, title: str) -> None:
    """Draw one sample's picture, with its objects' names."""
    images.show(panel, shown["picture"].values, title)
    images.name_objects(panel, places_in(shown))


def draw_map(panel: Axes, shown: xr.Dataset, title: str, columns: dict[str, object]) -> pd.DataFrame:
    """Draw one sample's map, and return its pixels as rows."""
    saliency = shown["saliency"].values
    images.show(panel, images.with_saliency(shown["picture"].values, saliency), title)
    if np.isnan(saliency).all():
        style.mark_undefined(panel)
    y, x = np.indices(saliency.shape).reshape(2, -1)
    return pd.DataFrame(columns | {"y": y, "x": x, "saliency": saliency.ravel()})


def first_previews(results: Results, method: str) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    """Yield the previews of each group's first agent."""
    groups = itertools.groupby(results.per_agent("previews", method), lambda file: file[0]["group"])
    return (next(files) for _, files in groups)


def colour_bar(figure: Figure, axes: np.ndarray) -> None:
    """Add the colour bar that all maps share."""
    bar = figure.colorbar(
        ScalarMappable(cmap=images.OVER_BLACK), ax=axes, shrink=min(1.6 / len(axes), 0.9), ticks=[0, 1]
    )
    bar.set_ticklabels(["0", "max"])
    bar.set_label("Saliency", labelpad=-12)
