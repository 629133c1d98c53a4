"""A permutation test on whole trajectories, which also says at which steps the groups differ.

The statistic at a step is R², the fraction of the shares' variance that lies between groups. Agents are permuted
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

NEAR = 0.025  # of a step. It must also be within four times this of the gap between two checkpoints
_TIE = 1e-9  # relabelings that give the same groups must count as equal despite rounding


class Divergence(NamedTuple):
    """The result of the test at each step."""

    r_squared: np.ndarray  # at each step
    p: np.ndarray  # at each step, adjusted for all. The least is the p of the whole trajectories
    threshold: float  # the R² to exceed for p ≤ ALPHA


def max_statistic_test(shares: np.ndarray, labels: np.ndarray, permutations: int, seed: int) -> Divergence:
    """Test (agent, step, object) shares for a difference between the groups that `labels` give, at any step."""
    in_order = np.lexsort(shares.reshape(len(shares), -1).T)  # so that the draws do not depend on the order given
    shares, labels = shares[in_order], labels[in_order]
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
    """Return the steps after 0 at which every agent has a profile, or nearly so, and the (agent, step, object) shares.

    Interpolating a curved trajectory biases it, and the test would take that bias for a difference between groups
    that saved at different steps. It also averages two checkpoints' noise. So only a step that is very near to one of
    each agent's checkpoints counts, such as 1,000 beside 1,024.
    """
    if "step" not in data.dims:
        return np.array([0]), data["share"].transpose("agent", "object").values[:, None]
    every_step = data["step"].values
    shares = data["share"].transpose("agent", "object", "step").values
    known = np.isfinite(shares).all(axis=1)
    steps = every_step[(every_step > 0) & data["profiled"].values.any(axis=0)]
    for has in known:
        steps = steps[_are_near(steps, every_step[has])]
    common = [
        [np.interp(steps, every_step[has], row[has]) for row in rows] for has, rows in zip(known, shares, strict=True)
    ]
    return steps, np.array(common).transpose(0, 2, 1)


def _are_near(steps: np.ndarray, checkpoints: np.ndarray) -> np.ndarray:
    """Return which steps lie within a run, and within `NEAR` of one of its checkpoints."""
    after = np.searchsorted(checkpoints, steps).clip(max=len(checkpoints) - 1)
    to_later, to_earlier = checkpoints[after] - steps, steps - checkpoints[(after - 1).clip(min=0)]
    distance = np.minimum(abs(to_later), abs(to_earlier))
    is_within = (steps >= checkpoints[0]) & (steps <= checkpoints[-1])
    return is_within & (distance <= NEAR * steps) & (distance <= 4 * NEAR * abs(to_later + to_earlier))


def divergence(data: xr.Dataset, contrast: Contrast) -> tuple[np.ndarray, Divergence | None]:
    """Test a contrast's agents at their common steps. Without any there is no result."""
    steps, shares = on_common_steps(data)
    if not len(steps):
        return steps, None
    settings = contrast.settings
    found = max_statistic_test(shares, data["label"].values, settings.permutations, settings.seed)
    return steps, found._replace(p=np.maximum(found.p, smallest_p(group_sizes(data, contrast), settings.permutations)))


def trajectory_test(data: xr.Dataset, contrast: Contrast) -> dict[str, Any]:
    """Return the columns of one contrast's row."""
    steps, found = divergence(data, contrast)
    if found is None:
        return {"note": "The agents have no step in common. Save their checkpoints at the same steps."}
    row = {"statistic": found.r_squared.max(), "effect_size": found.r_squared.mean()}
    row["differing_steps"] = " ".join(map(str, steps[found.p <= ALPHA]))
    trained = data["profiled"] & (data["step"] > 0)
    if "step" in data.dims and len(steps) < (most := int(trained.sum("step").max())):
        row["note"] = f"Only {len(steps)} of up to {most} steps are tested, as some agents have no profile at the rest."
    return row | permutation_columns(data, contrast, found.p.min())


def table(results: Results) -> pd.DataFrame:
    """Return a row for each of the study's trajectory tests, and for its control."""
    return run_tests(results, "trajectory", trajectory_test)
