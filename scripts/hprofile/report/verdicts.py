"""The table that the report opens with: for each group, what is known about each object."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses.overview.leading import grouped_if_many, leading_methods, median_onset
from hprofile.analyses.reliance.verdicts import of_group
from hprofile.stats.background import with_baselines
from hprofile.stats.results import Results, last_rows

MOST_METHODS = 3
NOTABLE = 0.1  # of the largest effect; a smaller one is not dated


def effect_method(results: Results) -> str | None:
    """Name the study's method whose h is an effect on the policy, if it has one."""
    return next((name for name in leading_methods(results) if results.methods[name].has_scale), None)


def reliance_rows(results: Results, group: str) -> pd.DataFrame:
    """Return a group's rows of reliance.csv at its last checkpoints. There are none if it was not tested."""
    if not results.files.get("reliance.csv"):
        return pd.DataFrame(columns=["agent", "object", "method", "verdict", "loss", "flag"])
    rows = last_rows(results.table("reliance"))
    return rows[rows["group"] == group]


def of_objects(results: Results, group: str, trajectories: xr.Dataset) -> pd.DataFrame:
    """Return a row for each object, as means over the group's agents. What was not measured is NaN.

    The columns are `verdict`, `wording`, `loss`, `effect`, `since` and `area`, and then `share` and `untrained`
    followed by each method's name. `look_matters` says whether most of the agents are sensitive to the object's look.
    """
    data = grouped_if_many(trajectories)
    last = with_baselines(results, data)[["h", "share", "untrained_share", "area_share"]].mean("agent")
    rows = pd.DataFrame(np.nan, data["object"].values, ["verdict", "wording", "loss", "effect", "since"], object)
    rows["look_matters"] = False
    for name, agents in reliance_rows(results, group).drop_duplicates(["agent", "object"]).groupby("object"):
        rows.loc[name, ["verdict", "wording", "loss"]] = *of_group(agents["verdict"]), agents["loss"].mean()
        rows.loc[name, "look_matters"] = (
            "sensitive_to_look" in agents and agents["sensitive_to_look"].eq(True).mean() > 0.5
        )
    if method := effect_method(results):
        rows["effect"] = effects = last["h"].sel({"method": method}).to_series()
        least = max(NOTABLE * effects.max(), getattr(results.methods[method], "floor", 0))
        for name in effects.index[effects >= least]:
            rows.loc[name, "since"] = median_onset(data["h"].sel({"method": method, "object": name}))
    for method in results.methods:
        for column, variable in (("share", "share"), ("untrained", "untrained_share")):
            rows[f"{column} {method}"] = last[variable].sel({"method": method}).to_series()
    return rows.assign(area=last["area_share"].sel({"method": leading_methods(results)[0]}).to_series())


def tables(results: Results) -> list[dict[str, Any]]:
    """Format each group's table for the page, without the columns that are empty."""
    columns = {"wording": ("Verdict", "{}"), "loss": ("Skill lost without it", "{:z.0%}")}
    columns |= {"effect": ("Effect of a swap", "{:.2f}"), "since": ("Since step", "{:,}")}
    for method in [name for name in leading_methods(results) if not results.methods[name].has_scale][:MOST_METHODS]:
        columns |= {f"share {method}": (f"Share by {method}", "{:.0%}"), f"untrained {method}": ("untrained", "{:.0%}")}
    columns["area"] = ("Share of the area", "{:.0%}")
    found = []
    for group, data in results.each_group().items():
        rows = of_objects(results, group, data)
        if data["profiled"].any("agent").sum() < 2:  # one checkpoint dates nothing
            rows["since"] = np.nan
        shown = {key: column for key, column in columns.items() if rows[key].notna().any()}
        cells = [
            [name, *("" if pd.isna(row[key]) else form.format(row[key]) for key, (_, form) in shown.items())]
            for name, row in rows.iterrows()
        ]
        heads = ["Object", *(title for title, _ in shown.values())]
        found.append({"group": group, "columns": heads, "rows": cells, "verdicts": rows["verdict"].fillna("").tolist()})
    return found
