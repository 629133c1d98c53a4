"""The jobs that a config stands for, listed without Snakemake. A test holds them equal to its DAG."""

from collections.abc import Iterator
from typing import NamedTuple

from hprofile.config import catalog
from hprofile.config.layout import Layout
from hprofile.config.papers.matching import evidence, sources_in
from hprofile.config.study import AgentName
from hprofile.config.workflow import Config


class Job(NamedTuple):
    rule: str
    study: str = ""
    agent: AgentName | None = None
    what: str = ""  # its method, check, experiment, dataset, table or figure
    part: str = ""  # of an experiment; or a dataset's purpose


def agents_read(config: Config, job: Job) -> list[AgentName]:
    """Whose checkpoints the job opens."""
    if job.rule == "collect":
        return config.sources(config.studies[job.study], job.what)
    return [job.agent] if job.agent and job.rule in ("score", "profile", "check", "experiment") else []


def jobs(layout: Layout) -> dict[Job, str]:
    """Each job that the default target needs, with its first output."""
    config = layout.config
    found = {job: path for name in config.studies for job, path in _of_study(layout, name)}
    for agent in dict.fromkeys(agent for job in found for agent in agents_read(config, job)):
        trained = agent.algorithm not in config.imported
        found[Job("train" if trained else "import_agent", agent=agent)] = layout.path("manifest", agent)
        if trained and config.keep_checkpoints is not None:
            found[Job("thin", agent=agent)] = layout.path("thinned", agent)
    if sources_in(evidence(layout)):
        found[Job("ledger")] = layout.path("ledger")
    return found | {Job("index"): layout.path("index")}


def _of_study(layout: Layout, name: str) -> Iterator[tuple[Job, str]]:
    config, study = layout.config, layout.config.studies[name]
    yield Job("trajectories", name), layout.path("trajectories", study=name)
    read = [layout.files(name, ["profiles", "scores", "datasets"])]
    for table in catalog.tables(study):
        yield Job("table", name, what=table), layout.path("table", study=name, table=table)
        read.append(layout.files(name, catalog.TABLES[table].needs))
    for figure, drawing in catalog.figures(config, study).items():
        yield Job("figure", name, what=figure), layout.path("figure", study=name, figure=figure)
        read.append(layout.files(name, drawing.figure.needs, drawing.environments))
    for kind, path, about in dict.fromkeys((k, f[0], f[1:]) for files in read for k in files for f in files[k]):
        if kind == "datasets":
            yield Job("collect", name, None, about[0], kind), path
        elif kind == "screenshots":
            yield Job("screenshot", name, what=about[0]), path
        elif kind == "scores":
            yield Job("score", agent=AgentName(*about[:3])), path
        elif kind == "profiles":
            yield Job("profile", name, AgentName(*about[:3]), about[3]), path
        elif kind in catalog.EXPERIMENTS:
            yield Job("experiment", name, AgentName(*about[:3]), kind, about[4]), path
        elif kind in catalog.MEASUREMENTS:
            yield Job("check", name, AgentName(*about[:3]), kind), path
            if kind == "sensitivity":
                dataset = config.dataset_of(study, about[0])
                pool = layout.path("dataset", study=name, purpose="pools", dataset=dataset)
                yield Job("collect", name, None, dataset, "pools"), pool
