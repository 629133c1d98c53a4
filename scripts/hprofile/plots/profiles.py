"""Profiles at the end of training."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hprofile.plots import style
from hprofile.stats import trajectories
from hprofile.stats.results import Results, tidy


def _panels(results: Results, table: pd.DataFrame, draw: Callable[[Axes, pd.DataFrame], None]) -> Figure:
    """Methods down, groups across, and objects along each x axis."""
    groups = style.groups(results)
    width = max(2.4, 0.135 * len(results.objects()))
    figure, axes = style.grid(
        len(results.methods), len(groups), width, 1.9 + (width > 2.4) * 0.5, sharex=True, sharey="row"
    )
    for row, method in zip(axes, results.methods, strict=True):
        for panel, group in zip(row, groups, strict=True):
            rows = table[(table["group"] == group) & (table["method"] == method)]
            draw(panel, rows) if len(rows) else style.empty(panel)
            style.slanted(panel, results.objects())
            panel.set(
                ylabel=f"Share of attention\n{method}",
                title=style.short(results, group) if method == results.first_method else "",
            )
            panel.label_outer()
        row[0].set_ylim(bottom=0)
    return figure


def bars(panel: Axes, rows: pd.DataFrame, x: str, y: str, colours: Mapping[str, str], spread: bool = True) -> None:
    """Means over agents. With `spread`, also ±1 standard deviation and a dot for each agent."""
    order = list(colours)
    options = {"errorbar": "sd" if spread else None, "err_kws": {"color": style.INK, "linewidth": 1}, "legend": False}
    sns.barplot(rows, x=x, y=y, hue=x, order=order, palette=dict(colours), saturation=1, ax=panel, **options)
    for position, name in enumerate(order if spread else ()):
        values = rows.loc[rows[x] == name, y]
        x_dots = position + np.linspace(-0.4, 0.4, len(values) + 2)[1:-1]
        panel.scatter(x_dots, values, s=8, c="white", edgecolor=style.INK, linewidth=0.5, zorder=3, clip_on=False)


def final(results: Results) -> style.Drawn:
    """Fig. 3c and 22."""
    table, colours = tidy(trajectories.final(results.trajectories), "share", "h"), style.object_colours(results)
    return _panels(results, table, lambda panel, rows: bars(panel, rows, "object", "share", colours)), table


def baselines(results: Results) -> style.Drawn:
    table, colours = results.table("baselines"), style.object_colours(results)
    marks = {
        "untrained_share": {"label": "untrained", "marker": "o", "markerfacecolor": "white", "markersize": 4.5},
        "area_share": {"label": "area alone", "marker": "_", "markersize": 16, "markeredgewidth": 1.5},
    }
    marks = {column: mark for column, mark in marks.items() if table[column].notna().any()}

    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        bars(panel, rows, "object", "share", colours, spread=False)
        for column, mark in reversed(marks.items()):
            means = rows.groupby("object")[column].mean().reindex(list(colours))
            panel.plot(means.to_numpy(), linestyle="", color=style.INK, clip_on=False, **mark)  # type: ignore[arg-type]

    figure = _panels(results, table, draw)
    style.legend(figure, {}, *(style.key(**mark) for mark in marks.values()))  # type: ignore[arg-type]
    return figure, table


def bootstrap(results: Results) -> style.Drawn:
    table, colours = results.table("bootstrap"), style.object_colours(results)

    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        for position, (name, colour) in enumerate(colours.items()):
            for over, span, width, size in (("samples", (-0.45, 0.1), 0.9, 2), ("seeds", (0.22, 0.22), 3, 5)):
                mine = rows[(rows["object"] == name) & (rows["over"] == over)]
                x = position + np.linspace(*span, len(mine) + 2)[1:-1]
                panel.vlines(x, mine["low"], mine["high"], colour, linewidth=width)
                panel.plot(x, mine["share"], "o", color=colour, markersize=size, markerfacecolor="white")

    figure = _panels(results, table, draw)
    level = f"{100 * table['confidence'].iloc[0]:g}%"
    style.legend(
        figure, {}, style.key(f"{level}, over samples", linewidth=0.9), style.key(f"{level}, over seeds", linewidth=3)
    )
    return figure, table


def background(results: Results) -> style.Drawn:
    """Fig. 18."""
    table, groups = results.table("background"), style.groups(results)
    colours = dict.fromkeys((name for name, m in results.methods.items() if m.pooling == "sum"), style.GREY)
    figure, axes = style.wrapped(len(groups), width=max(2.2, 0.42 * len(colours)), height=2.4, sharey=True)
    for panel, group in zip(axes, groups, strict=True):
        rows = table[table["group"] == group]
        bars(panel, rows, "method", "on_objects", colours)
        panel.axhline(rows["object_area"].mean(), color=style.INK, linestyle="--", linewidth=0.9)
        style.slanted(panel, list(colours))
        panel.set(title=style.short(results, group), ylabel="Saliency on objects", ylim=(0, 1.02))
    style.legend(figure, {}, style.key("objects' part of the area", linestyle="--", linewidth=0.9))
    return figure, table
