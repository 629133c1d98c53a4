"""Whether a claim holds, fails or is undecided. docs/reference/replication.md gives the rules in words.

A claim holds if all of its values do, which needs no correction for their number. It fails if any one does, which does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hprofile.papers.replication import estimates, intervals, papers
from hprofile.papers.replication.estimates import Evidence
from hprofile.papers.replication.papers import Claim
from hprofile.sentences import three_digits
from hprofile.stats.contrasts import ALPHA

HOLDS = "holds"
FAILS = "fails"
UNDECIDED = "undecided"


class Verdict(NamedTuple):
    """A verdict, with the reason if it is undecided, and the effect that it turns on."""

    outcome: str
    note: str = ""
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan


class Range(NamedTuple):
    """The values that agree with a claim. An open end is infinite."""

    low: float
    high: float

    def has(self, numbers: pd.Series) -> pd.Series:
        """Return which numbers lie in it."""
        return numbers.round(9).between(self.low, self.high)

    def contains(self, rows: pd.DataFrame) -> pd.Series:
        """Return which intervals lie wholly in it."""
        return self.has(rows["low"].fillna(-np.inf)) & self.has(rows["high"].fillna(np.inf))

    def excludes(self, rows: pd.DataFrame) -> pd.Series:
        """Return which intervals lie wholly outside it."""
        return (rows["high"].round(9) < self.low) | (rows["low"].round(9) > self.high)

    def margin(self, numbers: pd.Series) -> pd.Series:
        """Return how far inside it each number lies. Outside, that is negative."""
        return (numbers - self.low).clip(upper=self.high - numbers)


def accepted(claim: Claim) -> Range:
    """Return a claim's range. Beside another end, one at 0 or ±1 is the measure's own limit, which nothing crosses."""
    low, high = claim.between
    if low is None or high is None:
        return Range(-np.inf if low is None else low, np.inf if high is None else high)
    return Range(-np.inf if low in (-1, 0) else low, np.inf if high == 1 else high)


def span(low: float, high: float) -> str:
    """Format a range, either of whose ends may be NaN."""
    ends = [three_digits(end) for end in (low, high)]
    if np.isnan(low) or np.isnan(high):
        return f"≥ {ends[0]}" if not np.isnan(low) else f"≤ {ends[1]}" if not np.isnan(high) else ""
    return " to ".join(dict.fromkeys(ends))


def _turning_on(outcome: str, note: str, rows: pd.DataFrame, margin: pd.Series) -> Verdict:
    """Give a verdict the effect of that one of these rows which has the least margin."""
    row = rows.loc[margin[rows.index].idxmin()]
    return Verdict(outcome, note, row["value"], row["low"], row["high"])


def of_size(rows: pd.DataFrame, wanted: Range) -> Verdict:
    """Judge the claim that every value lies in a range, by the values' intervals."""
    margin = wanted.margin(rows["value"])
    refuting = rows[wanted.excludes(intervals.simultaneous(rows))]
    doubtful = rows[~wanted.contains(rows)]
    if len(refuting):
        return _turning_on(FAILS, "", refuting, margin)
    if doubtful.empty:
        return _turning_on(HOLDS, "", rows, margin)
    row = doubtful.loc[[margin[doubtful.index].idxmin()]]
    if wanted.excludes(row).item():
        why = f"Corrected for the claim's {len(rows)} values, the interval reaches the accepted range."
    elif row[["low", "high"]].isna().any(axis=None):
        why = "The agents or episodes are too few for an interval."
    else:
        why = "The interval crosses the edge of the accepted range."
    return _turning_on(UNDECIDED, why, row, margin)


def of_significance(p: pd.Series, effects: pd.DataFrame, smallest: float | None) -> Verdict:
    """Judge the claim that every test is significant, in the direction of the `smallest` effect that is the paper's.

    A large p may only mean few agents. It refutes the claim if the effect's interval also rules out the paper's effect.
    """
    direction = np.sign(smallest or 1)
    margin = direction * effects["value"]
    missed = (p > ALPHA) | (margin <= 0)
    if not missed.any():
        return _turning_on(HOLDS, "", effects, margin)
    if smallest is None:
        why = "It is not significant, but the paper gives no effect size that could be ruled out."
        return _turning_on(UNDECIDED, why, effects[missed], margin)
    papers_effect = Range(smallest, np.inf) if direction > 0 else Range(-np.inf, smallest)
    refuting = effects[missed & papers_effect.excludes(intervals.simultaneous(effects))]
    if len(refuting):
        return _turning_on(FAILS, "", refuting, margin)
    why = f"The study has too little power: it neither finds the effect nor rules out one of {three_digits(smallest)}."
    return _turning_on(UNDECIDED, why, effects[missed], margin)


def of_assumptions(p: pd.Series, agents: int, papers_agents: int) -> Verdict:
    """Judge the claim that no test rejects. Few agents pass any such test, so it takes as many as the paper has."""
    if p.min() < ALPHA / len(p):
        return Verdict(FAILS)
    if p.min() < ALPHA:
        return Verdict(UNDECIDED, f"A test rejects, but not after the correction for {len(p)} tests.")
    if agents < papers_agents:
        return Verdict(UNDECIDED, "No test rejects, but with fewer agents than the paper's they have less power.")
    return Verdict(HOLDS)


def _of_trained(claim: Claim, values: pd.Series, parts: Sequence[Evidence]) -> Verdict:
    if claim.kind == "assumptions":
        agents = min(part.smallest_group for part in parts)
        return of_assumptions(values, agents, papers.setups().studies[claim.study].agents)
    measure = claim.effect or claim.measure
    rows = estimates.with_intervals(claim, measure, parts)
    if claim.kind == "significance":
        verdict = of_significance(values, rows, claim.smallest_effect)
    else:
        verdict = of_size(rows, accepted(claim))
    low, high = np.clip([verdict.low, verdict.high], -estimates.limit(measure), estimates.limit(measure))
    return verdict._replace(low=low, high=high)


def judge(claim: Claim, values: pd.Series, parts: Sequence[Evidence]) -> Verdict:
    """Judge a claim with these values. One that the untrained networks pass too says nothing of what was learned."""
    verdict = _of_trained(claim, values, parts)
    if verdict.outcome != HOLDS or claim.kind == "assumptions":
        return verdict
    before = estimates.before_training(claim, parts)
    if before is None:
        return verdict
    if before.isna().any():
        return verdict._replace(note="There are no untrained values to check it against.")
    if not accepted(claim).has(before).all():
        return verdict
    symbol = "p = " if claim.kind == "significance" else ""
    why = f"The untrained networks pass too, with {symbol}{span(before.min(), before.max())}."
    return verdict._replace(outcome=UNDECIDED, note=why)
