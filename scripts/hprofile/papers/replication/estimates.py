"""A claim's values, and their 95% intervals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.papers.replication import intervals, quantities
from hprofile.papers.replication.papers import Claim
from hprofile.stats.effects import FEWEST, jackknife_interval
from hprofile.stats.results import Results

MOST_FOLDS, FEWEST_FOLDS = 10, 3  # of the jackknife
_CORRELATIONS = ("anosim", "dynamics", "with_score", "small_dataset")  # the measures that lie between −1 and 1
_OF_ONE_CHECKPOINT = ("share", "background", "anosim", "ttest")  # the measures of where attention lies


class Evidence(NamedTuple):
    """The results that a claim, or its `minus`, is about, and those of their agents that have learned."""

    results: Results
    data: xr.Dataset

    @property
    def smallest_group(self) -> int:
        """The number of agents in its smallest group."""
        return int(self.data["group"].to_series().value_counts().min())

    def without(self, fold: int, folds: int) -> "Evidence":
        """Leave out one of `folds` equal parts of every group."""
        groups = self.data["group"].values
        rank = pd.Series(groups).groupby(groups).cumcount().to_numpy()
        return Evidence(self.results, self.data.isel(agent=rank % folds != fold))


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


def before_training(claim: Claim, parts: Sequence[Evidence]) -> pd.Series | None:
    """Return the untrained networks' values, if the claim is about where attention lies at one checkpoint.

    Any network favours large, bright objects. A change along training, a return or a choice needs no such control.
    """
    if claim.measure["type"] not in _OF_ONE_CHECKPOINT or "since" in claim.measure:
        return None
    return values(claim, claim.measure | {"at": "untrained"}, parts)["value"]


def with_intervals(claim: Claim, measure: Mapping[str, Any], parts: Sequence[Evidence]) -> pd.DataFrame:
    """Return the values with the columns of `intervals`. Ends that are not known are NaN.

    The agent is the unit. A value of one agent has the interval over its episodes, if it has any.
    """
    rows = values(claim, measure, parts).reindex(columns=intervals.COLUMNS).astype(float)
    folds = min(MOST_FOLDS, *(part.smallest_group for part in parts))
    if folds < FEWEST_FOLDS or rows["units"].notna().all():
        return rows
    left_out = [values(claim, measure, [part.without(fold, folds) for part in parts])["value"] for fold in range(folds)]
    low, high = jackknife_interval(rows["value"].to_numpy(), left_out)
    rows = rows.assign(low=low, high=high, units=folds)
    if folds < FEWEST:  # so few agents can agree exactly by chance
        rows.loc[high - low < 1e-9, ["low", "high"]] = np.nan
    return rows


def limit(measure: Mapping[str, Any]) -> float:
    """Return the largest size that a measure can have."""
    return 1 if measure["type"] in _CORRELATIONS else np.inf
