"""Whether each agent learned anything. An agent that has not tests nothing."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final, first, untrained


def has_untrained_return(trajectories: xr.Dataset) -> xr.DataArray:
    """Return whether each agent has an untrained return to beat. An imported run may have no step 0."""
    return untrained(trajectories)["score"].drop_vars("step").notnull()


def learned(trajectories: xr.Dataset) -> xr.DataArray:
    """Return whether each agent's final return is clearly above its untrained one, and it has reached its task's goal.

    Clearly is by two standard errors, or by more where so few episodes give a one-sided 5% a larger t. It is False for
    an agent without an untrained return.
    """
    start, last = (select(trajectories).drop_vars("step") for select in (untrained, final))
    episodes = json.loads(trajectories.attrs.get("settings", "{}")).get("evaluation", {}).get("episodes", 10)
    errors = max(2, stats.t.ppf(0.95, 2 * episodes - 2))
    has_gained = last["score"] - start["score"] > errors * np.hypot(start["score_error"], last["score_error"])
    return has_gained & (last["at_goal"] != 0) if "at_goal" in last else has_gained


def shortfall(trajectories: xr.Dataset) -> str:
    """Describe what the agents that have not learned failed to do."""
    missed_goal = (learned(trajectories.drop_vars("at_goal", errors="ignore")) & ~learned(trajectories)).any()
    return "did not clearly beat their untrained return" + ", or did not reach their task's goal" * bool(missed_goal)


def caveats(trajectories: xr.Dataset) -> Iterator[str]:
    """Yield a sentence on the agents that have not learned, and one on those that cannot be judged."""
    known = has_untrained_return(trajectories)
    count = trajectories.sizes["agent"]
    if stuck := int((known & ~learned(trajectories)).sum()):
        yield f"{stuck} of the {count} agents {shortfall(trajectories)}."
    if unknown := int((~known).sum()):
        yield f"{unknown} of the {count} agents have no return at step 0, so whether they learned is not tested."


def table(results: Results) -> pd.DataFrame:
    """Return each agent's final return (`score`) beside its first, and whether it has learned."""
    everyone = results.trajectories
    start, earliest = untrained(everyone).drop_vars("step"), first(everyone)
    columns = {
        "untrained_score": start["score"],
        "untrained_score_error": start["score_error"],
        "learned": learned(everyone).where(has_untrained_return(everyone)),
        "first_step": ("agent", earliest["step"].values),
        "first_score": earliest["score"].drop_vars("step"),
    }
    rows = tidy(final(everyone).assign(columns), "profiled", "score", "score_error", "cut_off", *columns)
    return rows.drop(columns="profiled").astype({"learned": "boolean"})
