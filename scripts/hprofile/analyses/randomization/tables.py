"""Whether each method's profile can be told from those of random networks."""

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses.randomization.settings import Randomization
from hprofile.stats.results import Results, with_agent_columns


def moved(a: xr.DataArray, b: xr.DataArray) -> xr.DataArray:
    """Return the part of the attention that has to move to turn one profile into the other, ½ Σ|Δshare|."""
    return abs(a - b).sum("object", skipna=False) / 2


def randomization_verdicts(found: xr.Dataset, tolerance: float) -> pd.DataFrame:
    """Flag a method whose trained profile is no farther from the random ones than they are from each other."""
    random = found["random"]
    count = random.count("repeat")
    the_others = (random.sum("repeat") - random) / (count - 1).where(count > 1)
    distance, spread = moved(found["trained"], random.mean("repeat")), moved(random, the_others).max("repeat")
    rows = xr.Dataset({"distance": distance, "spread": spread}).to_dataframe().reset_index()
    flagged = (rows["distance"] <= np.maximum(rows["spread"], tolerance)).astype("boolean")
    return rows.assign(flagged=flagged.mask(rows[["distance", "spread"]].isna().any(axis=1)))


def table(results: Results) -> pd.DataFrame:
    """Return a verdict for each agent and method."""
    settings = results.study.options(Randomization)
    files = results.per_agent("randomization")
    return with_agent_columns([(agent, randomization_verdicts(found, settings.tolerance)) for agent, found in files])
