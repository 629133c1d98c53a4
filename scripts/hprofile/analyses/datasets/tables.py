"""How far profiles on constant and on online datasets agree (Appendix C)."""

import pandas as pd
import xarray as xr

from hprofile.config.methods import dataset_pairs
from hprofile.stats.correlation import correlation
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final


def table(results: Results) -> pd.DataFrame:
    """Return online minus constant shares for each agent and object, and their correlation along training."""
    found = []
    for method, other in dataset_pairs(results.methods):
        share = results.trajectories["share"]
        constant = share.sel({"method": method}, drop=True)
        online = share.sel({"method": other}, drop=True)
        data = results.trajectories[["profiled"]].assign(difference=online - constant)
        columns = {
            "mean_absolute_difference": abs(data["difference"]).mean("step"),
            "final_difference": final(data)["difference"].drop_vars("step"),
            "correlation": correlation(constant, online, "step"),
            "checkpoints": data["difference"].count("step"),
        }
        found.append(tidy(xr.Dataset(columns), *columns).assign(method=method, other=other))
    return pd.concat(found)
