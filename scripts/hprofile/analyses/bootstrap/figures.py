"""The final shares with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hprofile.plots import style
from hprofile.plots.profiles import panels_by_method
from hprofile.stats.results import Results


def bootstrap(results: Results) -> style.Drawn:
    """Draw each agent's interval over samples beside its group's interval over seeds."""
    table, colours = results.table("bootstrap"), style.object_colours(results)

    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        for position, (name, colour) in enumerate(colours.items()):
            for over, span, width, size in (("samples", (-0.45, 0.1), 0.9, 2), ("seeds", (0.22, 0.22), 3, 5)):
                mine = rows[(rows["object"] == name) & (rows["over"] == over)]
                x = position + np.linspace(*span, len(mine) + 2)[1:-1]
                panel.vlines(x, mine["low"], mine["high"], colour, linewidth=width)
                panel.plot(x, mine["share"], "o", color=colour, markersize=size, markerfacecolor="white")

    figure = panels_by_method(results, table, draw)
    level = f"{100 * table['confidence'].iloc[0]:g}%"
    style.legend(
        figure,
        {},
        style.legend_entry(f"{level}, over samples", linewidth=0.9),
        style.legend_entry(f"{level}, over seeds", linewidth=3),
    )
    return figure, table
