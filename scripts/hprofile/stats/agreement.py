"""How far methods, and kinds of dataset, agree (Appendices C and L)."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import rankdata

from hprofile.config.workflow import dataset_pairs
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final


def correlation(a: xr.DataArray, b: xr.DataArray, dim: str | list[str]) -> xr.DataArray:
    """Pearson's r over the cells that both have; NaN where either is constant, unlike `xr.corr`."""
    a, b = a.where(b.notnull()), b.where(a.notnull())
    varies = (a.max(dim) > a.min(dim)) & (b.max(dim) > b.min(dim))
    a, b = a - a.mean(dim), b - b.mean(dim)
    return (a * b).sum(dim) / ((a**2).sum(dim) * (b**2).sum(dim)).where(varies) ** 0.5


def _ranks(values: xr.DataArray, dim: str) -> xr.DataArray:
    return values.copy(data=rankdata(values, axis=values.get_axis_num(dim), nan_policy="omit"))


def table(results: Results) -> pd.DataFrame:
    """Spearman's ρ between two methods' rankings of the objects, for each agent and step."""
    ranks, found = _ranks(results.trajectories["share"], "object"), []
    for method, other in itertools.combinations(results.methods, 2):
        rho = correlation(ranks.sel({"method": method}, drop=True), ranks.sel({"method": other}, drop=True), "object")
        found.append(tidy(rho.to_dataset(name="rho"), "rho").assign(method=method, other=other))
    return pd.concat(found)


def datasets_table(results: Results) -> pd.DataFrame:
    """Online minus constant shares, for each agent and object, and their correlation along training."""
    found = []
    for method, other in dataset_pairs(results.methods):
        share = results.trajectories["share"]
        constant, online = share.sel({"method": method}, drop=True), share.sel({"method": other}, drop=True)
        data = results.trajectories[["profiled"]].assign(difference=online - constant)
        columns = {
            "mean_absolute_difference": abs(data["difference"]).mean("step"),
            "final_difference": final(data)["difference"].drop_vars("step"),
            "correlation": correlation(constant, online, "step"),
            "checkpoints": data["difference"].count("step"),
        }
        found.append(tidy(xr.Dataset(columns), *columns).assign(method=method, other=other))
    return pd.concat(found)


def maps_table(results: Results) -> pd.DataFrame:
    """Spearman's ρ between two methods' last maps, summed over frames, as the mean over samples."""
    rows = []
    for _, files in itertools.groupby(results.per_agent("maps"), key=lambda file: file[0]["agent"]):
        ranks = {}
        for agent, maps in files:
            if results.methods[agent["method"]].dataset == "constant":
                last = [abs(array.values[-1]) for name, array in maps.items() if str(name).startswith("saliency")]
                flat = np.hstack(
                    [(array.sum(axis=1) if array.ndim == 4 else array).reshape(len(array), -1) for array in last]
                )
                ranks[agent["method"]] = _ranks(xr.DataArray(flat, dims=("sample", "pixel")), "pixel")
        for method, other in itertools.combinations(ranks, 2):
            rho = correlation(ranks[method], ranks[other], "pixel").to_series()
            rows.append(agent | {"method": method, "other": other, "rho": rho.mean(), "samples": rho.count()})
    return pd.DataFrame(rows)
