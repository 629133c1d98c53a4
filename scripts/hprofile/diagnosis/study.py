"""One study of imported agents, carried out in this process by the functions that the workflow's jobs call."""

import functools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.analyses.subject import Subject, run_measurement
from hprofile.config.environments import Environment
from hprofile.config.imported import as_name
from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.layout import Layout
from hprofile.parallel import in_parallel
from hprofile.policies.agent import Agent
from hprofile.policies.runs import LiveRun, import_agent
from hprofile.profiling.runs import ProfileFiles, profile_run, resolved_for
from hprofile.progress import progress
from hprofile.report import write_report
from hprofile.rollout.collection import constant_dataset
from hprofile.rollout.scores import score_run
from hprofile.stats.results import Results
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.records import ResultFile, paths_in

STUDY = "profile"


def place_of(environment: Environment) -> str:
    """Name an environment as the folders of its results do."""
    return as_name(environment.title.rpartition(":")[2].rpartition("/")[2].rpartition(".")[2]) or "game"


def given(**values: Any) -> dict[str, Any]:
    """Leave out the values that are None, so that the settings' defaults apply."""
    return {key: value for key, value in values.items() if value is not None}


class LocalStudy:
    """A config's one study with one environment, whose files go straight into a folder."""

    def __init__(self, config: Config, folder: Path, in_memory: Mapping[str, Agent] | None = None) -> None:
        self.config, self.folder, self._in_memory = config, folder, in_memory or {}
        self.failures: dict[str, HProfileError] = {}  # by method

    @property
    def layout(self) -> Layout:
        """Where its files are."""
        return Layout(self.config, str(self.folder), flat=True)

    def results(self, kinds: Iterable[str] = ()) -> Results:
        """Give its files of these kinds, or else those that the report reads."""
        files = self.layout.files(STUDY, kinds) if kinds else self.layout.report_files(STUDY)
        return Results(self.config.for_study(STUDY), files)

    def measure(self) -> None:
        """Write every result but the figures and the report. A method that fails is left out, unless all do."""
        runs = {agent: self._run(agent) for agent in self.config.studies[STUDY].agents()}
        self._profile(runs, self._collect(runs))
        self._play(runs)
        layout, study = self.layout, self.config.studies[STUDY]
        trajectories = merge(self.config, *(paths_in(layout.files(STUDY, [kind])) for kind in ("profiles", "scores")))
        write_netcdf(trajectories, layout.path("trajectories", study=STUDY))
        for name, table in catalog.tables(study).items():
            make_table(name, self.results(table.needs), layout.path("table", study=STUDY, table=name))

    def report(self, kinds: Sequence[str], warned: Iterable[str]) -> None:
        """Draw the figures of these kinds, and write the page. Figures take longer than profiles, so few are drawn."""
        layout = self.layout
        files: dict[str, Any] = layout.report_files(STUDY) | {"figures": []}
        for name, drawing in catalog.figures(self.config, self.config.studies[STUDY]).items():
            if drawing.kind in kinds:
                png = Path(layout.path("figure", study=STUDY, figure=name))
                results = self.results(drawing.figure.needs)
                make_figure(drawing.kind, results, png, png.with_suffix(".pdf"), png.with_suffix(".csv"))
                files["figures"].append(ResultFile(str(png)))
        studies = {STUDY: ("", self.config.for_study(STUDY), files)}
        write_report(self.config.name, "", studies, layout.path("index"), warned=dict.fromkeys(warned, ()))

    def _run(self, agent: AgentName) -> LiveRun:
        imported = self.config.imported_run(agent)

        def load(step: int) -> Agent:
            path = imported.paths[imported.steps.index(step)]
            return self._in_memory.get(path) or import_agent(path, imported)

        return LiveRun(Path(), imported.steps, imported.plain(), imported.environment, load)

    def _collect(self, runs: Mapping[AgentName, LiveRun]) -> dict[str, LabeledDataset]:
        """Collect the dataset in each look that the agents see, and give them by folder."""
        config, study, (name,) = self.config, self.config.studies[STUDY], self.config.environments
        sources, datasets = {str(agent): run for agent, run in runs.items()}, {}
        for folder in dict.fromkeys(["datasets", *map(config.dataset_folder, runs)]):
            datasets[folder] = constant_dataset(sources, study.dataset, config.dataset_environment(study, name, folder))
            datasets[folder].save(self.layout.path("dataset", study=STUDY, purpose=folder, dataset=name))
        return datasets

    def _profile(self, runs: Mapping[AgentName, LiveRun], datasets: Mapping[str, LabeledDataset]) -> None:
        config, study, layout = self.config, self.config.studies[STUDY], self.layout
        for name, method in config.methods_of(study).items():
            written: list[str] = []
            try:
                resolved = resolved_for(list(runs.values()), method, datasets["datasets"])
                for agent, run in progress(runs.items(), description=f"profiling by {name}", unit="agents"):
                    paths = [layout.path(kind, agent, study=STUDY, method=name) for kind in ProfileFiles._fields]
                    written += paths
                    data = datasets[config.dataset_folder(agent)]
                    profile_run(run, method, data, str(agent), ProfileFiles(*paths), resolved)
            except HProfileError as error:
                self.failures[name] = error
                if len(self.failures) == len(study.methods):
                    raise
                warnings.warn(f"the method {name} failed, and is left out: {error}", HProfileWarning, stacklevel=2)
                for path in written:
                    Path(path).unlink(missing_ok=True)
        working = study.model_copy(update={"methods": [name for name in study.methods if name not in self.failures]})
        self.config = config.model_copy(update={"studies": {STUDY: working}})

    def _play(self, runs: Mapping[AgentName, LiveRun]) -> None:
        """Score the agents, and do the jobs of the study's measurements."""
        config, study, layout = self.config, self.config.studies[STUDY], self.layout
        stages: dict[str, dict[str, Any]] = {"scores": {}}
        for agent, run in runs.items():
            if config.scored(study, agent.environment):
                task = functools.partial(score_run, run, config.evaluation, str(agent))
                stages["scores"][layout.path("scores", agent)] = task
        for kind, measurement in catalog.measurements(study).items():
            for file in layout.files(STUDY, [kind])[kind]:
                assert file.agent is not None
                folder = config.dataset_folder(file.agent)
                dataset = layout.path("dataset", study=STUDY, purpose=folder, dataset=file.agent.environment)
                subject = Subject(str(file.agent), runs[file.agent], dataset)
                options = measurement.jobs(config, study, file.agent)[file.part]
                stages.setdefault(kind, {})[file.path] = functools.partial(
                    run_measurement, measurement, subject, options
                )
        for stage, tasks in stages.items():
            for path, result in zip(tasks, in_parallel(list(tasks.values()), stage, "agents"), strict=True):
                write_netcdf(result, path)
