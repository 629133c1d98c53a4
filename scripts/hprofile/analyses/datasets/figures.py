"""Shares on constant and on online datasets (Fig. 6)."""

from hprofile.config.methods import dataset_pairs
from hprofile.plots import style
from hprofile.stats.results import Results, tidy_profiles


def datasets(results: Results) -> style.Drawn:
    """Draw each pair of methods in one panel, with the online one dashed."""
    groups = style.group_names(results)
    colours = style.object_colours(results)
    pairs = dataset_pairs(results.methods)
    shares = tidy_profiles(results.trajectories, "share")
    shares = shares[shares["method"].isin([method for pair in pairs for method in pair])]
    colours = style.largest_objects(shares, colours)
    figure, axes = style.grid(len(pairs), len(groups), height=2.2, sharex="col", sharey="row")
    for column, group in zip(axes.T, groups, strict=True):
        mine = shares[shares["group"] == group]
        for panel, pair in zip(column, pairs, strict=True):
            for method, line in zip(pair, ("-", "--"), strict=True):
                rows = mine[mine["method"] == method]
                style.mean_curves(panel, rows, "share", "object", colours, band=0, linestyle=line)
            panel.set(ylabel=f"Share of attention\n{pair[0]}")
        column[0].set(title=style.group_label(results, group))
        style.step_axis(column[-1], mine["step"], results)
    for panel in axes[:, 0]:
        style.fit_y(panel)
    style.legend(figure, colours, style.legend_entry("constant"), style.legend_entry("online", linestyle="--"))
    return figure, shares
