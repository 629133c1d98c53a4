"""Whether each agent learned anything. An agent that has not tests nothing."""

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final, untrained


def learned(trajectories: xr.Dataset) -> xr.DataArray:
    """The final score is over two standard errors above the untrained one."""
    first, last = (moment(trajectories).drop_vars("step") for moment in (untrained, final))
    return last["score"] - first["score"] > 2 * np.hypot(first["score_error"], last["score_error"])


def table(results: Results) -> pd.DataFrame:
    first = untrained(results.trajectories).drop_vars("step")
    data = final(results.trajectories).assign(
        untrained_score=first["score"],
        untrained_score_error=first["score_error"],
        learned=learned(results.trajectories),
    )
    return tidy(data, "score", "score_error", "cut_off", "untrained_score", "untrained_score_error", "learned")
