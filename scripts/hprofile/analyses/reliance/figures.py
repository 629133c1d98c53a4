"""Attention against reliance: the figure, and the report's sentences."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.tables import IDLE, INCONCLUSIVE, NEEDED, NOT_LEARNED, NOT_NEEDED, OVERLOOKED
from hprofile.plots import style
from hprofile.stats.results import Results, last_rows

_INTERVENTIONS = {
    "hide": ("hidden", "o"),
    "recolour": ("recoloured", "s"),
    "freeze": ("frozen", "^"),
    "hold": ("held at the mean", "D"),
}
_CORNERS = {IDLE: "#FBEFD5", OVERLOOKED: "#E3E0F2"}
_LOSS = "Loss of score"
_DASHED: dict[str, Any] = {"color": "grey", "linewidth": 0.7, "linestyle": "--", "zorder": 1}
MOST_NAMED = 6  # objects in one list of a sentence


def _intervals(panel: Axes, rows: pd.DataFrame, name: str, colours: dict[str, str]) -> None:
    """Draw a line of marks for each object: its interventions in turn, and within each the agents."""
    objects, size = list(dict.fromkeys(rows["object"])), 4.5 if rows["agent"].nunique() == 1 else 2.5
    for y, shown in enumerate(objects):
        own = rows[rows["object"] == shown].sort_values(
            "intervention", key=lambda c: c.map(list(_INTERVENTIONS).index), kind="stable"
        )
        for at, (_, row) in zip(np.linspace(y - 0.5, y + 0.5, len(own) + 2)[1:-1], own.iterrows(), strict=True):
            panel.hlines(at, row[f"{name}_low"], row[f"{name}_high"], colours[shown], linewidth=size / 4)
            panel.plot(row[name], at, _INTERVENTIONS[row["intervention"]][1], color=colours[shown], markersize=size)
    panel.axvline(0, color=style.GREY, linewidth=0.8, zorder=0)
    panel.set_yticks(range(len(objects)), objects)
    panel.set_ylim(len(objects) - 0.5, -0.5)


def _against(panel: Axes, rows: pd.DataFrame, colours: dict[str, str], limits: Any, smallest: float) -> None:
    even, (bottom, top) = rows["even_share"].iloc[0], limits
    panel.add_patch(Rectangle((even, bottom), 2, smallest - bottom, color=_CORNERS[IDLE], linewidth=0, zorder=0))
    panel.add_patch(Rectangle((-1, smallest), 1 + even / 2, top, color=_CORNERS[OVERLOOKED], linewidth=0, zorder=0))
    panel.axhline(smallest, **_DASHED)
    panel.axvline(even, **_DASHED)
    inks, flagged = [colours[name] for name in rows["object"]], rows[rows["flag"].notna()]
    panel.vlines(rows["share"], rows["loss_low"], rows["loss_high"], inks, linewidth=1)
    panel.scatter(rows["share"], rows["loss"], 18, inks, zorder=3)
    panel.scatter(flagged["share"], flagged["loss"], 80, "none", edgecolors=style.INK, linewidths=0.8, zorder=4)
    panel.set(xlim=(-0.05, 1.05), ylim=limits, xticks=[0, 0.5, 1], xlabel="Share of attention")
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _limits(rows: pd.DataFrame) -> tuple[float, float]:
    """Give limits from no loss to all, and further for the intervals unless the marks would then be lost."""
    low = np.nanmin([0, *rows["loss"], *rows["loss_low"].clip(lower=-0.5)])
    return low - 0.1, np.nanmax([1, *rows["loss"], *rows["loss_high"].clip(upper=1.5)]) + 0.1


def _group(
    results: Results, part: Any, objects: pd.DataFrame, conditions: pd.DataFrame, colours: dict[str, str]
) -> None:
    smallest, methods = results.study.options(Reliance).smallest_loss, list(results.methods)
    upper, lower = part.subfigures(2, 1, height_ratios=_heights(conditions, len(methods)))
    score, actions = upper.subplots(1, 2, sharey=True)
    _intervals(actions, conditions, "action_change", colours)
    continuous = results.config.environments[conditions["environment"].iloc[0]].continuous
    actions.set_xlabel("Mean change of an action, over its range" if continuous else "Actions that change")
    actions.xaxis.set_major_formatter(FuncFormatter(lambda part, _: f"{100 * part:.3g}%"))
    if conditions["loss"].isna().all():  # a loss is a part of what was learned
        _intervals(score, conditions, "score_change", colours)
        score.set_xlabel("Change in score")
        lower.text(0.5, 0.5, "No agent here clearly beats play without skill.", ha="center", color="grey")
        return
    _intervals(score, conditions, "loss", colours)
    score.axvline(smallest, **_DASHED)
    score.set(xlabel=_LOSS, xlim=_limits(conditions))
    score.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    score.xaxis.set_major_formatter(PercentFormatter(1))
    rows = math.ceil(len(methods) / 4)
    grid = lower.subplots(rows, math.ceil(len(methods) / rows), sharey=True, squeeze=False)
    for panel, method in zip(grid.flat, methods, strict=False):
        _against(panel, objects[objects["method"] == method], colours, _limits(objects), smallest)
        panel.set_title(f"{method} (has a head start)" if results.methods[method].type == "object" else method)
    for panel in grid[:, 0]:
        panel.set_ylabel(_LOSS)
    for unused in grid.flat[len(methods) :]:
        unused.remove()


def _heights(conditions: pd.DataFrame, methods: int) -> tuple[float, float]:
    marks = len(conditions.drop_duplicates(["object", "intervention"])) * min(conditions["agent"].nunique(), 4) ** 0.5
    upper = 0.6 + max(0.11 * marks, 0.2 * conditions["object"].nunique(), 0.8)
    return upper, 0.4 if conditions["loss"].isna().all() else 1.9 * math.ceil(methods / 4)


def figure(results: Results) -> style.Drawn:
    """Draw each group's losses, and under them the losses against each method's shares."""
    objects, interventions = (last_rows(results.table(name)) for name in ("reliance", "reliance_interventions"))
    colours = style.group_colours(results) | style.object_colours(results)
    groups = dict(list(interventions.groupby("group", sort=False)))
    heights = [0.3 + sum(_heights(conditions, len(results.methods))) for conditions in groups.values()]
    page = Figure(figsize=(7, sum(heights) + 0.6), layout="constrained")
    parts = page.subfigures(len(groups), 1, height_ratios=heights, squeeze=False)[:, 0]
    for part, (group, conditions) in zip(parts, groups.items(), strict=True):
        _group(results, part, objects[objects["group"] == group], conditions, colours)
        if len(groups) > 1:
            part.suptitle(style.short(results, str(group)), fontweight="bold")
    used = [mark for name, mark in _INTERVENTIONS.items() if interventions["intervention"].eq(name).any()]
    keys: list[Any] = [style.key(label, marker=marker, markersize=4.5) for label, marker in used]
    if interventions["loss"].notna().any():
        keys += [Patch(color=colour, label=flag) for flag, colour in _CORNERS.items()]
        keys.append(style.key("flagged", marker="o", markersize=9, markerfacecolor="none", markeredgewidth=0.8))
    page.legend(handles=keys, loc="outside lower center", ncols=len(keys), **style.COMPACT)
    return page, objects


def _listed(rows: pd.DataFrame, agents: int, detail: Any) -> str:
    """Name the objects of these rows, with `detail` if there is one agent, and otherwise with how many agents."""
    named = [
        f"{name} ({detail(own.iloc[0]) if agents == 1 else f'{len(own)} of {agents} agents'})"
        for name, own in rows.groupby("object", sort=False)
    ]
    return ", ".join(named[:MOST_NAMED]) + (f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else "")


def _loss(row: pd.Series) -> str:
    interval = f"{row['loss_low']:z.0%} to {row['loss_high']:z.0%}"
    return f"{_INTERVENTIONS[row['intervention']][0]}: {row['loss']:z.0%}, {interval}"


def _of_group(group: str, rows: pd.DataFrame) -> Iterator[str]:
    learned = rows[rows["verdict"] != NOT_LEARNED]
    agents, everyone = learned["agent"].nunique(), rows["agent"].nunique()
    if agents < everyone:
        who = "the agent does" if everyone == 1 else f"{everyone - agents} of {everyone} agents do"
        yield f"{group}: {who} not clearly beat random and untrained play, so reliance is not judged there."
    if not agents:
        return
    objects = learned.drop_duplicates(["agent", "object"])
    clauses = [
        f"{verdict.capitalize()}: {_listed(chosen, agents, _loss)}."
        for verdict in (NEEDED, NOT_NEEDED, INCONCLUSIVE)
        if len(chosen := objects[objects["verdict"] == verdict])
    ]
    if "sensitive_to_look" in objects and len(upset := objects[objects["sensitive_to_look"].eq(True)]):
        clauses.append(f"Sensitive to the look of: {_listed(upset, agents, lambda row: 'recoloured')}.")
    games = f"{objects['episodes'].iloc[0]} paired games"
    yield f"{group}: reliance at the last checkpoint, as the part of the gain lost in {games}. {' '.join(clauses)}"
    for (method, flag), chosen in learned.groupby(["method", "flag"], sort=False):
        shares = _listed(chosen, agents, lambda row: f"share {row['share']:.0%}")
        yield f"{group}, by {method}: {str(flag).replace(', ', ' but ').replace('attended', 'attended to')}: {shares}."
    if learned["flag"].isna().all():
        yield f"{group}: no object is flagged for a clear mismatch between attention and reliance."


def findings(results: Results) -> Iterator[str]:
    """Say what each group needs, and where its saliency disagrees."""
    every_step = results.table("reliance")
    table = last_rows(every_step)
    for group, rows in table.groupby("group", sort=False):
        yield from _of_group(str(group), rows)
    ranked = results.table("reliance_methods").dropna(subset="rank")
    for environment, rows in ranked.groupby("environment", sort=False):
        order = ", ".join(f"{row.method} (r = {row.pearson:z.2f})" for row in rows.itertuples())
        sentence = f"{environment}: how well shares predict the loss over {rows['objects'].max()} objects: {order}."
        if len(rows) > 1 and rows["agents"].max() == 1:
            sentence += " One agent orders the methods, but does not show that they differ."
        if every_step.loc[every_step["environment"] == environment, "verdict"].eq(INCONCLUSIVE).any():
            sentence += " Some of the losses are inconclusive, so the order is rough."
        for method in rows.loc[rows["head_start"], "method"]:
            sentence += f" {method} has a head start: it is itself the change in outputs when an object is hidden."
        yield sentence
    if table["verdict"].eq(NOT_NEEDED).any():
        sentence = "Objects are taken away one at a time, so one that is not needed may only be redundant."
        cut_off = table["note"].astype(str).str.contains("cut off").any()
        yield sentence + " Some games were cut off, and the verdicts say nothing of later play." * bool(cut_off)
