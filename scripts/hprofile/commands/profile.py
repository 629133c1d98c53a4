"""`hprofile profile`: shares of attention along training, as a table and a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from hprofile.allocator import keep_freed_memory
from hprofile.config.base import validate
from hprofile.config.custom import InspectedEnvironment
from hprofile.config.imported import as_name
from hprofile.config.methods import Method, method_from_arguments
from hprofile.config.sampling import Collection
from hprofile.diagnosis.groups import groups_of
from hprofile.diagnosis.out_folder import replacing_results
from hprofile.diagnosis.study import STUDY, LocalStudy, given, place_of
from hprofile.errors import HProfileError, PartialFailureError
from hprofile.parallel import using_cores
from hprofile.stats.background import object_part, with_baselines
from hprofile.stats.results import Results
from hprofile.studies.loading import load_config


def profile_checkpoints(
    checkpoints: Sequence[str],
    environment: Any,
    out: str = "results/profile",
    methods: Sequence[str] = ("lrp",),
    options: Mapping[str, Any] | None = None,
    loading: Mapping[str, Any] | None = None,
    samples: int | None = None,
    seed: int = 0,
    episodes: int = 0,
    max_steps: int | None = None,
    act: str | None = None,
    warned: Sequence[str] = (),
) -> str:
    """Write the results under `out`, and return the table. `environment` and `loading` are as in a config.

    `warned` is the list in which the caller gathers the warnings, for the report.
    """
    environment = validate(Collection, {"environment": environment}, "arguments").environment
    if episodes and not environment.playable:
        raise HProfileError("a ready dataset cannot be played, so there are no scores. Leave out --episodes.")
    place = place_of(environment)
    entries, _ = groups_of(list(checkpoints), place, loading or {})
    by_name = {as_name(name): method_from_arguments(name, dict(options or {})) for name in methods}
    study = {"environments": place, "algorithms": list(entries), "methods": list(by_name), "checks": "baselines"}
    values = {
        "name": next(iter(entries)),
        "environments": {place: environment},
        "imported": entries,
        "methods": by_name,
        "evaluation": given(episodes=episodes or None, max_steps=max_steps, seed=seed, act=act),
        "studies": {STUDY: study | {"dataset": given(samples=samples, seed=seed), "scores": bool(episodes)}},
    }
    config, folder = load_config(values), Path(out).expanduser()
    keep_freed_memory()
    with replacing_results(folder) as staging, using_cores(None):
        local = LocalStudy(config, staging)
        local.measure()
        needs_a_look = isinstance(environment, InspectedEnvironment)  # at the user's own labels
        local.report(["finding", "trajectories", *["labels"] * needs_a_look], warned)
        tables = _tables(local.results())
    hint = "" if episodes or not environment.playable else " Add --episodes 10 for scores."
    text = "\n\n".join([*tables, f"Wrote {folder / 'trajectories.nc'} and {folder / 'index.html'}.{hint}"])
    if local.failures:
        failed = " and ".join(local.failures)
        raise PartialFailureError(f"{failed} failed, as told above. The other results were written.", text)
    return text


def _tables(results: Results) -> list[str]:
    """Word a table for each agent and method."""
    baselines, tables = with_baselines(results, results.trajectories), []
    for agent in results.trajectories["agent"].values:
        for name, method in results.methods.items():
            data, before = (
                source.sel({"agent": agent, "method": name}) for source in (results.trajectories, baselines)
            )
            table = _table(data.isel(step=data["profiled"].values), before, method).to_string(index=False, col_space=7)
            tables.append(
                f"{agent}: {'effects on the policy' if method.has_scale else 'shares of attention'} by {name}\n{table}"
            )
    return tables


def _table(data: xr.Dataset, baselines: xr.Dataset, method: Method) -> pd.DataFrame:
    """Give a row for each step, and under them the shares of the untrained network and of the area alone."""

    def cells(values: Any, form: str) -> list[str]:
        return [form.format(value) if value == value else "-" for value in values]

    objects = data["object"].values.tolist()
    below = {} if method.has_scale else {"untrained": baselines["untrained_share"], "area": baselines["area_share"]}
    columns = {"(step)" if "step" in objects else "step": [*cells(data["step"].values, "{:,}"), *below]}
    if data["score"].notnull().any():
        columns["(mean score)" if "score" in objects else "score"] = cells(data["score"].values, "{:.1f}")
    for name in objects:
        values = data["h" if method.has_scale else "share"].sel(object=name).values
        columns[name] = cells([*values, *(shares.sel(object=name).item() for shares in below.values())], "{:.3f}")
    if method.pooling == "sum" and method.measures_background and data["background_area"].any():
        background = cells(data["background"].values, "{:.3f}") if method.has_scale else None
        columns["(on background)"] = background or cells(1 - object_part(data).values, "{:.0%}")
    return pd.DataFrame({title: pd.Series(column) for title, column in columns.items()}).fillna("")
