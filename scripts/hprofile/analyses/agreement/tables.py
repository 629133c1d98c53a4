"""How far two methods agree on the objects' ranks (Appendix L)."""

import itertools

import pandas as pd

from hprofile.stats.correlation import correlation, ranked
from hprofile.stats.results import Results, tidy


def table(results: Results) -> pd.DataFrame:
    """Return Spearman's ρ between two methods' rankings of the objects, for each agent and step."""
    ranks, found = ranked(results.trajectories["share"], "object"), []
    for method, other in itertools.combinations(results.methods, 2):
        rho = correlation(ranks.sel({"method": method}, drop=True), ranks.sel({"method": other}, drop=True), "object")
        found.append(tidy(rho.to_dataset(name="rho"), "rho").assign(method=method, other=other))
    return pd.concat(found)
