"""The methods' rank agreement along training."""

import pandas as pd

from hprofile.plots import style
from hprofile.stats.results import Results, tidy


def agreement(results: Results) -> style.Drawn:
    """Draw each method's rank correlation with the first, with a panel for each group."""
    groups, (first, *others) = style.group_names(results), results.methods
    table: pd.DataFrame = results.table("agreement")
    table, colours = table[table["method"] == first], style.category_colours(others)
    # The table has no row where ρ is undefined, and a curve must not bridge such a checkpoint.
    checkpoints = tidy(results.trajectories, "profiled").query("profiled")[["agent", "group", "step"]]
    curves = checkpoints.merge(pd.DataFrame({"other": others}), how="cross").merge(table, how="left")
    figure, axes = style.wrapped_grid(len(groups), height=2.2, sharey=True)
    for panel, group in zip(axes, groups, strict=True):
        rows = curves[curves["group"] == group]
        panel.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
        style.mean_curves(panel, rows, "rho", "other", colours, band=0.1)
        style.step_axis(panel, rows["step"], results)
        panel.set(title=style.group_label(results, group), ylabel=f"Spearman's ρ with {first}")
    style.fit_y(*axes, low=-1, high=1)
    style.legend(figure, colours)
    return figure, table
