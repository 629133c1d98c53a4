"""Figures and sentences of the counterfactual tests."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from hprofile.plots import style
from hprofile.stats.hypotheses import NOT_TESTED
from hprofile.stats.results import AGENT_COLUMNS, Results
from hprofile.stats.trials import Trials


def rows_of(results: Results, trials: Trials) -> pd.DataFrame:
    """In hypotheses.csv."""
    table = results.table("hypotheses")
    return table[(table["agent"] == trials.columns["agent"]) & (table["hypothesis"] == trials.columns["hypothesis"])]


def blocks(
    results: Results,
    found: Sequence[Trials],
    size: Callable[[Trials], tuple[float, float]],
    draw: Callable[[SubFigure, Trials], pd.DataFrame],
) -> style.Drawn:
    """A titled block for each hypothesis and agent, one under another."""
    widths, heights = zip(*map(size, found), strict=True)
    figure, tables = Figure(figsize=(max(widths), sum(heights)), layout="constrained"), []
    for block, trials in zip(
        figure.subfigures(len(found), squeeze=False, height_ratios=heights).flat, found, strict=True
    ):
        caveat = (
            " (has not learned: this tests nothing)" * (rows_of(results, trials)["verdict"] == NOT_TESTED).any().item()
        )
        block.suptitle(f"{trials.columns['hypothesis']}: {style.agent_label(results, trials.columns)}{caveat}")
        if trials.data.sizes["trial"] or trials.data.sizes["sighting"]:
            tables.append(draw(block, trials).assign(**trials.columns))
        else:
            nothing(block)
    return figure, pd.concat(tables) if tables else pd.DataFrame(columns=AGENT_COLUMNS)


def nothing(block: SubFigure) -> pd.DataFrame:
    block.text(0.5, 0.5, "No moment suited the region and all interventions.", ha="center", color="grey")
    return pd.DataFrame()
