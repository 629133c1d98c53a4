"""`hprofile profile`: the workflow's stages for imported agents, in one process."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.config.base import validate
from hprofile.config.custom import InspectedEnvironment
from hprofile.config.imported import as_name, is_sheet
from hprofile.config.methods import method_from_arguments
from hprofile.config.root import Config
from hprofile.config.sampling import Collection
from hprofile.errors import HProfileError
from hprofile.layout import Layout
from hprofile.play.collection import constant_dataset
from hprofile.play.profiling import profile_run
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
) -> str:
    """Write the results under `out`, and return the table. `environment` and `loading` are as in a config."""
    environment = validate(Collection, {"environment": environment}, "arguments").environment
    if episodes and not environment.playable:
        raise HProfileError("a ready dataset cannot be played, so there are no scores. Leave out --episodes.")
    place, group = as_name(environment.title.rpartition(":")[2].rpartition("/")[2]) or "game", _group(checkpoints[0])
    source: dict[str, Any] = {"checkpoints": list(dict.fromkeys(checkpoints))}
    if len(checkpoints) == 1 and is_sheet(checkpoints[0]):
        source = {"sheet": checkpoints[0]}
    by_name = {as_name(name): method_from_arguments(name, dict(options or {})) for name in methods}
    dataset = _given(samples=samples, seed=seed)
    study = {"environments": place, "algorithms": group, "methods": list(by_name), "dataset": dataset}
    config = load_config(
        {
            "name": group,
            "environments": {place: environment},
            "imported": {group: source | dict(loading or {})},
            "methods": {name: method.plain() for name, method in by_name.items()},
            "evaluation": _given(episodes=episodes or None, max_steps=max_steps, seed=seed),
            "studies": {STUDY: study | {"scores": bool(episodes), "checks": "baselines"}},
        }
    )
    layout = Layout(config, str(Path(out).expanduser()), flat=True)
    stored, page = layout.path("trajectories", study=STUDY), layout.path("index")
    if Path(page).exists() and not Path(stored).exists():
        raise HProfileError(f"{page} is not from `hprofile profile`, and would be lost. Choose another --out.")
    keep_freed_memory()
    trajectories = _measure(config, layout)
    write_netcdf(trajectories, stored)
    _report(config, layout)
    hint = "" if episodes or not environment.playable else " Add --episodes 10 for scores."
    return "\n\n".join([*_tables(config, trajectories), f"Wrote {stored} and {page}.{hint}"])


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _group(checkpoints: str) -> str:
    """Named after the sheet, or else the nearest folder."""
    path = Path(checkpoints).expanduser().resolve()
    name = path.stem if is_sheet(checkpoints) else next(each for each in (path, *path.parents) if each.is_dir()).name
    return as_name(name) or "agents"


def _measure(config: Config, layout: Layout) -> xr.Dataset:
    study, ((name, environment),) = config.studies[STUDY], config.environments.items()
    runs = {agent: Run.of_files(config.imported_run(agent).plain()) for agent in study.agents()}
    data = constant_dataset({str(agent): run for agent, run in runs.items()}, study.dataset, environment)
    data.save(layout.path("dataset", study=STUDY, purpose="datasets", dataset=name))
    for agent, run in runs.items():
        for key, method in config.methods_of(study).items():
            profiles, maps, previews = profile_run(run, method, data, str(agent))
            for kind, found in {"profiles": profiles, "maps": maps, "previews": previews}.items():
                write_netcdf(found, layout.path(kind, agent, study=STUDY, method=key))
        if config.scored(study, name):
            write_netcdf(score_run(run, config.evaluation, str(agent)), layout.path("scores", agent))
    return merge(config, *(paths_in(layout.files(STUDY, [kind])) for kind in ("profiles", "scores")))


def _report(config: Config, layout: Layout) -> None:
    """With few figures, since they take longer than the profiles. Labels of the user's own need a look."""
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
    write_report(config.name, "", {STUDY: ("", study_config, files)}, layout.path("index"))


def _tables(config: Config, trajectories: xr.Dataset) -> list[str]:
    tables = []
    for agent in trajectories["agent"].values:
        for name, method in config.methods_of(config.studies[STUDY]).items():
            data = trajectories.sel({"agent": agent, "method": name})
            data = data.isel(step=data["profiled"].values)
            columns = [("step", data["step"].values, "{:,}")]
            if data["score"].notnull().any():
                columns.append(("score", data["score"].values, "{:.1f}"))
            columns += [(each, data["share"].sel(object=each).values, "{:.3f}") for each in data["object"].values]
            if method.pooling == "sum" and data["background_area"].any():
                columns.append(("(on background)", 1 - object_part(data).values, "{:.0%}"))
            cells = [[form.format(value) if value == value else "-" for value in values] for _, values, form in columns]
            table = pd.DataFrame(zip(*cells, strict=True), columns=[title for title, *_ in columns])
            tables.append(f"{agent}: shares of attention by {name}\n{table.to_string(index=False, col_space=7)}")
    return tables
