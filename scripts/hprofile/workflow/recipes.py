"""What each output is made from, and so whether it has to be made again.

A job's recipe is its settings, the versions of the code that decides its numbers, and the contents of the user's
files that it reads. A digest of it lies beside the job's output, so it moves with the results folder.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hprofile.analyses import catalog
from hprofile.config.environments import Environment
from hprofile.config.methods import Method, parse_method
from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.registry import METHODS
from hprofile.storage.digests import file_digest
from hprofile.user_sources import source_files
from hprofile.workflow.jobs import Job, agents_read, analysis_of, measurement_of, options_of
from hprofile.workflow.library import source_digest

# Raise a stage's version with any change that changes its numbers, and the results that depend on it are made again.
# tests/test_versions.py fails until that is done. Each method and each measurement has a version of its own.
# Training has none, since an upgrade never trains a stored agent again.
VERSIONS = {
    "checkpoints": 1,  # our networks, as they are loaded from the store
    "imports": 2,  # users' agents, as they are loaded from their files
    "play": 1,  # environments, their labels and episodes
    "datasets": 2,  # which steps of which episodes become samples
    "pooling": 1,  # from maps to profiles
    "continuous_actions": 2,  # what the methods that explain an action do where actions are continuous
}


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a job's result, other than the results of the jobs before it."""

    settings: dict[str, Any]
    versions: dict[str, int | str]
    files: list[Path] = field(default_factory=list)  # the user's own

    @property
    def raised_versions(self) -> dict[str, int | str]:
        """The versions past the first. Leaving the others out lets a new stage be declared without redoing anything."""
        return {stage: version for stage, version in self.versions.items() if version != 1}

    def digest(self) -> str:
        """Hash the recipe, with the present contents of its files."""
        contents = [file_digest(path) for path in self.files]
        return hashlib.sha256(json.dumps([self.settings, self.raised_versions, contents]).encode()).hexdigest()


def recipe_of(config: Config, job: Job) -> Recipe:
    """Return a job's recipe. Its settings have the keys under which the output's header holds them."""
    match job.rule:
        case "train" if job.agent:
            return Recipe(config.training(job.agent).plain(), {})
        case "import_agent" if job.agent:
            imported = config.imported_run(job.agent)
            return Recipe(imported.plain(), {}, imported.files)
        case "thin":
            return Recipe({"keep": config.keep_checkpoints}, {})
        case "screenshot":
            environment = config.environments[job.environment]
            return Recipe(environment.plain(), _versions(["play"]), environment.files)
        case "collect":
            return _of_dataset(config, job)
        case "score" | "profile" | "check" | "experiment" if job.agent:
            return _of_agent(config, job, job.agent)
    return _from_result_files(config, job)


def _versions(stages: Iterable[str]) -> dict[str, int | str]:
    return {stage: VERSIONS[stage] for stage in stages}


def _loading_versions(config: Config, job: Job) -> dict[str, int | str]:
    agents = agents_read(config, job)
    return _versions(sorted({"imports" if agent.algorithm in config.imported else "checkpoints" for agent in agents}))


def _method_versions(method: Method, environment: Environment) -> dict[str, int | str]:
    stages = ["pooling", "continuous_actions"] if method.explains_action and environment.continuous else ["pooling"]
    return _versions(stages) | {method.type: METHODS[method.type].version}


def _of_dataset(config: Config, job: Job) -> Recipe:
    study = config.studies[job.study]
    environments = [config.environments[name] for name in config.datasets(study)[job.dataset]]
    settings = {
        "sampling": catalog.sampling(study, job.purpose).plain(),
        "environments": [environment.plain() for environment in environments],
        "sources": [str(agent) for agent in config.sources(study, job.dataset)],
    }
    files = [path for environment in environments for path in environment.files]
    return Recipe(settings, _versions(["play", "datasets"]) | _loading_versions(config, job), files)


def _of_agent(config: Config, job: Job, agent: AgentName) -> Recipe:
    """Return the recipe of a job that loads one agent's checkpoints."""
    environment = config.environments[agent.environment]
    settings: dict[str, Any] = {"training": config.origin(agent).plain()}
    versions = _loading_versions(config, job)
    methods: list[Method] = []
    code: list[str] = []  # names that may stand for a file of the user's
    plays = True
    if agent.algorithm in config.algorithms:
        code.append(config.algorithms[agent.algorithm].network)
    if job.rule == "score":
        settings["evaluation"] = config.evaluation.plain()
    elif job.rule == "profile":
        method = config.method(job.method)
        methods = [method]
        plays = method.dataset == "online"
        settings["method"] = method.plain()
        if plays:
            settings["dataset"] = config.studies[job.study].dataset.plain()
            versions |= _versions(["datasets"])
        if others := agents_read(config, job)[1:]:
            settings["same_rule_as"] = [str(other) for other in others]
    else:
        measurement = measurement_of(config, job)
        settings |= options_of(config, job)
        methods = [parse_method(method) for method in measurement.methods(settings)]
        plays = measurement.plays
        versions[measurement.name] = measurement.version
        code.append(analysis_of(config, job))
    for method in methods:
        versions |= _method_versions(method, environment)
        code.append(method.type)
    if plays:
        return Recipe(settings, versions | _versions(["play"]), [*source_files(code), *environment.files])
    return Recipe(settings, versions, source_files(code))


def _from_result_files(config: Config, job: Job) -> Recipe:
    """Return the recipe of tables, figures or the report. These are cheap, so any change of the library redoes them."""
    studies = [job.study] if job.study else list(config.studies)
    settings: dict[str, Any] = {name: config.for_study(name) for name in studies}
    if not job.study:
        settings[""] = [config.description, *(study.description for study in config.studies.values())]
    own_analyses = [name for study in studies for name in config.studies[study].checks]
    return Recipe(settings, {"library": source_digest()}, source_files(own_analyses))
