"""Figures and sentences of the counterfactual tests."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.figure import SubFigure

from hprofile.analyses.counterfactuals.tables import NOT_TESTED
from hprofile.analyses.counterfactuals.trials import Trials
from hprofile.plots import style
from hprofile.stats.results import Results


def rows_of(results: Results, trials: Trials) -> pd.DataFrame:
    """Return the rows of hypotheses.csv that are about these trials."""
    table = results.table("hypotheses")
    return table[(table["agent"] == trials.columns["agent"]) & (table["hypothesis"] == trials.columns["hypothesis"])]


def blocks(
    results: Results,
    found: Sequence[Trials],
    size: Callable[[Trials], tuple[float, float]],
    draw: Callable[[SubFigure, Trials], pd.DataFrame],
) -> style.Drawn:
    """Draw a titled block for each hypothesis and agent, one under another."""
    filled = [trials.data.sizes["trial"] + trials.data.sizes["sighting"] > 0 for trials in found]
    widths, heights = zip(
        *(size(trials) if some else (6, 1) for trials, some in zip(found, filled, strict=True)), strict=True
    )
    figure, tables = style.canvas(max(widths), sum(heights)), []
    parts = figure.subfigures(len(found), squeeze=False, height_ratios=heights).flat
    for block, trials, some in zip(parts, found, filled, strict=True):
        title = f"{trials.columns['hypothesis']}: {style.agent_label(results, trials.columns)}"
        untested = NOT_TESTED in set(rows_of(results, trials)["verdict"])
        block.suptitle(title + " (has not learned, so this tests nothing)" * untested)
        tables.append((draw(block, trials) if some else nothing(block)).assign(**trials.columns))
    return figure, pd.concat(tables)


def nothing(block: SubFigure) -> pd.DataFrame:
    """Fill a block for which there are no trials."""
    panel = block.subplots()
    panel.set_axis_off()
    panel.text(0.5, 0.5, "No moment suited the region and all interventions.", ha="center", color="grey")
    return pd.DataFrame()
