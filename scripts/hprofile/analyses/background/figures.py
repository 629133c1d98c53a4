"""The fraction of all saliency that falls on objects (Fig. 18)."""

from hprofile.plots import style
from hprofile.plots.profiles import bars
from hprofile.stats.results import Results


def background(results: Results) -> style.Drawn:
    """Draw the fraction of each method's saliency that falls on objects, with a panel for each group."""
    table, groups = results.table("background"), style.group_names(results)
    colours = dict.fromkeys((name for name, m in results.methods.items() if m.pooling == "sum"), style.GREY)
    figure, axes = style.wrapped_grid(len(groups), width=max(2.2, 0.42 * len(colours)), height=2.4, sharey=True)
    for panel, group in zip(axes, groups, strict=True):
        rows = table[table["group"] == group]
        bars(panel, rows, "method", "on_objects", colours)
        panel.axhline(rows["object_area"].mean(), color=style.INK, linestyle="--", linewidth=0.9)
        style.name_axis(panel, list(colours))
        panel.set(title=style.group_label(results, group), ylabel="Saliency on objects")
    style.fit_y(*axes, high=1)
    style.legend(figure, {}, style.legend_entry("objects' fraction of the area", linestyle="--", linewidth=0.9))
    return figure, table
