"""How the ledger measures a claim. Each function is given the agents that have learned, and no others.

It returns a table with a `value` for each group, method or case that the claim is about. Where a value has an
interval of its own, from one agent's episodes or from a count, that is in the columns of `intervals`.
"""

import fnmatch
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats
from scipy.spatial.distance import pdist

from hprofile.config.comparisons import Comparison, Contrast
from hprofile.papers.analyses.ball_test.tables import b1_attention
from hprofile.papers.analyses.order.tables import in_order
from hprofile.papers.replication import intervals, setting
from hprofile.shares import by_group
from hprofile.stats import anosim as similarity
from hprofile.stats import contrasts, trajectories
from hprofile.stats.background import object_part
from hprofile.stats.correlation import correlation
from hprofile.stats.results import Results, last_rows
from hprofile.stats.ttest import two_sample

CELL = ["environment", "algorithm", "method"]
Objects = str | Sequence[str]  # names of objects or of their groups
Where = Mapping[str, Any] | None  # columns, each with the value or values to keep


def _after_fraction(data: xr.Dataset, fraction: float) -> xr.Dataset:
    """Select each agent's first checkpoint after that fraction of its run."""
    later = data["profiled"] & (data["step"] >= fraction * trajectories.final(data)["step"].drop_vars("step"))
    return data.isel(step=later.argmax("step"))


def _before_gains(data: xr.Dataset) -> xr.Dataset:
    """Select each agent's last checkpoint before its return has made a tenth of its rise."""
    start, end = (select(data)["score"].drop_vars("step") for select in (trajectories.first, trajectories.final))
    gained = (data["score"] > start + (end - start) / 10).cumsum("step") > 0
    return data.isel(step=data["step"].where(data["score"].notnull() & ~gained, -1).argmax("step"))


_SELECT_CHECKPOINT = trajectories.MOMENTS | {
    "before_gains": _before_gains,
    "early": lambda data: _after_fraction(data, 0.1),
    "quarter": lambda data: _after_fraction(data, 0.25),
}


def _apart(data: xr.Dataset, later: str, earlier: str) -> xr.DataArray:
    """Return whether two stages of training are different checkpoints. On a coarse grid they can be the same one."""
    then, before = (_SELECT_CHECKPOINT[stage](data)["step"].drop_vars("step") for stage in (later, earlier))
    return then > before


def _share(data: xr.Dataset, names: Objects) -> xr.DataArray:
    """Sum the shares of the objects that have, or whose group has, one of the names. `*` stands for any text."""
    if isinstance(names, str) and names in data["object_group"].values:  # h can have both signs within it
        return by_group(data)["share"].sel(object=names, drop=True)
    labels = zip(data["object"].values, data["object_group"].values, strict=True)
    wanted = [names] if isinstance(names, str) else names
    chosen = [any(fnmatch.filter(both, name) for name in wanted) for both in labels]
    return data["share"].isel(object=chosen).sum("object", min_count=1)


def _means(values: xr.DataArray | pd.DataFrame, apart_by: Sequence[str] = ()) -> pd.DataFrame:
    """Take the mean over each group's agents. An agent that has no value leaves its group without one."""
    rows = values.to_dataframe("value").reset_index() if isinstance(values, xr.DataArray) else values
    keys = [key for key in (*CELL, *apart_by) if key in rows]
    groups = rows.groupby(keys, sort=False)
    means = groups["value"].agg(lambda some: some.mean(skipna=False)).to_frame()
    if "units" in rows:
        interval = ["low", "high", "units"]
        means[interval] = groups[interval].first()[groups.size() == 1]
    return means.reset_index()


def _fractions(groups: Iterable[pd.Series]) -> pd.DataFrame:
    """Return the fraction of each group's agents that pass, with its exact interval."""
    rows = []
    for passed in groups:
        low, high = stats.binomtest(int(passed.sum()), len(passed)).proportion_ci(intervals.CONFIDENCE)
        rows.append((passed.mean(), low, high, len(passed)))
    return pd.DataFrame(rows, columns=intervals.COLUMNS)


