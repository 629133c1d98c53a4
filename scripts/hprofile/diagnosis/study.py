"""One study of imported agents, carried out in memory by the functions that the workflow's jobs call."""

import functools
import shutil
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from hprofile.analyses import catalog
from hprofile.analyses.outputs import compute_table, make_figure
from hprofile.analyses.subject import Subject, run_measurement
from hprofile.config.environments import Environment
from hprofile.config.imported import as_name
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.datasets import LabeledDataset
from hprofile.diagnosis.groups import Groups
from hprofile.diagnosis.out_folder import replacing_results
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.layout import Layout
from hprofile.parallel import in_parallel, using_cores
from hprofile.policies.agent import NeedsTorchError
from hprofile.profiling.runs import Profiling, RunProfiles, profile_runs, resolved_for
from hprofile.report import write_report
from hprofile.rollout.collection import constant_dataset
from hprofile.rollout.scores import score_run
from hprofile.stats.results import Result, Results, write_table
from hprofile.stats.trajectories import trajectories_of
from hprofile.storage.files import atomic
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.records import ResultFile, paths_in
from hprofile.storage.store import Run
from hprofile.studies.loading import load_config

STUDY = "profile"


def folder_name(environment: Environment) -> str:
    """Name an environment as the folders of its results do."""
    return as_name(environment.title.rpartition(":")[2].rpartition("/")[2].rpartition(".")[2]) or "game"


def without_none(**values: object) -> dict[str, object]:
    """Leave out the values that are None, so that the settings' defaults apply."""
    return {key: value for key, value in values.items() if value is not None}


def study_config(
    name: str,
    environment: Environment,
    groups: Groups,
    methods: Mapping[str, object],
    evaluation: Mapping[str, object],
    **study_keys: object,
) -> Config:
    """Build and check the config of one study, of these groups in this environment."""
    study = {
        "environments": folder_name(environment),
        "algorithms": list(groups.entries),
        "methods": list(methods),
        "checks": "baselines",
    }
    values = {
        "name": name,
        "environments": {folder_name(environment): environment},
        "imported": groups.entries,
        "methods": methods,
        "evaluation": evaluation,
        "studies": {STUDY: study | study_keys},
    }
    return load_config(values)


class _SavedMaps(NamedTuple):
    """A file of maps in an output folder, which stands in for their contents."""

    path: Path
    modified: int  # in nanoseconds

    def copy_to(self, target: Path) -> None:
        """Copy the file, unless another run's has taken its place."""
        if not self.path.is_file() or self.path.stat().st_mtime_ns != self.modified:
            raise HProfileError(f"the maps in {self.path} have been replaced or removed. Diagnose the agents again.")
        shutil.copy2(self.path, target)


