"""How far two methods' maps agree (Appendix L)."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.stats.correlation import correlation, ranked
from hprofile.stats.results import Results


def table(results: Results) -> pd.DataFrame:
    """Return Spearman's ρ between two methods' last maps, summed over frames, as the mean over samples."""
    rows = []
    for _, files in itertools.groupby(results.per_agent("maps"), key=lambda file: file[0]["agent"]):
        ranks = {}
        for agent, maps in files:
            if results.methods[agent["method"]].dataset == "constant":
                last = [abs(array.values[-1]) for name, array in maps.items() if str(name).startswith("saliency")]
                flat = np.hstack(
                    [(array.sum(axis=1) if array.ndim == 4 else array).reshape(len(array), -1) for array in last]
                )
                ranks[agent["method"]] = ranked(xr.DataArray(flat, dims=("sample", "pixel")), "pixel")
        for method, other in itertools.combinations(ranks, 2):
            rho = correlation(ranks[method], ranks[other], "pixel").to_series()
            rows.append(agent | {"method": method, "other": other, "rho": rho.mean(), "samples": rho.count()})
    return pd.DataFrame(rows)