def _of_agents(data: xr.Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["agent"].isin(data["agent"].values)]


def share(
    results: Results,
    data: xr.Dataset,
    of: Objects,
    less: Objects | None = None,
    absolute: bool = False,
    at: str = "final",
    since: str | None = None,
) -> pd.DataFrame:
    """Return the share `of` some objects `at` a stage, `less` that of others, or its change `since` another stage."""

    def level(stage: str) -> xr.DataArray:
        then = _SELECT_CHECKPOINT[stage](data).drop_vars("step")
        value = _share(then, of) - (_share(then, less) if less else 0)
        return abs(value) if absolute else value

    return _means((level(at) - level(since)).where(_apart(data, at, since)) if since else level(at))


def background(results: Results, data: xr.Dataset, complement: bool = False, at: str = "final") -> pd.DataFrame:
    """Return the background's part of all saliency, or its `complement`, which is the objects' part."""
    on_objects = object_part(_SELECT_CHECKPOINT[at](data).drop_vars("step"))
    return _means(on_objects if complement else 1 - on_objects)


def score(results: Results, data: xr.Dataset) -> pd.DataFrame:
    """Average the agents' final returns."""
    return _means(trajectories.final(data)["score"])


def with_score(results: Results, data: xr.Dataset, of: Objects) -> pd.DataFrame:
    """Correlate the share of some objects with the return along training."""
    return _means(correlation(_share(data, of), data["score"], "step"))


def dynamics(results: Results, data: xr.Dataset) -> pd.DataFrame:
    """Correlate each method with the first, on the shares less their means along training."""
    change = data["share"] - data["share"].mean("step")
    first, others = change.isel({"method": 0}, drop=True), change.isel({"method": slice(1, None)})
    return _means(correlation(others, first, ["step", "object"]))


def early_distance(results: Results, data: xr.Dataset) -> pd.DataFrame:
    """Return the distance between the algorithms' early profiles, over that between their final ones."""

    def distance(agents: xr.Dataset, stage: str) -> float:
        profiles = _SELECT_CHECKPOINT[stage](agents)["share"].isel({"method": 0}).groupby("algorithm").mean()
        return pdist(profiles.dropna("object", how="all").transpose("algorithm", "object")).mean()

    ratios = [distance(agents, "early") / distance(agents, "final") for _, agents in data.groupby("environment")]
    return pd.DataFrame({"value": ratios if _apart(data, "final", "early").all() else [np.nan]})


def anosim(results: Results, data: xr.Dataset, by: str, value: str = "statistic", at: str = "final") -> pd.DataFrame:
    """Return one column of ANOSIM's result, such as its statistic or its p."""
    permutations = {} if value == "p" else {"permutations": 1}  # R itself needs none
    settings = Comparison.model_validate({"test": "anosim", "by": by, **permutations})
    other = CELL[by == "environment"]
    groups, values = tuple(dict.fromkeys(data[by].values)), []
    for within, method in itertools.product(dict.fromkeys(data[other].values), results.methods):
        contrast = Contrast("", settings, within, groups, method, at)
        compared = contrasts.compared(data, contrast)
        tested = min(contrasts.group_sizes(compared, contrast)) > 1
        values.append(similarity.anosim(compared, contrast)[value] if tested else np.nan)
    return pd.DataFrame({"value": values})


def ttest(results: Results, data: xr.Dataset, of: Objects, values: Sequence[str], at: str = "final") -> pd.DataFrame:
    """Test the first environment against the second, and give these values of the result."""
    found = []
    for _, agents in _share(_SELECT_CHECKPOINT[at](data), of).isel({"method": 0}).groupby("algorithm"):
        test = two_sample(*(agents.values[agents["environment"].values == name] for name in results.environments))
        found += [test.get(name, np.nan) for name in values]
    return pd.DataFrame({"value": found})


def _rows(results: Results, data: xr.Dataset, table: str, where: Where) -> pd.DataFrame:
    rows = _of_agents(data, results.table(table))
    for key, wanted in (where or {}).items():
        rows = rows[rows[key].isna() if wanted is None else rows[key].isin(np.ravel(wanted))]
    return last_rows(rows) if "step" in rows else rows


