"""Profiles at the end of training."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hprofile.plots import style
from hprofile.stats.results import Results


def panels_by_method(results: Results, table: pd.DataFrame, draw: Callable[[Axes, pd.DataFrame], None]) -> Figure:
    """Draw a grid with methods down, groups across, and the objects along each x axis."""
    groups = style.group_names(results)
    width = max(2.4, 0.135 * len(results.objects()))
    figure, axes = style.grid(
        len(results.methods), len(groups), width, 1.9 + (width > 2.4) * 0.5, sharex=True, sharey="row"
    )
    for row, method in zip(axes, results.methods, strict=True):
        for panel, group in zip(row, groups, strict=True):
            rows = table[(table["group"] == group) & (table["method"] == method)]
            draw(panel, rows) if len(rows) else style.mark_undefined(panel)
            style.name_axis(panel, results.objects())
            panel.set(
                ylabel=f"Share of attention\n{method}",
                title=style.group_label(results, group) if method == results.first_method else "",
            )
            panel.label_outer()
        style.fit_y(*row)
    return figure


def bars(panel: Axes, rows: pd.DataFrame, x: str, y: str, colours: Mapping[str, str], spread: bool = True) -> None:
    """Draw the means over agents. `spread` adds ±1 standard deviation, and a dot for each agent."""
    order = list(colours)
    options = {"errorbar": "sd" if spread else None, "err_kws": {"color": style.INK, "linewidth": 1}, "legend": False}
    sns.barplot(rows, x=x, y=y, hue=x, order=order, palette=dict(colours), saturation=1, ax=panel, **options)
    for position, name in enumerate(order if spread else ()):
        values = rows.loc[rows[x] == name, y]
        x_dots = position + np.linspace(-0.4, 0.4, len(values) + 2)[1:-1]
        panel.scatter(x_dots, values, s=8, c="white", edgecolor=style.INK, linewidth=0.5, zorder=3, clip_on=False)
