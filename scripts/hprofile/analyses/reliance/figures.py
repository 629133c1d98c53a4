"""What each group loses without each object, beside the attention that the object gets."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.verdicts import INCONCLUSIVE, NEEDED, NOT_LEARNED, NOT_NEEDED, of_group
from hprofile.plots import style
from hprofile.stats.background import with_baselines
from hprofile.stats.results import Results, last_rows

COLOURS = {NEEDED: "#D55E00", NOT_NEEDED: "#56B4E9", INCONCLUSIVE: style.GREY, NOT_LEARNED: style.GREY}


def draw_losses(panel: Axes, rows: pd.DataFrame, smallest: float) -> None:
    """Draw a bar for each object of one group's rows, with its verdict beside its name."""
    labels = []
    for y, (name, agents) in enumerate(rows.groupby("object", sort=False)):
        verdict, wording = of_group(agents["verdict"])
        heights = y + np.linspace(-0.35, 0.35, len(agents) + 2)[1:-1]
        panel.barh(y, np.nan_to_num(agents["loss"].mean()), 0.7, color=COLOURS[verdict])
        panel.hlines(heights, agents["loss_low"], agents["loss_high"], style.INK, linewidth=0.7)
        panel.plot(agents["loss"], heights, "o", color=style.INK, markersize=2.5)
        labels.append(f"{name}\n{wording}")
    panel.axvline(0, color=style.INK, linewidth=0.8)
    panel.axvline(smallest, color="grey", linewidth=0.8, linestyle="--")
    panel.set_yticks(range(len(labels)), labels)
    limits = np.nanmin([0, *rows["loss"]]) - 0.15, np.nanmax([1, *rows["loss"]]) + 0.15
    panel.set(xlim=limits, ylim=(len(labels) - 0.5, -0.5), xlabel="Skill lost without it")
    panel.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_shares(panel: Axes, rows: pd.DataFrame, baselines: pd.DataFrame, colours: dict[str, str]) -> None:
    """Draw a thin bar for each method, with a mark at the untrained network's share and one at the area's."""
    names, height = rows["object"].unique(), 0.7 / len(colours)
    for index, (method, colour) in enumerate(colours.items()):
        y = np.arange(len(names)) - 0.35 + height * (index + 0.5)
        shares = rows[rows["method"] == method].groupby("object")["share"].mean().reindex(names)
        before = baselines.loc[method].reindex(names)
        panel.barh(y, shares.fillna(0), height, color=colour)
        panel.plot(before["untrained_share"], y, "o", color=style.INK, markerfacecolor="white", markersize=3.5)
        panel.vlines(before["area_share"], y - height / 2, y + height / 2, style.INK, linewidth=1.2)
    panel.set(xlim=(0, 1), xlabel="Share of attention")
    panel.tick_params(left=False)
    panel.xaxis.set_major_formatter(PercentFormatter(1))


def figure(results: Results) -> style.Drawn:
    """Draw a row for each group: its losses on the left, and the same objects' shares on the right."""
    table, colours = last_rows(results.table("reliance")), style.method_colours(results.methods)
    groups = dict(list(table.groupby("group", sort=False)))
    heights = [0.6 + 0.42 * rows["object"].nunique() for rows in groups.values()]
    page, axes = style.grid(len(groups), 2, 3, sum(heights) / len(groups), sharey="row", height_ratios=heights)
    for (losses, shares), (group, rows) in zip(axes, groups.items(), strict=True):
        draw_losses(losses, rows.drop_duplicates(["agent", "object"]), results.study.options(Reliance).smallest_loss)
        baselines = with_baselines(results, results.each_group()[str(group)])[["untrained_share", "area_share"]]
        _draw_shares(shares, rows, baselines.mean("agent").to_dataframe(["method", "object"]), colours)
        losses.set_title(style.group_label(results, str(group)), loc="left", fontweight="bold")
    untrained = style.legend_entry("untrained", marker="o", markerfacecolor="white", markersize=3.5)
    style.legend(
        page, colours, untrained, style.legend_entry("area alone", marker="|", markersize=8, markeredgewidth=1.2)
    )
    return page, table
