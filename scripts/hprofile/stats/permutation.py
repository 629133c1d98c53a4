"""A permutation test on whole trajectories, which also says at which steps the groups differ.

The statistic at a step is R², the part of the shares' variance that lies between groups. Agents are permuted
with all their steps, and each step is judged against the permutations' maximum over steps (Westfall and Young
1993). That holds the family-wise error however strongly the steps are correlated.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.config.comparisons import Contrast
from hprofile.stats.contrasts import ALPHA, group_sizes, permutation_columns, run_tests, smallest_p
from hprofile.stats.results import Results

_TIE = 1e-9  # relabelings that give the same groups must count as equal despite rounding


class Divergence(NamedTuple):
    r_squared: np.ndarray  # at each step
    p: np.ndarray  # at each step, adjusted for all. The least is the p of the whole trajectories
    threshold: float  # the R² to exceed for p ≤ ALPHA


def max_statistic_test(shares: np.ndarray, labels: np.ndarray, permutations: int, seed: int) -> Divergence:
    """`shares` is (agent, step, object)."""
    centred = shares - shares.mean(axis=0)
    total = np.square(centred).sum(axis=(0, 2))
    total[total < 1e-20] = np.inf  # where all agents are equal, nothing is explained
    members = labels == np.unique(labels)[:, None]
    weights = members / np.sqrt(members.sum(axis=1, keepdims=True))

    def r_squared(orders: np.ndarray) -> np.ndarray:
        return np.square(np.tensordot(weights[:, orders], centred, 1)).sum(axis=(0, 3)) / total

    identity = np.arange(len(labels))
    orders = np.random.default_rng(seed).permuted(np.tile(identity, (permutations, 1)), axis=1)
    blocks = np.array_split(orders, -(-permutations // 500))  # bounds the memory
    observed = r_squared(identity[None])[0]
    # The observed labeling counts as one of the permutations, so p is never 0.
    maxima = np.sort(np.concatenate([[observed.max()], *(r_squared(block).max(axis=1) for block in blocks)]))
    p = 1 - np.searchsorted(maxima, observed - _TIE) / len(maxima)
    return Divergence(observed, p.round(12), maxima[-1 - int(ALPHA * len(maxima))] + _TIE)


def on_common_steps(data: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The steps after 0 that lie within every agent's run, and the shares there, linear between checkpoints.

    Where the grids differ these are the coarsest one's, so that the least is interpolated.
    """
    if "step" not in data.dims:
        return np.array([0]), data["share"].transpose("agent", "object").values[:, None]
    profiled, shares = data["profiled"].values, data["share"].transpose("agent", "object", "step").values
    grids = [data["step"].values[has] for has in profiled]
    end = min(grid[-1] for grid in grids)
    steps = min(([*grid[(grid > 0) & (grid < end)], end] for grid in grids), key=len)
    known = np.isfinite(shares).all(axis=1)
    common = [
        [np.interp(steps, data["step"].values[has], row[has]) for row in rows]
        for has, rows in zip(known, shares, strict=True)
    ]
    return np.array(steps), np.array(common).transpose(0, 2, 1)


def divergence(data: xr.Dataset, contrast: Contrast) -> tuple[np.ndarray, Divergence]:
    steps, shares = on_common_steps(data)
    settings = contrast.settings
    found = max_statistic_test(shares, data["label"].values, settings.permutations, settings.seed)
    return steps, found._replace(p=np.maximum(found.p, smallest_p(group_sizes(data, contrast), settings.permutations)))


def trajectory_test(data: xr.Dataset, contrast: Contrast) -> dict[str, Any]:
    steps, found = divergence(data, contrast)
    row = {"statistic": found.r_squared.max(), "effect_size": found.r_squared.mean()}
    row["differing_steps"] = " ".join(map(str, steps[found.p <= ALPHA]))
    if gaps := int((data["share"].isnull().any("object") & data["profiled"] & (data["step"] > 0)).sum()):
        row["note"] = f"{gaps} missing profiles are interpolated."
    return row | permutation_columns(data, contrast, found.p.min())


def table(results: Results) -> pd.DataFrame:
    return run_tests(results, "trajectory", trajectory_test)
