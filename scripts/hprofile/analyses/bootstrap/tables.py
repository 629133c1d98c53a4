"""Percentile bootstrap intervals of the final shares, over a dataset's samples and over seeds."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from hprofile.analyses.bootstrap.settings import Bootstrap
from hprofile.shares import shares
from hprofile.stats.effects import jackknife_interval
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final

FEWEST_FOR_PERCENTILES = 30  # with fewer units the interval is too narrow: 84% in place of 95% with five


def interval(units: np.ndarray, of_mean: Callable[[np.ndarray], np.ndarray], settings: Bootstrap) -> pd.DataFrame:
    """Return `of_mean` of the mean over (unit, object) values, with its interval when whole units are resampled.

    A value is NaN where a sample lacks an object whose mean saliency is asked for. The sample's other objects count.
    """
    units = units[np.isfinite(units).any(axis=1)]

    def statistic(values: np.ndarray, axis: int = -1) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return of_mean((np.nansum(values, axis) / np.isfinite(values).sum(axis)).T).T

    estimate = statistic(units.T)
    low = high = np.full(units.shape[1], np.nan)
    note = ""
    if len(units) >= FEWEST_FOR_PERCENTILES:
        low, high = _percentiles(units, statistic, settings)
    elif len(units) > 1:
        left_out = [statistic(np.delete(units, index, axis=0).T) for index in range(len(units))]
        low, high = jackknife_interval(estimate, left_out, settings.confidence).clip(0, 1)
        note = f"With fewer than {FEWEST_FOR_PERCENTILES} units this is a jackknife t interval."
    columns = {"n": len(units), "share": estimate, "low": low, "high": high, "confidence": settings.confidence}
    return pd.DataFrame(columns | {"note": note})


def _percentiles(units: np.ndarray, statistic: Callable[..., np.ndarray], settings: Bootstrap) -> np.ndarray:
    """Return the percentile interval. A rare object is absent from some resamples, which then say nothing about it."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        resampled = stats.bootstrap(
            (units.T,),
            statistic,
            axis=-1,
            n_resamples=settings.resamples,
            method="percentile",
            batch=200,
            rng=settings.seed,
        ).bootstrap_distribution
        tail = (1 - settings.confidence) / 2
        return np.nanquantile(resampled, [tail, 1 - tail], axis=-1)


def table(results: Results) -> pd.DataFrame:
    """Return an interval over samples for each agent's final shares, and one over seeds for each group's."""
    settings = results.study.options(Bootstrap)
    found = []
    for agent, profiles in results.per_agent("profiles"):
        last = profiles.isel(step=-1)
        rows = interval(last["sample_h"].values, shares, settings)
        found.append(rows.assign(over="samples", **agent, object=last["object"].values))
    keys = ["environment", "algorithm", "group", "method"]
    for names, group in tidy(final(results.trajectories), "share").groupby(keys, sort=False):
        wide = group.pivot_table("share", "agent", "object", sort=False)
        rows = interval(wide.to_numpy(), lambda mean: mean, settings)
        found.append(rows.assign(over="seeds", **dict(zip(keys, names, strict=True)), object=wide.columns))
    rows = pd.concat(found).astype({"seed": "Int64"})
    return rows[["over", "agent", *keys, "seed", "object", "n", "share", "low", "high", "confidence", "note"]]
