"""Each test and interval under the null: it may err as often as it says, and no more."""

import numpy as np
import pytest
import xarray as xr

from hprofile.analyses.bootstrap import tables as bootstrap
from hprofile.analyses.bootstrap.settings import Bootstrap
from hprofile.config.comparisons import Comparison, Contrast
from hprofile.shares import shares
from hprofile.stats import anosim, learning, permutation, ttest
from hprofile.stats.contrasts import compared
from hprofile.stats.effects import ratio_interval

EVEN, GEOMETRIC = np.arange(0, 1201, 200), np.array([0, 12, 30, 75, 200, 480, 1200])
GRIDS = {
    "equal": (EVEN, EVEN),
    "even and geometric": (EVEN, GEOMETRIC),
    "rounded up": (EVEN, (EVEN * 1.02).astype(int)),
    "late start": (EVEN, EVEN[2:]),
}


def null_study(rng, grids, sizes, gaps=0.0):
    """Two groups on one curved trajectory. The third object is in no sample, and `gaps` of the profiles are lost."""
    steps, groups = np.unique(np.concatenate(grids)), np.repeat([0, 1], sizes)
    profiled = np.array([np.isin(steps, grids[group]) for group in groups])
    first = 0.7 - 0.5 * np.exp(-steps / 90) + rng.normal(0, 0.03, (len(groups), 1))
    first = first + rng.normal(0, 0.03, profiled.shape)
    known = profiled & ((rng.random(profiled.shape) >= gaps) | (steps >= 1200))
    share = np.where(known[..., None], np.stack([first, 1 - first, first * np.nan], axis=-1), np.nan)[:, None]
    dims = "agent", "method", "step", "object"
    coords = {"agent": [f"a{i}" for i in range(len(groups))], "method": ["m"], "step": steps, "object": [*"abc"]}
    coords |= {"environment": ("agent", np.array(["x", "y"])[groups]), "algorithm": ("agent", ["ppo"] * len(groups))}
    variables = {"share": (dims, share), "area": (dims, share), "profiled": (("agent", "step"), profiled)}
    return xr.Dataset(variables, coords)


def p_of(study, kind, seed=0):
    options = {"object": "a"} if kind == "ttest" else {}
    settings = Comparison(test=kind, by="environment", permutations=99, seed=seed, **options)
    contrast = Contrast("c", settings, "ppo", ("x", "y"), "m", "final")
    test = {"anosim": anosim.anosim, "ttest": ttest.ttest, "trajectory": permutation.trajectory_test}[kind]
    return test(compared(study, contrast), contrast)["p"]


def at_most(rate, events):
    """Whether the events are no more frequent than that, within 2.5 standard errors."""
    return np.mean(events) <= rate + 2.5 * np.sqrt(rate * (1 - rate) / len(events))


@pytest.mark.parametrize(
    ("kind", "grids", "sizes", "gaps"),
    [
        ("trajectory", "equal", (3, 9), 0.05),
        ("trajectory", "even and geometric", (6, 6), 0),
        ("trajectory", "rounded up", (4, 8), 0),
        ("trajectory", "late start", (6, 6), 0.05),
        ("anosim", "even and geometric", (3, 9), 0.05),
        ("ttest", "even and geometric", (3, 9), 0.05),
    ],
)
def test_a_true_null_is_rejected_one_time_in_twenty(kind, grids, sizes, gaps):
    rng = np.random.default_rng(0)
    p = np.array([p_of(null_study(rng, GRIDS[grids], sizes, gaps), kind, seed) for seed in range(120)])
    assert at_most(0.05, p <= 0.05) and 0.35 < np.mean(p <= 0.5) < 0.65


def test_the_trajectory_test_still_finds_a_difference_on_mixed_grids():
    study = null_study(np.random.default_rng(0), GRIDS["even and geometric"], (6, 6))
    study["share"] = study["share"] + 0.2 * (study["environment"] == "y")
    assert p_of(study, "trajectory") <= 0.02


def test_the_order_of_the_agents_changes_nothing():
    study = null_study(np.random.default_rng(1), GRIDS["even and geometric"], (5, 7))
    assert p_of(study, "trajectory") == p_of(study.isel(agent=slice(None, None, -1)), "trajectory")


@pytest.mark.parametrize("units", [4, 12, 60])
def test_a_shares_interval_covers_it_though_an_object_is_often_missing(units):
    rng, means, missed = np.random.default_rng(0), np.array([2.0, 3, 5]), []
    for seed in range(150):
        samples = rng.gamma(9, means / 9, (units, 3))
        samples[3:, 0][rng.random(units - 3) < 0.4] = np.nan
        rows = bootstrap.interval(samples, shares, Bootstrap(resamples=300, seed=seed))
        assert (rows["n"] == units).all() and rows["low"].min() >= 0 and rows["high"].max() <= 1
        np.testing.assert_allclose(rows["share"], shares(np.nanmean(samples, axis=0)))
        missed.append(~((rows["low"] <= means / 10) & (means / 10 <= rows["high"])))
    assert all(at_most(0.06, column) for column in np.transpose(missed))


@pytest.mark.parametrize("episodes", [5, 20])
def test_the_interval_of_a_ratio_covers_it(episodes):
    rng, missed = np.random.default_rng(0), []
    for _ in range(600):
        gained = rng.normal(10, 2, episodes)
        lost = 0.4 * gained + rng.normal(0, 2, episodes)
        low, high = ratio_interval(lost, gained, 0.95)
        missed.append(not low <= 0.4 <= high)
    assert at_most(0.05, missed) and np.mean(missed) > 0.02


@pytest.mark.parametrize("episodes", [2, 3, 10])
def test_an_agent_that_has_not_changed_rarely_counts_as_learned(episodes):
    returns = np.random.default_rng(0).normal(size=(4000, 2, episodes))
    columns = {"score": returns.mean(axis=2), "score_error": returns.std(axis=2, ddof=1) / np.sqrt(episodes)}
    columns |= {"profiled": np.ones((4000, 2), bool), "samples_used": np.ones((4000, 2))}
    data = xr.Dataset(
        {name: (("agent", "step"), values) for name, values in columns.items()},
        {"step": [0, 1], "seed": ("agent", np.arange(4000))},
        {"settings": f'{{"evaluation": {{"episodes": {episodes}}}}}'},
    )
    assert at_most(0.05, learning.learned(data).values)
