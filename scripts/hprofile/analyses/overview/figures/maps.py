"""Saliency maps along training."""

import numpy as np
import pandas as pd

from hprofile.plots import style
from hprofile.plots.maps import MOST_STEPS, SIDE, colour_bar, draw_map, draw_observation, first_previews
from hprofile.stats.results import Results


def along_training(results: Results) -> style.Drawn:
    """Draw one sample's map at a few checkpoints, with a row for each group."""
    files = []
    for agent, maps in first_previews(results, results.first_method):
        kept = np.linspace(0, maps.sizes["step"] - 1, MOST_STEPS).round().astype(int)
        files.append((agent, maps.isel(sample=0, step=np.unique(kept)).copy(deep=True)))
    figure, axes = style.grid(len(files), 1 + max(maps.sizes["step"] for _, maps in files), SIDE, SIDE)
    tables = []
    for row, (agent, maps) in zip(axes, files, strict=True):
        draw_observation(row[0], maps.isel(step=-1), "observation")
        row[0].set_ylabel(style.group_label(results, agent["group"]))
        for panel, step in zip(row[1:], maps["step"].values, strict=False):
            title = f"{style.steps_text(step)} steps"
            tables.append(draw_map(panel, maps.sel(step=step), title, {"agent": agent["agent"], "step": step}))
        for panel in row[1 + maps.sizes["step"] :]:
            panel.set_axis_off()
    colour_bar(figure, axes)
    return figure, pd.concat(tables)
