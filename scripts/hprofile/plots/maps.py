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

from hprofile.pictures import picture
from hprofile.plots import images, style
from hprofile.stats.results import Results

SIDE, MOST_STEPS = 1.55, 6


def _draw(panel: Axes, shown: xr.Dataset, title: str, columns: dict[str, Any]) -> pd.DataFrame:
    """Draw one sample's map, and return its pixels as rows."""
    saliency = shown["saliency"].values
    images.show(panel, images.with_saliency(shown["picture"].values, saliency), title)
    if np.isnan(saliency).all():
        style.empty(panel)
    y, x = np.indices(saliency.shape).reshape(2, -1)
    return pd.DataFrame(columns | {"y": y, "x": x, "saliency": saliency.ravel()})


def _first_seeds(results: Results, method: str) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    """The previews of each group's first agent."""
    groups = itertools.groupby(results.per_agent("previews", method), lambda file: file[0]["group"])
    return (next(files) for _, files in groups)


def _colour_bar(figure: Figure, axes: np.ndarray) -> None:
    bar = figure.colorbar(
        ScalarMappable(cmap=images.OVER_BLACK), ax=axes, shrink=min(1.6 / len(axes), 0.9), ticks=[0, 1]
    )
    bar.set_ticklabels(["0", "max"])
    bar.set_label("Saliency", labelpad=-12)


def along_training(results: Results) -> style.Drawn:
    files = []
    for agent, maps in _first_seeds(results, results.first_method):
        kept = np.linspace(0, maps.sizes["step"] - 1, MOST_STEPS).round().astype(int)
        files.append((agent, maps.isel(sample=0, step=np.unique(kept)).copy(deep=True)))
    figure, axes = style.grid(len(files), 1 + max(maps.sizes["step"] for _, maps in files), SIDE, SIDE)
    tables = []
    for row, (agent, maps) in zip(axes, files, strict=True):
        images.show(row[0], maps["picture"].values[-1], "observation")
        row[0].set_ylabel(style.short(results, agent["group"]))
        for panel, step in zip(row[1:], maps["step"].values, strict=False):
            title = f"{style.steps_text(step)} steps"
            tables.append(_draw(panel, maps.sel(step=step), title, {"agent": agent["agent"], "step": step}))
        for panel in row[1 + maps.sizes["step"] :]:
            panel.set_axis_off()
    _colour_bar(figure, axes)
    return figure, pd.concat(tables)


def side_by_side(results: Results) -> style.Drawn:
    """Table 4."""
    methods = [name for name, method in results.methods.items() if method.dataset == "constant"]
    figure, axes = style.grid(len(style.groups(results)), 1 + len(methods), SIDE, SIDE - 0.1)
    tables = []
    for column, method in enumerate(methods, start=1):
        for index, (agent, maps) in enumerate(_first_seeds(results, method)):
            shown, top = maps.isel(sample=0, step=-1), index == 0
            images.show(axes[index, 0], shown["picture"].values, "observation" * top)
            axes[index, 0].set_ylabel(style.short(results, agent["group"]))
            tables.append(_draw(axes[index, column], shown, method * top, {"agent": agent["agent"], "method": method}))
    _colour_bar(figure, axes)
    return figure, pd.concat(tables)


def neurons(results: Results) -> style.Drawn:
    """Fig. 5."""
    files = list(results.per_agent("neurons"))
    count = files[0][1].sizes["top"]
    figure, axes = style.grid(len(files), 2 + count, SIDE, SIDE + 0.1, width_ratios=[1, 1.2] + [1] * count)
    tables = []
    for row, (agent, found) in zip(axes, files, strict=True):
        shown = picture(found["observations"].values, results.config.environments[agent["environment"]].shown_channels)
        maps = xr.Dataset({"saliency": abs(found["saliency"]).sum("frame"), "picture": (("y", "x", "channel"), shown)})
        images.show(row[0], shown, "observation")
        row[0].set_ylabel(style.agent_label(results, agent))
        relevance, kept = found["relevance"].values, found["weight"].values != 0
        order = np.argsort(-np.abs(relevance), kind="stable")[: max(np.count_nonzero(relevance), 1)]
        row[1].bar(
            range(len(order)),
            relevance[order],
            width=1,
            linewidth=0,
            color=np.where(kept[order], style.INK, style.GREY),
        )
        row[1].set(title=f"{kept.sum()} of {len(kept)} kept", xlabel="Neuron, by rank", ylabel="Relevance")
        for panel, neuron in zip(row[2:], found["top"].values, strict=True):
            title = f"neuron {neuron}\nR = {relevance[neuron]:.2g}"
            tables.append(_draw(panel, maps.sel(top=neuron), title, {"agent": agent["agent"], "neuron": neuron}))
            panel.title.set_fontsize("small")
    _colour_bar(figure, axes)
    return figure, pd.concat(tables)
