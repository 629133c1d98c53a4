"""Effects and verdicts of a study's hypotheses. The episode is the unit: its steps are not independent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hprofile.analyses.counterfactuals.settings import REWARD, Hypothesis
from hprofile.analyses.counterfactuals.trials import Trials, all_trials
from hprofile.stats import learning
from hprofile.stats.effects import FEWEST, Effect, joint_verdict, mean_test
from hprofile.stats.results import AGENT_COLUMNS, Results, note

NOT_TESTED = "not tested"
UNLEARNED = "The agent did not clearly beat its untrained return, so this tests nothing."
UNJUDGED = "The agent has no return at step 0, so whether it has learned is not tested."
COLUMNS = (
    "hypothesis measure saliency_method intervention kind dose episodes trials control treated effect low high"
    " confidence p prediction smallest_effect verdict note"
)


def _values(trials: Trials, intervention: str, measure: str) -> pd.DataFrame:
    """Return each trial's last reward, or its mean saliency over the steps at which the control's was read too."""
    control, treated = trials.paired(intervention)
    if measure == REWARD:
        values = np.array([arm["reward"].values[:, -1] for arm in (control, treated)])
    else:
        readings = np.array([arm["saliency"].sel({"method": measure}).values for arm in (control, treated)])
        both = np.isfinite(readings).all(axis=0)
        values = np.where(both, readings, 0).sum(axis=-1) / np.where(both.any(axis=-1), both.sum(axis=-1), np.nan)
    columns = {"episode": treated["episode"].values, "dose": treated["dose"].values}
    return pd.DataFrame(columns | {"control": values[0], "treated": values[1]}).dropna(subset="control")


def _effect(values: pd.DataFrame) -> Effect:
    return Effect(*values.groupby("episode")[["control", "treated"]].mean().to_numpy().T)


def _numbers(values: pd.DataFrame, hypothesis: Hypothesis) -> dict[str, Any]:
    effect = _effect(values)
    row = {"episodes": len(effect.control), "trials": len(values), "confidence": hypothesis.confidence}
    if values.empty:
        return row | {
            "note": "Nothing was read: no moment suited the region and all interventions, or the agent has no critic."
        }
    low, high = effect.interval(hypothesis.confidence)
    row |= {"control": effect.control.mean(), "treated": effect.treated.mean(), "effect": effect.size}
    notes = {
        f"A verdict needs {FEWEST} episodes.": len(effect.control) < FEWEST,
        "The control's mean cannot be told from 0, so a part of it has no bounds.": np.isnan(low)
        and len(effect.control) > 1,
        "No episode differs from its control.": not effect.difference.any(),
    }
    return row | {"low": low, "high": high, "p": mean_test(effect.difference)[-1], "note": note(notes)}


def _rows(trials: Trials, measure: str) -> Iterator[dict[str, Any]]:
    """Yield a row for each dose, each intervention, and last the hypothesis. Only its own measure is judged."""
    hypothesis, everything = trials.hypothesis, []
    judged = (measure == REWARD) == (hypothesis.measure == REWARD)

    def verdict(claims: Sequence[tuple[Effect, str]], **columns: str) -> dict[str, Any]:
        found = joint_verdict(claims, hypothesis.smallest_effect, hypothesis.confidence)
        return columns | {"smallest_effect": hypothesis.smallest_effect, "verdict": found} if judged else {}

    for name, intervention in hypothesis.interventions.items():
        values, prediction = _values(trials, name, measure), intervention.prediction or hypothesis.prediction
        row, claims = {"intervention": name, "kind": intervention.kind}, [(_effect(values), prediction)]
        for dose, some in values.groupby("dose") if len(intervention.doses or ()) > 1 else ():
            claim = _effect(some), prediction
            yield row | {"dose": dose} | _numbers(some, hypothesis) | verdict([claim], prediction=prediction)
            if prediction == "unchanged":  # a loss at one dose and a gain at another would cancel
                claims.append(claim)
        yield row | _numbers(values, hypothesis) | verdict(claims, prediction=prediction)
        everything += claims
    if judged:
        yield verdict(everything)


def verdicts(trials: Trials, learned: bool | None) -> pd.DataFrame:
    """Return the rows of one hypothesis and one agent. `learned` is None if that is unknown."""
    rows = [
        trials.columns
        | row
        | ({"measure": REWARD} if name == REWARD else {"measure": "saliency", "saliency_method": name})
        for name in [REWARD] * (trials.hypothesis.steps > 0) + list(trials.hypothesis.saliency)
        for row in _rows(trials, name)
    ]
    found = pd.DataFrame(rows).reindex(columns=[*AGENT_COLUMNS, *COLUMNS.split()])
    if not learned:
        found["note"] = ((UNJUDGED if learned is None else UNLEARNED) + " " + found["note"].fillna("")).str.strip()
    if learned is False:
        found["verdict"] = found["verdict"].mask(found["verdict"].notna(), NOT_TESTED)
    return found.astype({"episodes": "Int64", "trials": "Int64"})


def table(results: Results) -> pd.DataFrame:
    """Return the effects and verdicts of every hypothesis and agent."""
    learned = {
        row.agent: None if pd.isna(row.learned) else bool(row.learned) for row in learning.table(results).itertuples()
    }
    return pd.concat(verdicts(trials, learned[trials.columns["agent"]]) for trials in all_trials(results))
