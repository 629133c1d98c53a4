"""A forest plot of what each group loses by each object, beside the attention that the object gets."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hprofile.analyses.reliance.consensus import consensus
from hprofile.analyses.reliance.settings import Reliance
from hprofile.plots import style
from hprofile.sentences import exact_percent
from hprofile.stats.results import Results, last_rows

MOST_OBJECTS = 20  # in one panel
MOST_GROUPS = 8  # with more, all agents share a panel
ROW_HEIGHT = 0.4  # in inches
WIDEST = (-2, 3)  # of the axis of losses
# The column, its label, its colour, its marker, and its place within an object's row.
_KINDS = (("loss", "false value", "#D55E00", "o", -0.18), ("blank_loss", "taken away", "#0072B2", "s", 0.18))


def _limits(rows: pd.DataFrame) -> tuple[float, float]:
    """Return an axis from nothing to all of the skill, with every loss and as much of its interval as is near."""
    losses = rows[["loss", "blank_loss"]].to_numpy(float)
    ends = rows[["loss_low", "loss_high", "blank_loss_low", "blank_loss_high"]].to_numpy(float)
    least = losses[np.isfinite(losses)].min(initial=0)
    most = losses[np.isfinite(losses)].max(initial=1)
    low = max(ends[np.isfinite(ends)].min(initial=least), least - 0.4, WIDEST[0])
    high = min(ends[np.isfinite(ends)].max(initial=most), most + 0.4, WIDEST[1])
    return low - 0.08, high + 0.08


def _shown_objects(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the consensus of the objects with the largest effects of either sign, with the largest loss first."""
    objects = consensus(rows)
    size = objects[["loss", "blank_loss"]].abs().max(axis=1).fillna(0)
    return objects[size.rank(method="first", ascending=False) <= MOST_OBJECTS]


def _draw_losses(panel: Axes, rows: pd.DataFrame, smallest_loss: float, limits: tuple[float, float]) -> list[str]:
    """Draw each agent's two losses by each object, and return the objects' order. An arrow marks a cut interval."""
    objects = _shown_objects(rows)
    panel.set_xlim(limits)
    for y, name in enumerate(objects.index):
        agents = rows[(rows["object"] == name) & rows[["loss", "blank_loss"]].notna().any(axis=1)]
        is_alone = len(agents) == 1
        if y % 2 == 0:
            panel.axhspan(y - 0.5, y + 0.5, color="#F4F4F4", linewidth=0, zorder=0)
        for kind, _, colour, marker, offset in _KINDS:
            heights = y + offset + np.linspace(-0.19, 0.19, len(agents) + 2)[1:-1]
            low = agents[f"{kind}_low"].to_numpy(float)
            high = agents[f"{kind}_high"].to_numpy(float)
            panel.hlines(heights, low.clip(*limits), high.clip(*limits), colour, linewidth=1.3 if is_alone else 0.6)
            inside = agents[kind].where(agents[kind].between(*limits))
            panel.plot(inside, heights, marker, color=colour, markersize=4 if is_alone else 2)
            style.mark_cuts(panel.xaxis, heights, low, high, colour)
    if rows["loss"].isna().all():
        panel.text(0.6, 0.5, "no skill to lose", transform=panel.transAxes, ha="center", color="grey")
    panel.axvline(0, color=style.INK, linewidth=0.8, zorder=1)
    panel.axvline(smallest_loss, color="grey", linewidth=0.8, linestyle="--", zorder=1)
    panel.set_yticks(range(len(objects)), [f"{name}\n{tally}" for name, tally in objects["tally"].items()])
    label = "Skill lost"
    if len(objects) < rows["object"].nunique():
        label += f", for the {len(objects)} of {rows['object'].nunique()} objects with most effect"
    panel.set(ylim=(len(objects) - 0.5, -0.5), xlabel=label)
    style.percent_axis(panel.xaxis)
    return objects.index.tolist()


