"""Curves along training."""

import pandas as pd

from hprofile.config.workflow import dataset_pairs
from hprofile.plots import style
from hprofile.stats.results import Results, tidy


def trajectories(results: Results) -> style.Drawn:
    """Fig. 2b, 3a, 14, 20 and 21."""
    groups, colours = style.groups(results), style.object_colours(results)
    scores, shares = tidy(results.trajectories, "score"), tidy(results.trajectories, "share")
    ratios = [0.7] + [1] * len(results.methods)
    figure, axes = style.grid(len(ratios), len(groups), height=1.7, sharex="col", sharey="row", height_ratios=ratios)
    for column, group in zip(axes.T, groups, strict=True):
        mine = shares[shares["group"] == group]
        style.bands(column[0], scores[scores["group"] == group], "score", "group", {group: style.INK})
        column[0].set(title=f"{style.short(results, group)} (n = {len(results.study.seeds)})", ylabel="Score")
        for panel, method in zip(column[1:], results.methods, strict=True):
            style.bands(panel, mine[mine["method"] == method], "share", "object", colours)
            panel.set(ylabel=f"Share of attention\n{method}")
        style.step_axis(column[-1], scores["step"].tolist() + mine["step"].tolist(), style.is_geometric(results))
    for panel in axes[1:, 0]:
        panel.set_ylim(0, min(panel.get_ylim()[1], 1.02))
    style.legend(figure, colours)
    return figure, shares.merge(scores, how="outer")


def scores(results: Results) -> style.Drawn:
    """Fig. 2d."""
    table, colours = tidy(results.trajectories, "score", "cut_off"), style.category_colours(results.study.algorithms)
    figure, axes = style.wrapped(len(results.environments))
    for panel, environment in zip(axes, results.environments, strict=True):
        rows = table[table["environment"] == environment]
        style.bands(panel, rows, "score", "algorithm", colours)
        style.step_axis(panel, rows["step"], style.is_geometric(results))
        panel.set(title=environment, ylabel="Score")
    style.legend(figure, colours)
    return figure, table


def perturbations(results: Results) -> style.Drawn:
    """Fig. 2c."""
    table, colours = results.table("perturbations"), style.category_colours(results.study.algorithms)
    conditions = table.groupby(["environment", "condition"], sort=False)
    figure, axes = style.wrapped(len(conditions), sharey=True)
    for panel, ((environment, condition), rows) in zip(axes, conditions, strict=True):
        for level in (0, -1):
            panel.axhline(level, color=style.GREY, linewidth=0.8, zorder=0)
        style.bands(panel, rows, "delta_r", "algorithm", colours, marker="o", markersize=3.5)
        style.step_axis(panel, rows["step"], style.is_geometric(results))
        panel.set(title=f"{environment}: {condition}", ylabel="Δr")
    style.legend(figure, colours)
    return figure, table


def datasets(results: Results) -> style.Drawn:
    """Fig. 6."""
    groups, colours, pairs = style.groups(results), style.object_colours(results), dataset_pairs(results.methods)
    shares = tidy(results.trajectories, "share")
    shares = shares[shares["method"].isin([method for pair in pairs for method in pair])]
    figure, axes = style.grid(len(pairs), len(groups), height=2.2, sharex="col", sharey="row")
    for column, group in zip(axes.T, groups, strict=True):
        mine = shares[shares["group"] == group]
        for panel, pair in zip(column, pairs, strict=True):
            for method, line in zip(pair, ("-", "--"), strict=True):
                style.bands(
                    panel, mine[mine["method"] == method], "share", "object", colours, errorbar=None, linestyle=line
                )
            panel.set(ylabel=f"Share of attention\n{pair[0]}")
        column[0].set(title=style.short(results, group))
        style.step_axis(column[-1], mine["step"], style.is_geometric(results))
    for panel in axes[:, 0]:
        panel.set_ylim(bottom=0)
    style.legend(figure, colours, style.key("constant"), style.key("online", linestyle="--"))
    return figure, shares


def agreement(results: Results) -> style.Drawn:
    groups, (first, *others) = style.groups(results), results.methods
    table: pd.DataFrame = results.table("agreement")
    table, colours = table[table["method"] == first], style.category_colours(others)
    figure, axes = style.wrapped(len(groups), height=2.2, sharey=True)
    for panel, group in zip(axes, groups, strict=True):
        rows = table[table["group"] == group]
        panel.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
        style.bands(panel, rows, "rho", "other", colours, err_kws={"alpha": 0.1, "linewidth": 0})
        style.step_axis(panel, rows["step"], style.is_geometric(results))
        panel.set(title=style.short(results, group), ylabel=f"Spearman's ρ with {first}", ylim=(-1.05, 1.05))
    style.legend(figure, colours)
    return figure, table