def _largest(rows: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """Take the mean of each agent's largest `size`, among those of its rows that have one."""
    largest = []
    for _, own in rows[size.notna()].groupby("agent", sort=False):
        cell = {key: own[key].iloc[0] for key in CELL if key in own}
        largest.append(cell | {"value": size[own.index].max()} | intervals.of_largest_size(own))
    if len(largest) < max(1, rows["agent"].nunique()):
        return pd.DataFrame({"value": [np.nan]})
    return _means(pd.DataFrame(largest))


def column(
    results: Results, data: xr.Dataset, table: str, column: str, where: Where = None, apart_by: Sequence[str] = ()
) -> pd.DataFrame:
    """Return a column of one of the study's tables, at the last step."""
    rows = _rows(results, data, table, where)
    return _means(rows.assign(value=rows[column].astype(float)), apart_by)


def recoloured(results: Results, data: xr.Dataset, objects: Sequence[str]) -> pd.DataFrame:
    """Return Δr under each condition that gives just these objects another colour."""
    conditions = setting.recolourings(results.study, results.environments, objects)
    return column(results, data, "perturbations", "delta_r", {"condition": conditions}, apart_by=["condition"])


def effects(results: Results, data: xr.Dataset, table: str, where: Where = None) -> pd.DataFrame:
    """Return each intervention's effect."""
    rows = intervals.over_episodes(_rows(results, data, table, where), "effect", "low", "high")
    return _means(rows, ["intervention"])


def largest_effect(results: Results, data: xr.Dataset, table: str, where: Where = None) -> pd.DataFrame:
    """Return the largest effect. Those at two doses can cancel in their mean, so the doses count too.

    A dose counts by the end of its interval that is nearer 0, since the largest of many estimates would be noise.
    """
    rows = _rows(results, data, table, where).dropna(subset="intervention")
    rows = intervals.over_episodes(rows, "effect", "low", "high")
    return _largest(rows, rows["value"].abs().where(rows["dose"].isna(), intervals.least_size(rows)))


def largest_correlation(results: Results, data: xr.Dataset, table: str, where: Where = None) -> pd.DataFrame:
    """Return the largest correlation. Saliency that never varies has none, which Atrey et al. give as 0."""
    rows = _rows(results, data, table, where)
    rows = intervals.over_episodes(rows, "pooled_r", "pooled_r_low", "pooled_r_high")
    rows.loc[rows["pooled_slope"] == 0, ["value", "low", "high"]] = 0
    return _largest(rows, rows["value"].abs())


def order(results: Results, data: xr.Dataset) -> pd.DataFrame:
    """Return the fraction of the agents in which attention rises in the paper's order."""
    rows = _of_agents(data, results.table("order"))
    # An agent whose shares are undefined has no order, which is not the same as another order.
    groups = rows[(rows["level"] == "stage") & (rows["onset"] != "unknown")].groupby(CELL)
    return _fractions(in_order(group) for _, group in groups)


def choice_follows_attention(results: Results, data: xr.Dataset) -> pd.DataFrame:
    """Return the fraction of the agents that hit more often the ball to which they attend more."""
    rows = _of_agents(data, last_rows(results.table("ball_test"))).query("colours == 'trained'")
    attention = rows["agent"].map(b1_attention(results, results.first_method))
    agrees = (attention - 0.5) * (rows["b1"] - rows["b2"]) > 0
    groups = rows[attention.notna()].groupby(["environment", "algorithm"], sort=False)
    return _fractions(agrees[group.index] for _, group in groups)


def small_dataset(results: Results, data: xr.Dataset) -> pd.DataFrame:
    """Correlate h on at most 20 samples with h on at least 100."""
    rows = []
    for agent, found in results.per_agent("sensitivity"):
        few, many = (found["h"].where(draws).mean("draw") for draws in (found["N"] <= 20, found["N"] >= 100))
        rows.append(agent | {"value": correlation(few, many, "object").item()})
    return _means(_of_agents(data, pd.DataFrame(rows)))