def _keys(smallest_loss: float) -> list[Line2D]:
    keys = [
        Line2D([], [], color=colour, marker=marker, markersize=4, label=label) for _, label, colour, marker, _ in _KINDS
    ]
    threshold = f"matters from {exact_percent(smallest_loss)}"
    return [*keys, Line2D([], [], color="grey", linewidth=0.8, linestyle="--", label=threshold)]


def _height(rows: pd.DataFrame) -> float:
    per_object = ROW_HEIGHT * (1 if rows["agent"].nunique() <= 3 else 1.3)
    return 0.6 + per_object * min(rows["object"].nunique(), MOST_OBJECTS)


def losses_figure(rows: pd.DataFrame, smallest_loss: float) -> Figure:
    """Draw the forest plot of one agent, from the rows that `verdicts.rows_of` returns for one step."""
    rows = rows.assign(agent="", step=0)
    with style.theme(str(list(rows["object"]))):
        page, ((panel,),) = style.grid(1, 1, 4.6, _height(rows))
        _draw_losses(panel, rows, smallest_loss, _limits(rows))
        style.legend(page, {}, *_keys(smallest_loss))
    return page


def _draw_shares(panel: Axes, rows: pd.DataFrame, objects: list[str], colours: dict[str, str]) -> None:
    """Draw a thin bar for each method, with a mark at the untrained network's share and one at the area's."""
    height = 0.7 / len(colours)
    for index, (method, colour) in enumerate(colours.items()):
        y = np.arange(len(objects)) - 0.35 + height * (index + 0.5)
        own = rows[rows["method"] == method].groupby("object")
        means = own[["share", "untrained_share", "area_share"]].mean().reindex(objects)
        is_defined = means["share"].notna().to_numpy()
        panel.barh(y[is_defined], means["share"][is_defined], height, color=colour)
        for place in y[~is_defined & means["area_share"].notna().to_numpy()]:  # an absent bar would read as 0
            panel.text(0.99, place, "undefined", ha="right", va="center", color=colour, size=6)
        panel.plot(means["untrained_share"], y, "o", color=style.INK, markerfacecolor="white", markersize=3.5)
        panel.vlines(means["area_share"], y - height / 2, y + height / 2, style.INK, linewidth=1.2)
    panel.set(xlim=(0, 1), xlabel="Share of attention")
    panel.tick_params(left=False)
    style.percent_axis(panel.xaxis)


def figure(results: Results) -> style.Drawn:
    """Draw a row for each group: its losses on the left, all on one scale, and the objects' shares on the right."""
    table = last_rows(results.table("reliance"))
    colours = style.method_colours(results.methods)
    smallest_loss = results.study.options(Reliance).smallest_loss
    groups = {style.group_label(results, str(name)): rows for name, rows in table.groupby("group", sort=False)}
    if len(groups) > MOST_GROUPS:
        groups = {f"All {len(groups)} groups": table}
    heights = [_height(rows) for rows in groups.values()]
    layout = {"sharey": "row", "height_ratios": heights, "width_ratios": [2, 1]}
    page, axes = style.grid(len(groups), 2, 3.3, sum(heights) / len(groups), **layout)
    for (losses, shares), (name, rows) in zip(axes, groups.items(), strict=True):
        objects = _draw_losses(losses, rows.drop_duplicates(["agent", "object"]), smallest_loss, _limits(table))
        _draw_shares(shares, rows, objects, colours)
        losses.set_title(name, loc="left", fontweight="bold")
    keys: list[Line2D | Patch] = [*_keys(smallest_loss), *style.patches(colours)]
    keys.append(style.legend_entry("untrained", marker="o", markerfacecolor="white", markersize=3.5))
    keys.append(style.legend_entry("area alone", marker="|", markersize=8, markeredgewidth=1.2))
    style.legend(page, {}, *keys)
    return page, table.assign(smallest_loss=smallest_loss)
