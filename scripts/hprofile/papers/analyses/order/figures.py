"""The order in which attention rises, as a figure and in the report's words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hprofile.papers.analyses.order.settings import STAGES
from hprofile.papers.analyses.order.tables import coarsest, in_order, onsets
from hprofile.plots import style
from hprofile.stats.results import Results


def _shown(rows: pd.DataFrame) -> pd.DataFrame:
    """Choose Pong's stages, each followed by its members if it has several, or else the coarsest level."""
    if "stage" not in rows["level"].values:
        return coarsest(rows)
    parts = []
    for stage, members in STAGES.items():
        parts.append(rows[(rows["level"] == "stage") & (rows["object"] == stage)])
        if (own := rows[(rows["level"] == "object") & rows["object"].isin(members)])["object"].nunique() > 1:
            parts.append(own)
    return pd.concat(parts)


def _draw(panel: Axes, rows: pd.DataFrame, names: list[str], colours: Mapping[str, str]) -> None:
    for name, agents in rows.groupby("object"):
        y, colour = names.index(str(name)), colours.get(str(name), "dimgrey")
        heights = y + np.linspace(-0.35, 0.35, len(agents) + 2)[1:-1]
        faces = np.where(agents["onset"] == "start", "white", colour).tolist()
        panel.scatter(agents["step"], heights, s=12, c=faces, edgecolor=colour, linewidth=0.8, clip_on=False, zorder=3)
        if agents["step"].notna().any():
            panel.vlines(agents["step"].median(), y - 0.4, y + 0.4, style.INK, linewidth=1.4, clip_on=False)
        if never := (agents["onset"] == "never").sum():
            panel.text(
                1.04, y, f"{never} never", transform=panel.get_yaxis_transform(), va="center", color="grey", size=7
            )
    panel.spines["left"].set_position(("outward", 6))
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.grid(axis="y", color="#EEEEEE")


def rises(results: Results) -> style.Drawn:
    """Draw the step at which each share rises, for each agent and as the group's median."""
    groups = style.group_names(results)
    colours = style.object_colours(results) | style.group_colours(results)
    table = _shown(results.table("order"))
    names = table["object"].unique().tolist()
    stages = table.loc[table["level"] == "stage", "object"].unique()
    height = 0.9 + 0.17 * len(names)
    figure, axes = style.grid(len(results.methods), len(groups), height=height, sharex="col", sharey=True)
    for column, group in zip(axes.T, groups, strict=True):
        mine, data = table[table["group"] == group], results.trajectories
        for panel, method in zip(column, results.methods, strict=True):
            _draw(panel, mine[mine["method"] == method], names, colours)
            panel.set(ylabel=method)
            for label in panel.get_yticklabels():
                label.set_fontweight("bold" if label.get_text() in stages else "normal")
            panel.label_outer()
        column[0].set(title=f"{style.group_label(results, group)} (n = {mine['agent'].nunique()})")
        profiled = data["profiled"].values[data["group"].values == group].any(axis=0)
        style.step_axis(column[-1], data["step"].values[profiled].tolist(), results)
    marks = (
        style.legend_entry("rises", marker="o", markersize=4),
        style.legend_entry("median", marker="|", markersize=9, mew=1.4),
    )
    style.legend(
        figure,
        {},
        marks[0],
        style.legend_entry("highest from the start", marker="o", markersize=4, mfc="white"),
        marks[1],
    )
    return figure, table


def _sequence(rows: pd.DataFrame) -> str:
    """Name the objects that have an onset in most agents, in the order of their median steps."""
    steps, clauses = onsets(rows), []
    common = steps.loc[:, steps.count() > len(steps) / 2].median().sort_values(kind="stable")
    for name, step in common.head(style.MOST_LINES).items():
        from_start = (rows.loc[rows["object"] == name, "onset"] == "start").sum() > steps[name].count() / 2
        clauses.append(f"{name} {'from the start' if from_start else f'at step {style.steps_text(step)}'}")
    rest = [name for name in steps if name not in common]
    if rest:
        named = ", ".join(rest) if len(rest) <= style.MOST_LINES else f"{len(rest)} others"
        return "; ".join(filter(None, [", ".join(clauses), f"no rise in half or more of the agents for {named}"]))
    return ", ".join(clauses)


def findings(results: Results) -> Iterator[str]:
    """Say in which order attention rises in each group."""
    table, first = results.table("order"), results.first_method
    for group, rows in table.groupby("group", sort=False):
        rows = coarsest(rows)
        if (rows["onset"] == "unknown").all():
            yield f"Order of attention, {group}: it takes at least two checkpoints to see a rise."
            continue
        sentence = f"Order of attention, {group}, as medians by {first}: {_sequence(rows[rows['method'] == first])}."
        if (rows["level"] == "stage").all():
            counts = [
                f"{in_order(mine).sum()} of {len(mine) // len(STAGES)} agents by {method}"
                for method, mine in rows.groupby("method", sort=False)
            ]
            sentence += f" The paper's order ({', '.join(STAGES)}) holds in full in {', '.join(counts)}."
        yield sentence
