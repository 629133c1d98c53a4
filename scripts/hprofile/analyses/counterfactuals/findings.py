"""The report's sentences about a study's hypotheses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hprofile.analyses.counterfactuals.settings import REWARD, hypotheses_of
from hprofile.analyses.counterfactuals.tables import NOT_TESTED, UNJUDGED
from hprofile.stats.results import Results


def _effect(row: Any) -> str:
    if np.isnan(row.effect):
        return f"{row.intervention} undefined"
    interval = "no interval" if np.isnan(row.low) else f"{row.low:+.0%} to {row.high:+.0%}"
    return f"{row.intervention} {row.effect:+.0%} ({interval}; {row.episodes:.0f} episodes)"


def _outcome(rows: pd.DataFrame) -> str:
    """Describe the outcome by one measure: one agent's effects, or a count of several agents' verdicts."""
    verdicts, effects = (
        rows[rows["intervention"].isna()]["verdict"],
        rows[rows["intervention"].notna() & rows["dose"].isna()],
    )
    if len(verdicts) == 1:
        return f"{verdicts.item()}. Change from the control: {', '.join(map(_effect, effects.itertuples()))}."
    counts = ", ".join(f"{word} for {count}" for word, count in verdicts.value_counts().items())
    medians = effects.groupby("intervention", sort=False)["effect"].median().dropna()
    changes = ", ".join(f"{name} {effect:+.0%}" for name, effect in medians.items()) or "undefined"
    return f"{counts} of {len(verdicts)} agents. Median change from the control: {changes}."


def sentences(results: Results) -> Iterator[str]:
    """State each hypothesis, and then its verdicts for each group."""
    for name, table in results.table("hypotheses").dropna(subset="verdict").groupby("hypothesis", sort=False):
        hypothesis = hypotheses_of(results.study)[name]
        predicted = table.dropna(subset="intervention").groupby("prediction", sort=False)["intervention"].unique()
        predictions = "; ".join(f"{word} under {', '.join(names)}" for word, names in predicted.items())
        yield (
            f"Hypothesis {name}: {hypothesis.statement}. Predicted {hypothesis.measure}: {predictions}. The smallest"
            f" effect of interest is {100 * hypothesis.smallest_effect:g}%, and intervals are at"
            f" {100 * hypothesis.confidence:g}%."
        )
        for group, rows in table.groupby("group", sort=False):
            tested = rows[rows["verdict"] != NOT_TESTED]
            if untested := rows["agent"].nunique() - tested["agent"].nunique():
                yield (
                    f"{name}, {group}: not tested on {untested} of {rows['agent'].nunique()} agents. They did not"
                    " clearly beat their untrained return, so their trials test nothing."
                )
            for measure, some in tested.groupby(tested["saliency_method"].fillna(REWARD), sort=False):
                yield f"{name}, {group}, by {measure}: {_outcome(some)}"
            if tested["note"].fillna("").str.contains(UNJUDGED, regex=False).any():
                yield f"{name}, {group}: these verdicts assume that the agent has learned: it has no return at step 0."
