"""The leading figure: all groups on the same axes, with a panel for each object."""

from hprofile.analyses.overview import has_one_checkpoint
from hprofile.analyses.overview.figures import profiles
from hprofile.analyses.overview.leading import grouped_if_many, leading_methods
from hprofile.plots import style
from hprofile.stats.background import attention, with_baselines
from hprofile.stats.results import Results, tidy, tidy_profiles

MOST_METHODS, MOST_PANELS = 2, 5


def finding(results: Results) -> style.Drawn:
    """Draw the return, and beside it the most prominent objects by the two leading methods."""
    if has_one_checkpoint(results.config, results.study):
        return profiles.final(results)
    data = grouped_if_many(results.trajectories)
    colours = style.category_colours(style.group_names(results))
    ordered = leading_methods(results)
    methods = sorted(ordered[1:], key=lambda name: results.methods[name].type == results.methods[ordered[0]].type)
    methods = [ordered[0], *methods][:MOST_METHODS]
    areas = with_baselines(results, data)["area_share"].mean("agent")
    drawn = data.assign(shown=attention(results, data), area_share=areas).sel({"method": methods})
    table = tidy_profiles(drawn, "shown", "share", "h", "area_share")
    peaks = table[table["method"] == methods[0]].groupby(["object", "group", "step"])["shown"].mean().dropna()
    largest = peaks.groupby("object").max().nlargest(MOST_PANELS).index
    objects = [name for name in data["object"].values.tolist() if name in largest or largest.empty][:MOST_PANELS]
    scores = tidy(data, "score")

    has_scores = int(len(scores) > 0)
    figure, axes = style.grid(len(methods), has_scores + len(objects), width=1.9, height=1.9)
    for row, method in zip(axes[:, has_scores:], methods, strict=True):
        for panel, name in zip(row, objects, strict=True):
            rows = table[(table["method"] == method) & (table["object"] == name)]
            style.mean_curves(panel, rows, "shown", "group", colours)
            panel.set(title=name, ylabel=style.method_label(results, method) if panel is row[0] else "")
            if not results.methods[method].has_scale:
                panel.axhline(
                    areas.sel({"method": method, "object": name}), color="grey", linestyle="--", linewidth=0.8
                )
                style.percent_axis(panel.yaxis)
            panel.tick_params(labelleft=panel is row[0])
        style.fit_y(*row, high=0.05)
    if has_scores:
        style.mean_curves(axes[0, 0], scores, "score", "group", colours)
        axes[0, 0].set(ylabel="Return")
    for panel in axes.flat:
        style.step_axis(panel, data["step"].values[data["profiled"].values.any(axis=0)], results)
    for unused in axes[1:, :has_scores].flat:
        unused.remove()
    keys = [style.legend_entry("area alone", linestyle="--", linewidth=0.8)] * any(
        not results.methods[m].has_scale for m in methods
    )
    style.legend(figure, {style.group_label(results, group): colour for group, colour in colours.items()}, *keys)
    return figure, table.drop(columns="shown").merge(scores, how="outer")
