"""Δr along training (Fig. 2c)."""

from hprofile.plots import style
from hprofile.stats.results import Results


def perturbations(results: Results) -> style.Drawn:
    """Draw Δr along training, with a panel for each environment and condition."""
    table, colours = results.table("perturbations"), style.category_colours(results.study.algorithms)
    conditions = table.groupby(["environment", "condition"], sort=False)
    figure, axes = style.wrapped_grid(len(conditions), sharey=True)
    for panel, ((environment, condition), rows) in zip(axes, conditions, strict=True):
        for level in (0, -1):
            panel.axhline(level, color=style.GREY, linewidth=0.8, zorder=0)
        style.mean_curves(panel, rows, "delta_r", "algorithm", colours, marker="o", markersize=3.5)
        style.step_axis(panel, rows["step"], results)
        panel.set(title=f"{environment}: {condition}", ylabel="Δr")
    style.legend(figure, colours)
    return figure, table
