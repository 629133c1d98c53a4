"""The table that the report opens with: for each group, what is known about each object."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses.overview.leading import grouped_if_many, leading_methods, median_onset
from hprofile.analyses.reliance.consensus import FEWEST_TO_DATE, consensus, estimate, onset, verdict_rows
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.verdicts import FOLLOWED, NEEDED
from hprofile.report import terms
from hprofile.stats.background import with_baselines
from hprofile.stats.results import Results, last_rows

MOST_METHODS = 3
NOTABLE = 0.1  # of the largest effect; a smaller one is not dated


class VerdictTable(NamedTuple):
    """One group's table, as text."""

    group: str
    columns: list[str]
    rows: list[list[str]]
    verdicts: list[str]  # of each row
    key: list[tuple[str, str]]  # the meanings of the words in it


def effect_method(results: Results) -> str | None:
    """Name the study's method whose h is an effect on the policy, if it has one."""
    return next((name for name in leading_methods(results) if results.methods[name].has_scale), None)


def chance_levels(untrained: float, area: float) -> str:
    """Format what a share would be without any learning."""
    return f"{'' if pd.isna(untrained) else f'{untrained:.0%} untrained, '}{area:.0%} by size alone"


def profile_rows(results: Results, trajectories: xr.Dataset, merge_many: bool = True) -> pd.DataFrame:
    """Return a row for each object, as means over some agents' final profiles. What was not measured is NaN.

    The columns are `effect`, `since` and `area`, and then `share` and `untrained` followed by each method's name.
    """
    data = grouped_if_many(trajectories) if merge_many else trajectories
    last = with_baselines(results, data)[["h", "share", "untrained_share", "area_share"]].mean("agent")
    rows = pd.DataFrame(np.nan, data["object"].values, ["effect", "since"])
    if method := effect_method(results):
        rows["effect"] = effects = last["h"].sel({"method": method}).to_series()
        least = max(NOTABLE * effects.max(), getattr(results.methods[method], "floor", 0))
        if data["profiled"].sum("step").min() >= FEWEST_TO_DATE:
            for name in effects.index[effects >= least]:
                rows.loc[name, "since"] = median_onset(data["h"].sel({"method": method, "object": name}))
    for method in results.methods:
        for column, variable in (("share", "share"), ("untrained", "untrained_share")):
            rows[f"{column} {method}"] = last[variable].sel({"method": method}).to_series()
    return rows.assign(area=last["area_share"].sel({"method": leading_methods(results)[0]}).to_series())


def _verdict_cells(results: Results, rows: pd.DataFrame, objects: pd.DataFrame) -> pd.DataFrame:
    """Format the consensus of a group's rows."""

    def losses(kind: str) -> list[str]:
        return ["" if pd.isna(row[kind]) else estimate(row, kind) for _, row in objects.iterrows()]

    dated = objects.index[objects["verdict"].isin([NEEDED, FOLLOWED])]
    cells = {
        "Verdict": objects["tally"],
        terms.FALSE_VALUE: losses("loss"),
        terms.TAKEN_AWAY: losses("blank_loss"),
        terms.TOGETHER: losses("joint_loss"),
        terms.TESTED_WITH: [f"{count} more" if count else "" for count in objects["tested_with"]],
        terms.NEED_BEGAN: {name: onset(results, rows[rows["object"] == name]) for name in dated},
    }
    return pd.DataFrame(cells, objects.index)


def _profile_cells(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Format a group's `profile_rows`."""
    columns = {"effect": ("Effect of a swap", "{:.2f}"), "since": ("Since step", "{:,.0f}")}
    for method in [name for name in leading_methods(results) if not results.methods[name].has_scale][:MOST_METHODS]:
        columns |= {f"share {method}": (f"Share by {method}", "{:.0%}"), f"untrained {method}": ("untrained", "{:.0%}")}
    columns["area"] = ("Share of the area", "{:.0%}")
    cells = [rows[key].map(form.format, na_action="ignore").rename(title) for key, (title, form) in columns.items()]
    return pd.concat(cells, axis=1)


def tables(results: Results) -> Iterator[VerdictTable]:
    """Yield each group's table, with the largest loss first, and without the columns that are empty."""
    every_row = verdict_rows(results)
    for group, data in results.each_group().items():
        rows = every_row[every_row["group"] == group]
        profile = profile_rows(results, data)
        if rows.empty:
            cells = _profile_cells(results, profile)
            verdicts = pd.Series("", cells.index)
        else:
            objects = consensus(rows)
            # What was tested may be single objects where the profile has their groups.
            singly = profile_rows(results, data, merge_many=False)
            profile = pd.concat([profile, singly[singly.index.isin(objects.index.difference(profile.index))]])
            parts = [_verdict_cells(results, rows, objects), _profile_cells(results, profile)]
            cells = pd.concat(parts, axis=1)
            verdicts = objects["verdict"].reindex(cells.index, fill_value="")
        cells = cells.astype(object).where(cells.notna(), "")
        cells = cells.loc[:, cells.ne("").any().to_numpy()]
        words = [*last_rows(rows)["verdict"], *cells.columns]
        key = list(terms.key(results.study.options(Reliance), words)) if len(rows) else []
        lines = [[name, *line] for name, line in zip(cells.index, cells.to_numpy().tolist(), strict=True)]
        yield VerdictTable(group, ["Object", *cells.columns], lines, verdicts.tolist(), key)
