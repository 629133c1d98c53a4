"""`hprofile profile`: the workflow's stages for imported agents, in one process."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.commands.out_folder import replacing_results
from hprofile.config.base import validate
from hprofile.config.custom import InspectedEnvironment
from hprofile.config.imported import as_name, is_sheet
from hprofile.config.methods import method_from_arguments
from hprofile.config.root import Config
from hprofile.config.sampling import Collection
from hprofile.errors import HProfileError, HProfileWarning, PartialFailureError
from hprofile.layout import Layout
from hprofile.play.collection import constant_dataset
from hprofile.play.profiling import ProfileFiles, profile_run, resolved_for
from hprofile.play.scores import score_run
from hprofile.report import write_report
from hprofile.stats.background import object_part
from hprofile.stats.results import Results
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.records import ResultFile, paths_in
from hprofile.storage.store import Run
from hprofile.workflow.loading import load_config
from hprofile.workflow.running import keep_freed_memory

STUDY = "profile"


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
    place, group = as_name(environment.title.rpartition(":")[2].rpartition("/")[2]) or "game", _group(checkpoints[0])
    source: dict[str, Any] = {"checkpoints": list(dict.fromkeys(checkpoints))}
    if len(checkpoints) == 1 and is_sheet(checkpoints[0]):
        source = {"sheet": checkpoints[0]}
    by_name = {as_name(name): method_from_arguments(name, dict(options or {})) for name in methods}
    dataset = _given(samples=samples, seed=seed)
    study = {"environments": place, "algorithms": group, "dataset": dataset, "scores": bool(episodes)}
    values = {
        "name": group,
        "environments": {place: environment},
        "imported": {group: source | dict(loading or {})},
        "methods": {name: method.plain() for name, method in by_name.items()},
        "evaluation": _given(episodes=episodes or None, max_steps=max_steps, seed=seed, act=act),
        "studies": {STUDY: study | {"methods": list(by_name), "checks": "baselines"}},
    }
    config, folder = load_config(values), Path(out).expanduser()
    keep_freed_memory()
    with replacing_results(folder) as staging:
        failures = _measure(config, Layout(config, str(staging), flat=True))
        working = [name for name in by_name if name not in failures]
        config = config.model_copy(
            update={"studies": {STUDY: config.studies[STUDY].model_copy(update={"methods": working})}}
        )
        layout = Layout(config, str(staging), flat=True)
        trajectories = merge(config, *(paths_in(layout.files(STUDY, [kind])) for kind in ("profiles", "scores")))
        write_netcdf(trajectories, layout.path("trajectories", study=STUDY))
        _report(config, layout, warned)
    hint = "" if episodes or not environment.playable else " Add --episodes 10 for scores."
    written = f"Wrote {folder / 'trajectories.nc'} and {folder / 'index.html'}.{hint}"
    text = "\n\n".join([*_tables(config, trajectories), written])
    if failures:
        raise PartialFailureError(
            f"{' and '.join(failures)} failed, as told above. The other results were written.", text
        )
    return text


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _group(checkpoints: str) -> str:
    """Name the group after the sheet, or else after the nearest folder."""
    path = Path(checkpoints).expanduser().resolve()
    name = path.stem if is_sheet(checkpoints) else next(place for place in (path, *path.parents) if place.is_dir()).name
    return as_name(name) or "agents"


def _measure(config: Config, layout: Layout) -> dict[str, HProfileError]:
    """Collect, score and profile. Give the error of each method that failed, unless they all did."""
    study, (name,) = config.studies[STUDY], config.environments
    runs = {agent: Run.of_files(config.imported_run(agent).plain()) for agent in study.agents()}
    sources, datasets = {str(agent): run for agent, run in runs.items()}, {}
    for folder in dict.fromkeys(["datasets", *map(config.dataset_folder, runs)]):
        datasets[folder] = constant_dataset(sources, study.dataset, config.dataset_environment(study, name, folder))
        datasets[folder].save(layout.path("dataset", study=STUDY, purpose=folder, dataset=name))
    failures = {}
    for key, method in config.methods_of(study).items():
        files = {
            agent: [layout.path(kind, agent, study=STUDY, method=key) for kind in ProfileFiles._fields]
            for agent in runs
        }
        try:
            method = resolved_for(list(runs.values()), method, datasets["datasets"])
            for agent, run in runs.items():
                data = datasets[config.dataset_folder(agent)]
                profile_run(run, config.method(key), data, str(agent), ProfileFiles(*files[agent]), method)
        except HProfileError as error:
            failures[key] = error
            if len(failures) == len(study.methods):
                raise
            warnings.warn(f"the method {key} failed, and is left out: {error}", HProfileWarning, stacklevel=2)
            for path in itertools.chain(*files.values()):
                Path(path).unlink(missing_ok=True)
    for agent, run in runs.items() if config.scored(study, name) else ():
        write_netcdf(score_run(run, config.evaluation, str(agent)), layout.path("scores", agent))
    return failures


def _report(config: Config, layout: Layout, warned: Sequence[str]) -> None:
    """Write the report with few figures, since they take longer than the profiles. A user's labels need a look."""
    study, study_config, files = config.studies[STUDY], config.for_study(STUDY), layout.report_files(STUDY)
    for name, table in catalog.tables(study).items():
        results = Results(study_config, layout.files(STUDY, table.needs))
        make_table(name, results, layout.path("table", study=STUDY, table=name))
    own = any(isinstance(environment, InspectedEnvironment) for environment in config.environments.values())
    files["figures"] = []
    for name, drawing in catalog.figures(config, study).items():
        if drawing.kind == "trajectories" or (own and drawing.kind == "labels"):
            png = Path(layout.path("figure", study=STUDY, figure=name))
            results = Results(study_config, layout.files(STUDY, drawing.figure.needs))
            make_figure(drawing.kind, results, png, png.with_suffix(".pdf"), png.with_suffix(".csv"))
            files["figures"].append(ResultFile(str(png)))
    write_report(
        config.name, "", {STUDY: ("", study_config, files)}, layout.path("index"), warned=dict.fromkeys(warned, ())
    )


def _tables(config: Config, trajectories: xr.Dataset) -> list[str]:
    tables = []
    for agent in trajectories["agent"].values:
        for name, method in config.methods_of(config.studies[STUDY]).items():
            data = trajectories.sel({"agent": agent, "method": name})
            data = data.isel(step=data["profiled"].values)
            objects = data["object"].values.tolist()
            columns = [("(step)" if "step" in objects else "step", data["step"].values, "{:,}")]
            if data["score"].notnull().any():
                columns.append(("(mean score)" if "score" in objects else "score", data["score"].values, "{:.1f}"))
            columns += [(thing, data["share"].sel(object=thing).values, "{:.3f}") for thing in objects]
            if method.pooling == "sum" and method.measures_background and data["background_area"].any():
                columns.append(("(on background)", 1 - object_part(data).values, "{:.0%}"))
            cells = [[form.format(value) if value == value else "-" for value in values] for _, values, form in columns]
            table = pd.DataFrame(zip(*cells, strict=True), columns=[title for title, *_ in columns])
            tables.append(f"{agent}: shares of attention by {name}\n{table.to_string(index=False, col_space=7)}")
    return tables
