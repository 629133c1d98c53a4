"""A claim's values, and the effect size that its verdict turns on, with a 95% interval."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.papers.replication import quantities
from hprofile.papers.replication.papers import Claim
from hprofile.stats.effects import jackknife_interval
from hprofile.stats.results import Results

MOST_FOLDS, FEWEST_FOLDS = 10, 3  # of the jackknife
_CORRELATIONS = ("anosim", "dynamics", "with_score", "small_dataset")  # the measures that lie between −1 and 1


class Evidence(NamedTuple):
    """The results that a claim, or its `minus`, is about, and those of their agents that have learned."""

    results: Results
    data: xr.Dataset


def values(claim: Claim, measure: Mapping[str, Any], parts: Sequence[Evidence]) -> pd.DataFrame:
    """Return a row for each group, method or case that the claim covers."""
    arguments = dict(measure)
    function = getattr(quantities, arguments.pop("type"))
    first, *others = (function(*part, **arguments) for part in parts)
    if not others:
        return first
    # Each against each, where all else is the same.
    both = first.merge(others[0], on=[key for key in quantities.CELL if f"{key}s" not in claim.minus])
    return pd.DataFrame({"value": both["value_x"] - both["value_y"]})


def is_inside(claim: Claim, numbers: pd.Series) -> pd.Series:
    """Return which values lie in the accepted range."""
    low, high = claim.between
    return numbers.round(9).between(-np.inf if low is None else low, np.inf if high is None else high)


def _edges(claim: Claim) -> list[float]:
    """List the ends of the accepted range that a value could cross. Those at 0 and ±1 are mostly the measure's own."""
    ends = [end for end in claim.between if end is not None]
    return [end for end in ends if end not in (-1, 0, 1)] or ends


def crosses(claim: Claim, low: float, high: float) -> bool:
    """Return whether an interval has values on both sides of the range's edge."""
    return any(low < edge < high for edge in _edges(claim))


def deciding(claim: Claim, numbers: pd.Series) -> int:
    """Return the position of the value that lies farthest outside the accepted range, or else nearest to its edge."""
    distance = abs(numbers.to_numpy(float)[:, None] - _edges(claim)).min(axis=1)
    return int(np.where(is_inside(claim, numbers), distance, -distance).argmin())


def effect(claim: Claim, parts: Sequence[Evidence], position: int) -> tuple[float, float, float]:
    """Return the effect size at that position among the claim's values, and its interval.

    The agent is the unit. The jackknife leaves out every group's first agent, then every second one, and so on. A value
    of one agent has the interval over its episodes, if it has any.
    """
    measure = claim.effect or claim.measure
    rows = values(claim, measure, parts)
    position = min(position, len(rows) - 1)  # several tests can share one effect
    row = rows.iloc[position]
    ranks = [part.data["group"].to_series().groupby(part.data["group"].values).cumcount().values for part in parts]
    folds = min(MOST_FOLDS, *(part.data["group"].to_series().value_counts().min() for part in parts))
    if pd.notna(row.get("low")) or folds < FEWEST_FOLDS:
        return row["value"], row.get("low", np.nan), row.get("high", np.nan)
    left_out = []
    for fold in range(folds):
        kept = [
            Evidence(results, data.isel(agent=rank % folds != fold))
            for (results, data), rank in zip(parts, ranks, strict=True)
        ]
        left_out.append(values(claim, measure, kept)["value"].iloc[position])
    limit = 1 if measure["type"] in _CORRELATIONS else np.inf
    low, high = np.clip(jackknife_interval(row["value"], left_out), -limit, limit)
    return row["value"], low, high
