"""`hprofile profile`: shares of attention along training, as a table and a report."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from hprofile.allocator import keep_freed_memory
from hprofile.commands.arguments import environment_from, loading_from
from hprofile.config.arguments import as_environment
from hprofile.config.custom import InspectedEnvironment
from hprofile.config.imported import as_name, is_onnx
from hprofile.config.methods import Method, method_from_arguments
from hprofile.diagnosis.groups import first_file, groups_of
from hprofile.diagnosis.study import LocalStudy, folder_name, study_config, without_none
from hprofile.errors import HProfileError, PartialFailureError
from hprofile.stats.background import object_part, with_baselines
from hprofile.stats.results import Results


def profile_checkpoints(args: argparse.Namespace, warned: Sequence[str]) -> str:
    """Write the results under `--out`, and return the tables. `warned` gathers the warnings, for the report."""
    environment = as_environment(environment_from(args) or {})
    if args.episodes and not environment.playable:
        raise HProfileError("a ready dataset cannot be played, so there are no scores. Leave out --episodes.")
    groups = groups_of(args.checkpoints, folder_name(environment), loading_from(args) | {"step": args.step})
    methods = args.method or ["swap" if is_onnx(first_file(args.checkpoints)) else "lrp"]
    config = study_config(
        next(iter(groups.entries)),
        environment,
        groups,
        {as_name(name): method_from_arguments(name, args.method_options or {}) for name in methods},
        without_none(episodes=args.episodes or None, max_steps=args.max_steps, seed=args.seed, act=args.act),
        dataset=without_none(samples=args.samples, seed=args.seed),
        scores=bool(args.episodes),
    )
    figures = ["finding", "trajectories"]
    if isinstance(environment, InspectedEnvironment):  # the user's own labels need a look
        figures.append("labels")
    folder = Path(args.out).expanduser()
    study = LocalStudy(config)
    keep_freed_memory()
    study.measure_into(folder, groups, figures, warned, args.cores)
    hint = "" if args.episodes or not environment.playable else " Add --episodes 10 for scores."
    wrote = f"Wrote {folder / 'trajectories.nc'} and {folder / 'index.html'}.{hint}"
    text = "\n\n".join([*_tables(study.results()), wrote])
    if study.failures:
        failed = " and ".join(study.failures)
        raise PartialFailureError(f"{failed} failed, as told above. The other results were written.", text)
    return text


def _tables(results: Results) -> list[str]:
    """Format a table for each agent and method."""
    baselines = with_baselines(results, results.trajectories)
    tables = []
    for agent in results.trajectories["agent"].values:
        for name, method in results.methods.items():
            cell = {"agent": agent, "method": name}
            data = results.trajectories.sel(cell)
            table = _table(data.isel(step=data["profiled"].values), baselines.sel(cell), method)
            quantity = "effects on the policy" if method.has_scale else "shares of attention"
            tables.append(f"{agent}: {quantity} by {name}\n{table.to_string(index=False, col_space=7)}")
    return tables


def _table(data: xr.Dataset, baselines: xr.Dataset, method: Method) -> pd.DataFrame:
    """Return a row for each step, and under them the shares of the untrained network and of the area alone."""

    def cells(values: Iterable[float], form: str) -> list[str]:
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
