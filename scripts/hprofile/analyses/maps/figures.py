"""The methods' maps side by side (Table 4)."""

import pandas as pd

from hprofile.plots import style
from hprofile.plots.maps import SIDE, colour_bar, draw_map, draw_observation, first_previews
from hprofile.stats.results import Results


def side_by_side(results: Results) -> style.Drawn:
    """Draw one sample's last map by each method, with a row for each group."""
    methods = [name for name, method in results.methods.items() if method.dataset == "constant"]
    figure, axes = style.grid(len(style.group_names(results)), 1 + len(methods), SIDE, SIDE - 0.1)
    tables = []
    for column, method in enumerate(methods, start=1):
        for index, (agent, maps) in enumerate(first_previews(results, method)):
            shown, top = maps.isel(sample=0, step=-1), index == 0
            if column == 1:
                draw_observation(axes[index, 0], shown, "observation" * top)
            axes[index, 0].set_ylabel(style.group_label(results, agent["group"]))
            tables.append(
                draw_map(axes[index, column], shown, method * top, {"agent": agent["agent"], "method": method})
            )
    colour_bar(figure, axes)
    return figure, pd.concat(tables)
