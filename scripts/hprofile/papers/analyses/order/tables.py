"""When attention to each object rises, and in which order (section 4.2)."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import median_filter

from hprofile.papers.analyses.order.settings import STAGES, Order, stages_of
from hprofile.shares import by_group
from hprofile.stats.results import AGENT_COLUMNS, Results
from hprofile.stats.sign_test import sign_test

_PAIR_COLUMNS = ["group", "method", "level", "object", "other", "before", "tied", "after", "undefined", "p"]


def rise(steps: np.ndarray, shares: np.ndarray, min_rise: float, even: float) -> dict[str, object]:
    """Find the first step at which a share is half-way from its lowest before its peak to that peak.

    A running median of three comes first, so that one odd checkpoint is no rise. A share that starts above the
    `even` one, and never exceeds that start by `min_rise`, counts from the first step.
    """
    steps, shares = steps[~np.isnan(shares)], shares[~np.isnan(shares)]
    if len(steps) < 2:
        return {"onset": "unknown", "step": np.nan, "low": np.nan, "peak": np.nan}
    shares = median_filter(shares, 3, mode="nearest")
    peak = int(shares.argmax())
    low = int(shares[: peak + 1].argmin())
    levels = {"low": shares[low], "peak": shares[peak]}
    if shares[0] > even and shares[peak] - shares[0] < min_rise:
        return {"onset": "start", "step": steps[0], **levels}
    if shares[peak] - shares[low] < min_rise:
        return {"onset": "never", "step": np.nan, **levels}
    half_way = low + np.argmax(shares[low:] >= (shares[low] + shares[peak]) / 2)
    return {"onset": "rise", "step": steps[half_way], **levels}


def _levels(agent: xr.Dataset) -> Iterator[tuple[str, xr.DataArray]]:
    """Yield the shares of an agent's objects, and of Pong's stages or else of its groups, if it has any."""
    yield "object", agent["share"]
    objects = agent["object"].values.tolist()
    if stages := stages_of(objects):
        staged = agent.assign_coords(object_group=("object", [stages[name] for name in objects]))
        yield "stage", by_group(staged)["share"].sel(object=list(STAGES))
    elif agent["object_group"].values.tolist() != objects:
        yield "group", by_group(agent)["share"]


def table(results: Results) -> pd.DataFrame:
    """Return one row for each agent, method and object, and likewise for each stage or group."""
    settings = results.study.options(Order)
    data = results.trajectories
    rows = []
    for index, environment in enumerate(data["environment"].values):
        agent = data[["h", "share"]].isel(agent=index).sel(object=results.objects([environment]))
        columns, steps = {key: agent[key].item() for key in AGENT_COLUMNS}, agent["step"].values
        for level, shares in _levels(agent):
            names = shares["object"].values.tolist()
            curves = shares.transpose("method", "object", "step").values
            for (i, method), (j, name) in itertools.product(enumerate(results.methods), enumerate(names)):
                found = rise(steps, curves[i, j], settings.min_rise, 1 / len(names))
                rows.append(columns | {"method": method, "level": level, "object": name} | found)
    return pd.DataFrame(rows).astype({"step": "Int64"})


def coarsest(rows: pd.DataFrame) -> pd.DataFrame:
    """Pick among one group's rows those of its stages or groups of objects, or all if it has none."""
    return rows[rows["level"] == rows["level"].iloc[-1]]


def onsets(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the steps of rows of one level and method, with agents down and objects across."""
    return rows.pivot(index="agent", columns="object", values="step")[rows["object"].unique()].astype(float)


def in_order(rows: pd.DataFrame) -> pd.Series:
    """Return, for each agent, whether each of the rows' objects rises strictly after the one before."""
    return (onsets(rows).diff(axis=1).iloc[:, 1:] > 0).all(axis=1)


def pairs_table(results: Results) -> pd.DataFrame:
    """Count the agents in which each object comes before each other. In Pong, the paper has `object` first."""
    found = []
    for (group, method), rows in table(results).groupby(["group", "method"], sort=False):
        steps = onsets(coarsest(rows))
        for first, second in itertools.combinations(steps.columns, 2):
            gap = steps[second] - steps[first]
            counts = {"before": gap > 0, "tied": gap == 0, "after": gap < 0, "undefined": gap.isna()}
            row = {"group": group, "method": method, "level": rows["level"].iloc[-1], "object": first, "other": second}
            row |= {name: int(agents.sum()) for name, agents in counts.items()}
            found.append(row | {"p": sign_test(row["before"], row["after"])})
    return pd.DataFrame(found, columns=_PAIR_COLUMNS)
