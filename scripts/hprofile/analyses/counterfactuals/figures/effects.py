"""Effects with their intervals: by intervention, and by dose."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from hprofile.analyses.counterfactuals.figures import blocks, rows_of
from hprofile.analyses.counterfactuals.settings import REWARD, hypotheses_of
from hprofile.analyses.counterfactuals.tables import NOT_TESTED
from hprofile.analyses.counterfactuals.trials import Trials, all_trials
from hprofile.plots import style
from hprofile.stats.effects import FEWEST, INCONCLUSIVE, REFUTED, SUPPORTED
from hprofile.stats.results import Results

_MARKS = {
    SUPPORTED: ("o", "#009E73"),
    REFUTED: ("X", "#D55E00"),
    INCONCLUSIVE: ("D", "#0072B2"),
    NOT_TESTED: ("s", "grey"),
}
_BAND: dict[str, Any] = {"color": style.GREY, "alpha": 0.4, "linewidth": 0}
_TICK: dict[str, Any] = {"marker": "|", "color": style.INK, "alpha": 0.5, "markeredgewidth": 0.7, "zorder": 1}
_WIDEST = 3  # beyond this effect an interval may end in an arrow


def _forest(panel: Axes, rows: pd.DataFrame, names: list[str], smallest: float) -> None:
    """Draw a line for each intervention, with its agents side by side."""
    agents = list(rows["agent"].unique())
    rows = rows.dropna(subset="intervention")
    intervals = []
    for row in rows.itertuples():
        y = names.index(row.intervention) + 0.7 * ((agents.index(row.agent) + 0.5) / len(agents) - 0.5)
        marker, colour = _MARKS[row.verdict]
        if np.isnan(row.dose):
            panel.plot([row.low, row.high], [y, y], color=colour, linewidth=1.6)
            panel.plot(row.effect, y, marker, color=colour, markersize=5)
            intervals.append(([y], [row.low], [row.high], colour))
        else:
            panel.plot(row.effect, y, **_TICK, markersize=9 / len(agents) + 1)
    panel.axvspan(-smallest, smallest, **_BAND, zorder=0)
    panel.axvline(0, color=style.INK, linewidth=0.5, zorder=0)
    reach = 1.1 * max(_WIDEST, rows["effect"].abs().max())
    panel.set(xlim=np.clip(panel.get_xlim(), -reach, reach), ylim=(len(names) - 0.5, -0.5))
    panel.set_yticks(range(len(names)), names)
    for interval in intervals:
        style.mark_cuts(panel.xaxis, *interval)
    panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    style.percent_axis(panel.xaxis)
    if rows["effect"].isna().all():
        style.mark_undefined(panel)


def verdicts(results: Results) -> style.Drawn:
    """Draw each intervention's effect with its interval, marked by its verdict."""
    table = results.table("hypotheses").dropna(subset="verdict")
    found = list(table.groupby(["hypothesis", "group"], sort=False))
    hypotheses = hypotheses_of(results.study)
    heights = [
        1.2 + len(hypotheses[name].interventions) * (0.2 + 0.06 * rows["agent"].nunique()) for (name, _), rows in found
    ]
    columns = max(table["saliency_method"].nunique(), 2)
    figure = Figure(figsize=(1.6 + 1.9 * columns, sum(heights) + 0.3), layout="constrained")
    parts = figure.subfigures(len(found), squeeze=False, height_ratios=heights).flat
    for block, ((name, group), rows) in zip(parts, found, strict=True):
        hypothesis, measures = hypotheses[name], list(rows.groupby(rows["saliency_method"].fillna(REWARD), sort=False))
        block.suptitle(f"{name}: {style.group_label(results, group)}")
        panels = block.subplots(1, len(measures), sharey=True, squeeze=False).flat
        for panel, (measure, some) in zip(panels, measures, strict=True):
            _forest(panel, some, list(hypothesis.interventions), hypothesis.smallest_effect)
            overall = some[some["intervention"].isna()]["verdict"].value_counts()
            summary = ", ".join(f"{count} " * (overall.sum() > 1).item() + word for word, count in overall.items())
            panel.set(title=f"{measure}\n{summary}", xlabel=f"Change in {hypothesis.measure}")
    marks = [
        style.legend_entry(word, marker=marker, markerfacecolor=colour, markeredgecolor=colour)
        for word, (marker, colour) in _MARKS.items()
        if word in set(table["verdict"])
    ]
    style.legend(figure, {}, *marks)
    smallest = {name: hypothesis.smallest_effect for name, hypothesis in hypotheses.items()}
    return figure, table.assign(smallest_effect=table["hypothesis"].map(smallest))


def _dosed(trials: Trials) -> list[str]:
    return [name for name, settings in trials.hypothesis.interventions.items() if len(settings.doses or ()) > 1]


def _draw_doses(panel: Axes, rows: pd.DataFrame, colours: dict[str, str], smallest: float) -> None:
    """Draw a curve for each intervention, from one method's rows. An arrow marks an interval that the axis cuts."""
    intervals = []
    for name, colour in colours.items():
        some = rows[rows["intervention"] == name]
        panel.plot(some["dose"], 1 + some["effect"], "o", color=colour, markersize=3, markerfacecolor="white")
        effect, low, high = 1 + some[["effect", "low", "high"]].where(some["episodes"] >= FEWEST, axis=0).to_numpy().T
        panel.plot(some["dose"], effect, "o-", color=colour, markersize=3)
        panel.fill_between(some["dose"], low, high, color=colour, alpha=0.2, linewidth=0)
        intervals.append((some["dose"], low, high, colour))
    panel.axhspan(1 - smallest, 1 + smallest, **_BAND, zorder=0)
    highest = np.nanmax([1 + smallest, *(1 + rows["effect"])])
    lowest = np.nanmin([0, *(1 + rows["effect"])])
    panel.set_ylim(1.5 * lowest, min(panel.get_ylim()[1], 1.5 * highest))
    for interval in intervals:
        style.mark_cuts(panel.yaxis, *interval)
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    style.percent_axis(panel.yaxis)


def doses(results: Results) -> style.Drawn:
    """Draw the saliency that is kept at each dose (Fig. 3)."""

    def draw(block: SubFigure, trials: Trials) -> pd.DataFrame:
        rows = rows_of(results, trials).dropna(subset="dose")
        methods, smallest = trials.hypothesis.saliency, trials.hypothesis.smallest_effect
        colours = style.category_colours(_dosed(trials))
        panels = block.subplots(1, len(methods), squeeze=False)[0]
        for panel, method in zip(panels, methods, strict=True):
            _draw_doses(panel, rows[rows["saliency_method"] == method], colours, smallest)
            panel.set(title=method, xlabel="Dose")
        panels[0].set_ylabel("Saliency kept")
        block.legend(handles=style.patches(colours), loc="outside lower center", ncols=len(colours))
        return rows.assign(smallest_effect=smallest)

    found = [
        trials
        for trials in all_trials(results, lambda hypothesis: not hypothesis.steps, first_only=True)
        if _dosed(trials)
    ]
    return blocks(results, found, lambda trials: (0.8 + 2.2 * max(len(trials.hypothesis.saliency), 2), 2.7), draw)
