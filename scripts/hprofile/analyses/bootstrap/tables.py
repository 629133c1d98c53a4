"""Percentile bootstrap intervals of the final shares, over a dataset's samples and over seeds."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from hprofile.analyses.bootstrap.settings import Bootstrap
from hprofile.shares import shares
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final

FEW = 10


def interval(units: np.ndarray, of_mean: Callable[[np.ndarray], np.ndarray], settings: Bootstrap) -> pd.DataFrame:
    """`of_mean` of the mean over (unit, object) values, with its interval when whole units are resampled."""
    units = units[np.isfinite(units).all(axis=1)]
    low = high = estimate = np.full(units.shape[1], np.nan)
    if len(units):
        estimate = of_mean(units.mean(axis=0))
    if len(units) > 1:
        low, high = stats.bootstrap(
            (units.T,),
            lambda values, axis: of_mean(values.mean(axis=axis).T).T,
            axis=-1,
            n_resamples=settings.resamples,
            confidence_level=settings.confidence,
            method="percentile",
            rng=settings.seed,
        ).confidence_interval
    note = f"With fewer than {FEW} units a bootstrap interval is too narrow." * (len(units) < FEW)
    columns = {"n": len(units), "share": estimate, "low": low, "high": high, "confidence": settings.confidence}
    return pd.DataFrame(columns | {"note": note})


def table(results: Results) -> pd.DataFrame:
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
