"""Tables of the checks that were measured on single agents."""

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.stats.results import Results


def moved(a: xr.DataArray, b: xr.DataArray) -> xr.DataArray:
    """The part of the attention that has to move to turn one profile into the other: ½ Σ|Δshare|."""
    return abs(a - b).sum("object", skipna=False) / 2


def randomization_verdicts(found: xr.Dataset, tolerance: float) -> pd.DataFrame:
    """A method is flagged if its trained profile is no farther from the random ones than they are from each other."""
    random = found["random"]
    count = random.count("repeat")
    the_others = (random.sum("repeat") - random) / (count - 1).where(count > 1)
    distance, spread = moved(found["trained"], random.mean("repeat")), moved(random, the_others).max("repeat")
    rows = xr.Dataset({"distance": distance, "spread": spread}).to_dataframe().reset_index()
    flagged = (rows["distance"] <= np.maximum(rows["spread"], tolerance)).astype("boolean")
    return rows.assign(flagged=flagged.mask(rows[["distance", "spread"]].isna().any(axis=1)))


def _stacked(tables: list[tuple[dict[str, object], pd.DataFrame]]) -> pd.DataFrame:
    return pd.concat([rows.assign(**agent)[[*agent, *rows.columns]] for agent, rows in tables])


def randomization_table(results: Results) -> pd.DataFrame:
    settings = results.study.checks.randomization
    assert settings is not None
    files = results.per_agent("randomization")
    return _stacked([(agent, randomization_verdicts(found, settings.tolerance)) for agent, found in files])


def neurons_table(results: Results) -> pd.DataFrame:
    """The most relevant neurons on one sample, with Eq. 2's score for each object."""
    tables = []
    for agent, found in results.per_agent("neurons"):
        top = found[["relevance", "weight", "background", "scores"]].isel(neuron=found["top"].values)
        rows = top.assign_coords(neuron=found["top"].values).to_dataframe(["neuron", "object"]).reset_index()
        tables.append((agent, rows.rename(columns={"scores": "score"})))
    return _stacked(tables)


def sensitivity_table(results: Results) -> pd.DataFrame:
    """First-order and total Sobol indices. They divide the variance, so `variation` says how much there is."""
    tables = []
    for agent, found in results.per_agent("sensitivity"):
        outputs = np.column_stack([found["h"], found["cost"]])
        with np.errstate(invalid="ignore"):
            found["variation"] = "output", outputs.std(axis=0) / abs(outputs.mean(axis=0))
        tables.append((agent, found[["S1", "S1_conf", "ST", "ST_conf", "variation"]].to_dataframe().reset_index()))
    return _stacked(tables)
