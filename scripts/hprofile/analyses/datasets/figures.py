"""Shares on constant and on online datasets (Fig. 6)."""

from hprofile.config.methods import dataset_pairs
from hprofile.plots import style
from hprofile.stats.results import Results, tidy


def datasets(results: Results) -> style.Drawn:
    """Draw each pair of methods in one panel, with the online one dashed."""
    groups = style.group_names(results)
    colours = style.object_colours(results)
    pairs = dataset_pairs(results.methods)
    shares = tidy(results.trajectories, "share")
    shares = shares[shares["method"].isin([method for pair in pairs for method in pair])]
    colours = style.largest_objects(shares, colours)
    figure, axes = style.grid(len(pairs), len(groups), height=2.2, sharex="col", sharey="row")
    for column, group in zip(axes.T, groups, strict=True):
        mine = shares[shares["group"] == group]
        for panel, pair in zip(column, pairs, strict=True):
            for method, line in zip(pair, ("-", "--"), strict=True):
                style.mean_curves(
                    panel, mine[mine["method"] == method], "share", "object", colours, errorbar=None, linestyle=line
                )
            panel.set(ylabel=f"Share of attention\n{pair[0]}")
        column[0].set(title=style.group_label(results, group))
        style.step_axis(column[-1], mine["step"], results)
    for panel in axes[:, 0]:
        panel.set_ylim(bottom=0)
    style.legend(figure, colours, style.legend_entry("constant"), style.legend_entry("online", linestyle="--"))
    return figure, shares
