"""The dual-ball discrimination test, as a figure and in the report's words."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from hprofile.papers.analyses.ball_test.settings import COLOURS
from hprofile.papers.analyses.ball_test.tables import b1_attention
from hprofile.plots import style
from hprofile.plots.profiles import bars
from hprofile.stats.results import Results, last_rows

_OUTCOMES = {"b1": "B1", "b2": "B2", "neither": "neither"}
_TITLES = {"trained": "colours as trained", "swapped": "colours swapped"}


def _against_attention(panel: Axes, rows: pd.DataFrame, method: str) -> None:
    dots = {"c": "white", "edgecolor": style.INK, "linewidth": 0.8, "clip_on": False, "zorder": 3}
    panel.scatter(rows["b1_attention"], rows["b1_of_hits"], s=3 + 30 * (1 - rows["neither"]), **dots)  # type: ignore[arg-type]
    if rows[["b1_attention", "b1_of_hits"]].dropna().empty:
        style.mark_undefined(panel)
    else:
        for line in (panel.axhline, panel.axvline):
            line(0.5, color=style.GREY, linewidth=0.8, zorder=0)
    panel.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel=f"B1's part of attention\nto the balls, {method}")
    panel.set(ylabel="B1's part of the hits\ncolours as trained")
    style.percent_axis(panel.xaxis)


def choices(results: Results) -> style.Drawn:
    """Draw which ball each group returns, and each agent's choices against its attention (Fig. 3e)."""
    method, table = results.first_method, last_rows(results.table("ball_test"))
    table = table.assign(b1_attention=table["agent"].map(b1_attention(results, method)))
    palette = style.colours_of(["B1", "B2"]) | {"neither": style.GREY}
    groups = table.groupby("group", sort=False)
    figure, axes = style.grid(len(COLOURS) + 1, len(groups), width=2, height=1.8, sharey=True)
    for column, (group, rows) in zip(axes.T, groups, strict=True):
        for panel, colours in zip(column, COLOURS, strict=False):
            parts = rows[rows["colours"] == colours].rename(columns=_OUTCOMES)[list(palette)]
            bars(panel, parts.melt(var_name="returned", value_name="part"), "returned", "part", palette)
            panel.set(xlabel="", ylabel=f"Trials\n{_TITLES[colours]}")
        _against_attention(column[-1], rows[rows["colours"] == "trained"], method)
        column[0].set(title=f"{style.group_label(results, str(group))} (n = {rows['agent'].nunique()})")
    for panel in axes[:, 1:].flat:
        panel.set(ylabel="")
    style.fit_y(axes[0, 0], high=1)
    style.percent_axis(axes[0, 0].yaxis)
    return figure, table


def _returns(rows: pd.DataFrame) -> str:
    b1, b2, neither = rows[list(_OUTCOMES)].mean()
    if not rows["hits"].any():
        return "no ball was returned, so no preference is shown"
    counts = rows["prefers"].value_counts().reindex(["B1", "B2"], fill_value=0)
    return (
        f"B1 was returned in {b1:.0%} of the trials, B2 in {b2:.0%} and neither in {neither:.0%}, so B1 has"
        f" {b1 / (b1 + b2):.0%} of the hits; {counts['B1']} of {len(rows)} agents preferred B1, and {counts['B2']} B2"
    )


def _agreement(results: Results, rows: pd.DataFrame) -> Iterator[str]:
    decided, counts = rows[rows["prefers"] != "none"], []
    for method in results.methods:
        attention = decided["agent"].map(b1_attention(results, method)).dropna()
        agrees = (attention - 0.5) * decided["prefers"].map({"B1": 1, "B2": -1}) > 0
        if len(attention):
            counts.append(f"{agrees.sum()} of {len(attention)} by {method}")
    if counts:
        yield f"Of the two-ball agents with a preference, that ball has more attention in {', '.join(counts)}."


def findings(results: Results) -> Iterator[str]:
    """Say which ball each group prefers, and whether the profiles agree."""
    table = results.table("ball_test")
    last = last_rows(table)
    trained = last[last["colours"] == "trained"]
    for group, rows in trained.groupby("group", sort=False):
        yield f"Dual-ball test, {group}: {_returns(rows)}."
    yield from _agreement(results, trained)
    control = table[(table["step"] == 0) & (table["colours"] == "trained")]
    untrained = f" Untrained, {(control['prefers'] != 'none').sum()} of {len(control)} had one." if len(control) else ""
    yield f"A preference is a sign test on one agent's paired trials at p ≤ 0.05, uncorrected.{untrained}"
    if len(decided := trained[trained["prefers"] != "none"]):
        swapped = decided["agent"].map(last[last["colours"] == "swapped"].set_index("agent")["prefers"])
        yield (
            f"With the colours swapped for the test, {((swapped != 'none') & (swapped != decided['prefers'])).sum()}"
            f" of {len(decided)} preferences went to the other ball, as expected where only colour tells them apart."
        )
