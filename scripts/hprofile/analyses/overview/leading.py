"""What the summary, the table of verdicts and the leading figure share."""

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.shares import by_group
from hprofile.stats.results import Results

MOST_OBJECTS = 12  # past these, their groups are shown


def leading_methods(results: Results) -> list[str]:
    """Order the methods: that of the primary test, then any with a scale of its own, and then the others."""
    primary = [contrast.method for contrast in results.study.contrasts() if contrast.role == "primary"]
    return sorted(results.methods, key=lambda name: (name not in primary, not results.methods[name].has_scale))


def grouped_if_many(trajectories: xr.Dataset) -> xr.Dataset:
    """Merge the groups of objects if there are too many objects to take in."""
    return by_group(trajectories) if trajectories.sizes["object"] > MOST_OBJECTS else trajectories


def onset(effects: pd.Series) -> int:
    """Return the step from which an effect, indexed by step, stays at half of its final size or more."""
    effects = effects.dropna()
    below = np.flatnonzero(effects < effects.iloc[-1] / 2)
    return int(effects.index[below[-1] + 1 if len(below) else 0])


def median_onset(effects: xr.DataArray) -> int:
    """Return the agents' median onset, from one object's (agent, step) h. Of two middle ones it is the later."""
    onsets = sorted(onset(row.to_series()) for row in effects.dropna("agent", how="all").transpose("agent", "step"))
    return onsets[len(onsets) // 2]
