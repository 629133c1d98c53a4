"""The counterfactual paper's Table 3 and Appendix E, with a test over episodes beside each pooled one.

A pooled test takes every step for independent, so its p is too small. The interval of a pooled r takes episodes.
"""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from hprofile.analyses.counterfactuals.trials import Trials, all_trials
from hprofile.stats.effects import jackknife_interval, mean_test
from hprofile.stats.results import AGENT_COLUMNS, Results

ALL = "all"


def fit(x: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Fit a line by least squares to the points that exist. r is undefined if y never varies."""
    x, y = np.array([x, y], float).reshape(2, -1)[:, np.isfinite(np.ravel(x)) & np.isfinite(np.ravel(y))]
    found = {"n": len(x)} | dict.fromkeys(["slope", "intercept", "r", "p"], np.nan)
    if len(x) < 2 or not np.ptp(x):
        return found
    line = stats.linregress(x, y)
    found |= {"slope": line.slope, "intercept": line.intercept}
    return found | {"r": line.rvalue, "p": line.pvalue} if np.ptp(y) and len(x) > 2 else found


def _r_interval(r: float, left_out: Iterable[tuple[ArrayLike, ArrayLike]], confidence: float) -> dict[str, float]:
    """Return a pooled r's interval, by the jackknife on Fisher's z. `left_out` has the points less each episode."""
    with np.errstate(divide="ignore", invalid="ignore"):
        others = np.arctanh([fit(x, y)["r"] for x, y in left_out])
        low, high = np.tanh(jackknife_interval(np.arctanh(r), others, confidence))
    return {"r_low": low, "r_high": high}


def _beside(pooled: dict[str, float], episodes: Iterable[dict[str, float]], key: str, trials: Trials) -> dict[str, Any]:
    """Return the pooled fit beside a t-test on the `key` of each episode's own fit."""
    values, confidence = np.array([line[key] for line in episodes]), trials.hypothesis.confidence
    values = values[np.isfinite(values)]
    test = zip([key, "low", "high", "p"], mean_test(values, confidence), strict=True)
    row = {f"pooled_{name}": pooled[name] for name in ("n", "slope", "r", "r_low", "r_high", "p")} | {
        "episodes": len(values)
    }
    return trials.columns | row | {f"episode_{name}": value for name, value in test} | {"confidence": confidence}


def _mean_curves(reward: np.ndarray, arms: list[np.ndarray], kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean differences in reward and in saliency over the kept trials. `arms` are treated and control."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a step may have no reading
        treated, control = (np.nanmean(arm[kept], axis=0) for arm in arms)
        return reward[kept].mean(axis=0), treated - control


def correlations(trials: Trials) -> Iterator[dict[str, Any]]:
    """Yield Pearson's r between the differences from the control in reward and in saliency (Appendix E.1).

    The pooled r is over the steps of the mean curves. An episode's is over the steps at which both its rollouts go on.
    """
    for name in trials.hypothesis.interventions:
        (control, treated), (padded_control, padded_treated) = trials.paired(name), trials.padded(name)
        reward, episode = treated["reward"].values - control["reward"].values, treated["episode"].values
        for index, method in enumerate(trials.hypothesis.saliency):
            saliency = (treated["saliency"].values - control["saliency"].values)[..., index]
            episodes = (fit(reward[episode == number], saliency[episode == number]) for number in np.unique(episode))
            arms = [arm["saliency"].values[..., index] for arm in (padded_treated, padded_control)]
            pooled = fit(*_mean_curves(reward, arms, episode >= 0))
            left_out = (_mean_curves(reward, arms, episode != number) for number in np.unique(episode))
            pooled |= _r_interval(pooled["r"], left_out, trials.hypothesis.confidence)
            yield {"intervention": name, "saliency_method": method} | _beside(pooled, episodes, "r", trials)


def regressions(trials: Trials) -> Iterator[dict[str, Any]]:
    """Regress saliency on distance, for each instance and for all together (Table 3 and Appendix E.2)."""
    for method in trials.hypothesis.saliency:
        for design, points in trials.by_distance(method).groupby("design", sort=False):
            for instance, some in [*points.groupby("instance"), (ALL, points)]:
                episodes = (fit(rows["distance"], rows["saliency"]) for _, rows in some.groupby("episode"))
                x, y, episode = (some[key].to_numpy() for key in ("distance", "saliency", "episode"))
                left_out = ((x[episode != number], y[episode != number]) for number in np.unique(episode))
                pooled = fit(x, y)
                pooled |= _r_interval(pooled["r"], left_out, trials.hypothesis.confidence)
                row = _beside(pooled, episodes, "slope", trials)
                yield {"saliency_method": method, "design": design, "instance": instance} | row


def _table(rows: Iterable[dict[str, Any]], names: str, key: str) -> pd.DataFrame:
    numbers = "pooled_n pooled_slope pooled_r pooled_r_low pooled_r_high pooled_p episodes"
    numbers += f" episode_{key} episode_low episode_high episode_p"
    return pd.DataFrame(rows, columns=[*AGENT_COLUMNS, *f"hypothesis {names} {numbers} confidence".split()])


def reward_correlations(results: Results) -> pd.DataFrame:
    """Return the correlations of every hypothesis that plays on after its interventions."""
    found = all_trials(results, lambda hypothesis: hypothesis.steps)
    return _table((row for trials in found for row in correlations(trials)), "intervention saliency_method", "r")


def distance_regressions(results: Results) -> pd.DataFrame:
    """Return the regressions of every hypothesis whose region has a distance."""
    found = all_trials(results, lambda hypothesis: hypothesis.region.has_distance)
    return _table((row for trials in found for row in regressions(trials)), "saliency_method design instance", "slope")
