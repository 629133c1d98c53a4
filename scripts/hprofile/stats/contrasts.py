"""What the group tests share: choosing the agents, the negative control, caveats and Holm's correction."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.config.comparisons import Contrast
from hprofile.stats.learning import learned
from hprofile.stats.results import Results
from hprofile.stats.trajectories import MOMENTS

ALPHA = 0.05

# From the agents' results, with a `label` each, to a row's columns. `note` may be one of them.
Test = Callable[[xr.Dataset, Contrast], dict[str, Any]]


def agents_of(trajectories: xr.Dataset, contrast: Contrast) -> xr.Dataset:
    """The trajectories of the contrast's agents, with each one's group as `label`."""
    by = contrast.settings.by
    other = "algorithm" if by == "environment" else "environment"
    chosen = trajectories[by].isin(contrast.groups) & (trajectories[other] == contrast.within)
    data = trajectories.isel(agent=chosen).sel({"method": contrast.method})
    data = data.isel(object=data["area"].notnull().any(["agent", "step"]))
    return data.assign_coords(label=data[by])


def compared(trajectories: xr.Dataset, contrast: Contrast) -> xr.Dataset:
    """What the test sees: the agents at the contrast's moment, less any that has no profile there."""
    data = agents_of(trajectories, contrast)
    if contrast.settings.test == "trajectory" and contrast.at != "untrained":
        has_profile = data["share"].notnull().all("object") | ~data["profiled"]
        return data.isel(agent=has_profile.all("step"))
    data = MOMENTS[contrast.at](data)
    return data.isel(agent=data["share"].notnull().all("object"))


def group_sizes(data: xr.Dataset, contrast: Contrast) -> list[int]:
    return [int((data["label"] == group).sum()) for group in contrast.groups]


def smallest_p(sizes: Sequence[int], permutations: int) -> float:
    """The p of perfectly separated groups. Swapping groups of equal size gives the same statistic."""
    ties = math.prod(map(math.factorial, [*sizes, *Counter(sizes).values()]))
    return max(ties / math.factorial(sum(sizes)), 1 / (permutations + 1))


def permutation_columns(data: xr.Dataset, contrast: Contrast) -> dict[str, Any]:
    settings = contrast.settings
    floor = smallest_p(group_sizes(data, contrast), settings.permutations)
    note = f"With so few agents or permutations p cannot fall below {floor:.2g}, so this test cannot reach {ALPHA}."
    return {
        "smallest_p": floor,
        "permutations": settings.permutations,
        "seed": settings.seed,
        "note": note * (floor > ALPHA),
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. A test that could not be made (NaN) is not part of the family."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _caveats(results: Results, data: xr.Dataset, contrast: Contrast) -> Iterator[str]:
    everyone = agents_of(results.trajectories, contrast)
    if missing := sorted(set(everyone["agent"].values) - set(data["agent"].values)):
        yield f"Left out for lack of a profile: {', '.join(missing)}."
    if results.methods[contrast.method].dataset == "online" or len(set(everyone["dataset"].values)) > 1:
        yield "The groups are profiled on different datasets, so they can differ through their inputs alone."
    if contrast.at != "untrained" and (stuck := int((~learned(everyone)).sum())):
        yield f"{stuck} of the {everyone.sizes['agent']} agents did not clearly beat their untrained score."
    if contrast.at == "matched" and data.sizes["agent"]:
        yield f"The matched scores run from {data['score'].min().item():.4g} to {data['score'].max().item():.4g}."


def run_tests(results: Results, kind: str, test: Test) -> pd.DataFrame:
    """One row a contrast. `p_holm` corrects the secondary tests as one family, and the controls as another."""
    rows = []
    for contrast in results.study.contrasts():
        if contrast.settings.test != kind:
            continue
        data = compared(results.trajectories, contrast)
        sizes = group_sizes(data, contrast)
        row = {key: getattr(contrast, key) for key in ("comparison", "role", "within", "method", "at")}
        row |= {"groups": " vs ".join(contrast.groups), "n": sum(sizes), "group_sizes": " + ".join(map(str, sizes))}
        row |= dict.fromkeys(["statistic", "p", "p_holm", "effect_size"], np.nan)
        row |= test(data, contrast) if min(sizes) > 1 else {"note": "A group has fewer than two agents."}
        notes = [row.pop("note", ""), *_caveats(results, data, contrast)]
        rows.append(row | {"note": " ".join(filter(None, notes))})
    table = pd.DataFrame(rows)
    table["p_holm"] = table.groupby("role")["p"].transform(lambda p: holm(p.to_numpy(float)))
    return table[[*table.columns.drop("note"), "note"]]
