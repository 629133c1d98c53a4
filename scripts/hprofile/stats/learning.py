"""Whether each agent learned anything. An agent that has not tests nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final, first, untrained


def judged(trajectories: xr.Dataset) -> xr.DataArray:
    """Whether there is an untrained score to beat. An imported run may have no step 0, and a study no scores."""
    return untrained(trajectories)["score"].drop_vars("step").notnull()


def learned(trajectories: xr.Dataset) -> xr.DataArray:
    """The final score is over two standard errors above the untrained one. False unless it can be `judged`."""
    start, last = (moment(trajectories).drop_vars("step") for moment in (untrained, final))
    return last["score"] - start["score"] > 2 * np.hypot(start["score_error"], last["score_error"])


def caveats(trajectories: xr.Dataset) -> Iterator[str]:
    known, count = judged(trajectories), trajectories.sizes["agent"]
    if stuck := int((known & ~learned(trajectories)).sum()):
        yield f"{stuck} of the {count} agents did not clearly beat their untrained score."
    if unknown := int((~known).sum()):
        yield f"{unknown} of the {count} agents have no score at step 0, so whether they learned is not tested."


def table(results: Results) -> pd.DataFrame:
    everyone = results.trajectories
    start, earliest = untrained(everyone).drop_vars("step"), first(everyone)
    columns = {
        "untrained_score": start["score"],
        "untrained_score_error": start["score_error"],
        "learned": learned(everyone).where(judged(everyone)),
        "first_step": ("agent", earliest["step"].values),
        "first_score": earliest["score"].drop_vars("step"),
    }
    rows = tidy(final(everyone).assign(columns), "profiled", "score", "score_error", "cut_off", *columns)
    return rows.drop(columns="profiled").astype({"learned": "boolean"})
