"""The final shares beside their baselines."""

import pandas as pd
from matplotlib.axes import Axes

from hprofile.plots import style
from hprofile.plots.profiles import bars, panels_by_method
from hprofile.stats.results import Results


def baselines(results: Results) -> style.Drawn:
    """Draw the final shares as bars, with a mark for each baseline."""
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

    figure = panels_by_method(results, table, draw)
    style.legend(figure, {}, *(style.legend_entry(**mark) for mark in marks.values()))  # type: ignore[arg-type]
    return figure, table