class LocalStudy:
    """The results of a config's one study with one environment, in memory.

    Attributes:
        config: The config, without the methods that failed.
        failures: The error of each method that failed. A method is left out with a warning, unless all fail.
    """

    def __init__(self, config: Config, were_methods_chosen: bool = True) -> None:
        self.config = config
        self._were_methods_chosen = were_methods_chosen
        self.failures: dict[str, HProfileError] = {}
        self._held: dict[str, Result] = {}  # by the paths of their files within the results' folder
        self._maps: dict[str, bytes | _SavedMaps] = {}

    def measure_into(
        self, folder: Path, groups: Groups, figures: Sequence[str], warned: Iterable[str], cores: int | None
    ) -> None:
        """Measure, and save the results in place of an earlier run's. An interrupted call's episodes are taken up."""
        with replacing_results(folder, self._planned(figures), keep_episodes=True) as staging, using_cores(cores):
            self.measure(groups, staging)
            self.save(staging, figures, warned)
            for agent, method in product(self._study.agents(), self._study.methods):
                path = self._path("maps", agent, method=method)
                self._maps[path] = _SavedMaps((folder / path).resolve(), (staging / path).stat().st_mtime_ns)

    def measure(self, groups: Groups, maps_folder: Path | None = None) -> None:
        """Compute every result but the figures and the report.

        The full maps are large, and nothing else reads them. So they go straight to their place in `maps_folder`, if
        that is given.
        """
        runs = {agent: groups.run(self.config, agent) for agent in self._study.agents()}
        datasets = self._collect(runs)
        profiles = self._profile(runs, datasets, maps_folder)
        scores = self._score(runs)
        self._run_measurements(runs, datasets)
        self._held[self._path("trajectories")] = trajectories_of(self.config, profiles, scores)
        for name, table in catalog.tables(self._study).items():
            self._held[self._path("table", table=name)] = compute_table(name, self.results(table.needs))

    def results(self, kinds: Iterable[str] = ()) -> Results:
        """Return the results of these kinds, or else those that the report reads."""
        files = self._layout.files(STUDY, kinds) if kinds else self._layout.report_files(STUDY)
        held = {file.path: self._held[file.path] for file in chain(*files.values()) if file.path in self._held}
        return Results(self.config, files, in_memory=held)

    def save(self, folder: Path, figures: Sequence[str], warned: Iterable[str]) -> None:
        """Write the results, the figures of these kinds and the report."""
        for path, result in self._held.items():
            if isinstance(result, xr.Dataset):
                write_netcdf(result, folder / path)
            elif isinstance(result, pd.DataFrame):
                write_table(result, folder / path)
            else:
                result.save(folder / path)
        for path, maps in self._maps.items():
            with atomic(folder / path) as temporary:
                if isinstance(maps, bytes):
                    temporary.write_bytes(maps)
                else:
                    maps.copy_to(temporary)
        files = Layout(self.config, str(folder), flat=True).report_files(STUDY)
        files["figures"] = self._draw(folder, figures)
        studies = {STUDY: ("", self.config, files)}
        write_report(self.config.name, "", studies, folder / self._path("index"), warned=dict.fromkeys(warned, ()))

    @property
    def _study(self) -> Study:
        return self.config.studies[STUDY]

    @property
    def _layout(self) -> Layout:
        return Layout(self.config, ".", flat=True)

    def _path(self, kind: str, agent: AgentName | None = None, **wildcards: str) -> str:
        return self._layout.path(kind, agent, **wildcards)

    def _planned(self, figures: Sequence[str]) -> list[str]:
        """List the files that measuring and saving will write."""
        study, (name,) = self._study, self.config.environments
        kinds = ["trajectories", "scores", "profiles", "previews", *catalog.measurements(study)]
        paths = [self._path("index"), *paths_in(self._layout.files(STUDY, kinds))]
        paths += [self._path("table", table=table) for table in catalog.tables(study)]
        paths += [self._path("maps", agent, method=method) for agent, method in product(study.agents(), study.methods)]
        folders = {"datasets", *map(self.config.dataset_folder, study.agents())}
        paths += [self._path("dataset", purpose=folder, dataset=name) for folder in folders]
        for figure, drawing in catalog.figures(self.config, study).items():
            if drawing.kind in figures:
                png = Path(self._path("figure", figure=figure))
                paths += [str(png.with_suffix(suffix)) for suffix in (".png", ".pdf", ".csv")]
        return paths

    def _collect(self, runs: Mapping[AgentName, Run]) -> dict[AgentName, LabeledDataset]:
        """Return each agent's constant dataset. It is collected once for each appearance of the environment."""
        (name,) = self.config.environments
        sources = {str(agent): run for agent, run in runs.items()}
        datasets = {}
        for folder in dict.fromkeys(["datasets", *map(self.config.dataset_folder, runs)]):
            environment = self.config.dataset_environment(self._study, name, folder)
            datasets[folder] = constant_dataset(sources, self._study.dataset, environment)
            self._held[self._path("dataset", purpose=folder, dataset=name)] = datasets[folder]
        return {agent: datasets[self.config.dataset_folder(agent)] for agent in runs}

    def _profile(
        self, runs: Mapping[AgentName, Run], datasets: Mapping[AgentName, LabeledDataset], maps_folder: Path | None
    ) -> list[xr.Dataset]:
        """Return the profiles of each agent by each method that works."""
        profilings = {}
        for name, method in self.config.methods_of(self._study).items():
            try:
                resolved = resolved_for(list(runs.values()), method, next(iter(datasets.values())))
            except HProfileError as error:
                self._leave_out(name, error)
                continue
            for agent, run in runs.items():
                path = maps_folder / self._path("maps", agent, method=name) if maps_folder else None
                profilings[agent, name] = Profiling(run, str(agent), method, resolved, datasets[agent], path)

        finished: dict[tuple[AgentName, str], RunProfiles] = {}
        for (agent, name), outcome in zip(profilings, profile_runs(list(profilings.values())), strict=True):
            if isinstance(outcome, RunProfiles):
                finished[agent, name] = outcome
            elif name not in self.failures:
                self._leave_out(name, outcome)
        for (agent, name), profiling in profilings.items():
            if name in self.failures:
                if profiling.maps_path:
                    Path(profiling.maps_path).unlink(missing_ok=True)
                continue
            profiles, maps, previews = finished[agent, name]
            self._held[self._path("profiles", agent, method=name)] = profiles
            self._held[self._path("previews", agent, method=name)] = previews
            if maps:
                self._maps[self._path("maps", agent, method=name)] = maps
        return [finished[agent, name].profiles for agent in runs for name in self._study.methods]

    def _leave_out(self, method: str, error: HProfileError) -> None:
        others = [name for name in self._study.methods if name != method]
        if not others:
            raise error
        if self._were_methods_chosen or not isinstance(error, NeedsTorchError):
            warnings.warn(f"the method {method} failed, and is left out: {error}", HProfileWarning, stacklevel=2)
        self.failures[method] = error
        study = self._study.model_copy(update={"methods": others})
        methods = self.config.methods_of(study)
        self.config = self.config.model_copy(update={"studies": {STUDY: study}, "methods": methods})

    def _score(self, runs: Mapping[AgentName, Run]) -> list[xr.Dataset]:
        scores = {
            self._path("scores", agent): score_run(run, self.config.evaluation, str(agent))
            for agent, run in runs.items()
            if self.config.scored(self._study, agent.environment)
        }
        self._held |= scores
        return list(scores.values())

    def _run_measurements(self, runs: Mapping[AgentName, Run], datasets: Mapping[AgentName, LabeledDataset]) -> None:
        for kind, measurement in catalog.measurements(self._study).items():
            for agent, run in runs.items():
                subject = Subject(str(agent), run, datasets[agent], self._study.shifted)
                for part, options in measurement.jobs(self.config, self._study, agent).items():
                    path = self._layout.measurement_path(STUDY, kind, agent, part)
                    self._held[path] = run_measurement(measurement, subject, options)

    def _draw(self, folder: Path, kinds: Sequence[str]) -> list[ResultFile]:
        files, tasks = [], []
        for name, drawing in catalog.figures(self.config, self._study).items():
            if drawing.kind in kinds:
                png = folder / self._path("figure", figure=name)
                paths = png, png.with_suffix(".pdf"), png.with_suffix(".csv")
                files.append(ResultFile(str(png)))
                tasks.append(functools.partial(make_figure, drawing.kind, self.results(drawing.figure.needs), *paths))
        in_parallel(tasks, "drawing", "figures")
        return files
