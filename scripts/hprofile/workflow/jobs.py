"""The jobs that a config stands for, listed without Snakemake. A test holds them equal to its DAG."""

from collections.abc import Iterator
from typing import NamedTuple

from hprofile.analyses import catalog
from hprofile.analyses.descriptor import Measurement, Options, Work
from hprofile.config.methods import LRP, Method
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.layout import Layout
from hprofile.papers.replication.matching import evidence, sources_in
from hprofile.registry import NETWORKS
from hprofile.storage.records import ResultFile


class Job(NamedTuple):
    """One job: its rule, and the values of that rule's wildcards. Those that the rule lacks are left empty."""

    rule: str
    study: str = ""
    agent: AgentName | None = None
    method: str = ""
    measurement: str = ""
    part: str = ""  # of the measurement
    dataset: str = ""
    purpose: str = ""  # of the dataset, which is the name of its folder
    environment: str = ""  # of a screenshot
    table: str = ""
    figure: str = ""


def measurement_of(config: Config, job: Job) -> Measurement:
    """Give the descriptor behind a job of the rule `check` or `experiment`."""
    return catalog.measurements(config.studies[job.study])[job.measurement]


def analysis_of(config: Config, job: Job) -> str:
    """Name the analysis that such a job belongs to."""
    analyses = catalog.analyses(config.studies[job.study])
    return next(name for name, analysis in analyses.items() if analysis.measurement is measurement_of(config, job))


def options_of(config: Config, job: Job) -> Options:
    """Give the options of such a job."""
    assert job.agent is not None
    return measurement_of(config, job).jobs(config, config.studies[job.study], job.agent)[job.part]


def work_of(config: Config, job: Job) -> Work:
    """Give the most that such a job does."""
    assert job.agent is not None
    return measurement_of(config, job).work(options_of(config, job), len(config.steps(job.agent)))


def agents_read(config: Config, job: Job) -> list[AgentName]:
    """List the agents whose checkpoints the job opens."""
    if job.rule == "collect":
        return config.sources(config.studies[job.study], job.dataset)
    if job.agent and job.rule == "profile":
        return [job.agent, *sharing_a_rule(config, config.studies[job.study], job.agent, config.method(job.method))]
    return [job.agent] if job.agent and job.rule in ("score", "check", "experiment") else []


def sharing_a_rule(config: Config, study: Study, agent: AgentName, method: Method) -> list[AgentName]:
    """List an agent of each group whose network has a say in the α with which LRP explains this one.

    LRP's default α depends on the network, and agents that can be compared have to share one. hprofile's own
    networks for one kind of observation all have the same, so they need not be looked at.
    """
    if not isinstance(method, LRP) or method.alpha:
        return []
    objects = set(config.environments[agent.environment].objects)
    comparable = [name for name in study.environments if set(config.environments[name].objects) == objects]
    agents = study.first_agents(comparable)

    def kind_of_network(member: AgentName) -> object:
        if member.algorithm in config.imported:
            return member
        name = config.algorithms[member.algorithm].network
        return NETWORKS[name].takes if name in NETWORKS.entries else name

    return agents if len(set(map(kind_of_network, agents))) > 1 else []


def jobs(layout: Layout) -> dict[Job, str]:
    """List each job that the default target needs, with its first output."""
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
    """Yield the jobs of the study's tables and figures, and then those of all that they read."""
    config, study = layout.config, layout.config.studies[name]
    yield Job("trajectories", name), layout.path("trajectories", study=name)
    read = [layout.files(name, ["profiles", "scores", "datasets"])]
    for table, described in catalog.tables(study).items():
        yield Job("table", name, table=table), layout.path("table", study=name, table=table)
        read.append(layout.files(name, described.needs))
    for figure, drawing in catalog.figures(config, study).items():
        yield Job("figure", name, figure=figure), layout.path("figure", study=name, figure=figure)
        read.append(layout.files(name, drawing.figure.needs, drawing.environments))
    measurements = catalog.measurements(study)
    needed = dict.fromkeys((kind, file) for files in read for kind in files for file in files[kind])
    for kind, file in needed:
        if kind == "datasets":
            yield Job("collect", name, dataset=file.dataset, purpose=kind), file.path
        elif kind == "screenshots":
            yield Job("screenshot", name, environment=file.environment), file.path
        elif kind == "scores":
            yield Job("score", agent=file.agent), file.path
        elif kind == "profiles":
            yield Job("profile", name, file.agent, method=file.method), file.path
            if file.agent and config.method(file.method).dataset == "constant":
                yield collecting(layout, name, file.agent)
        elif kind in measurements:
            yield from _of_measurement(layout, name, measurements[kind], file)


def _of_measurement(
    layout: Layout, study: str, measurement: Measurement, file: ResultFile
) -> Iterator[tuple[Job, str]]:
    """Yield the job that writes one file of a measurement, and the job that collects its dataset."""
    rule = "experiment" if file.part else "check"
    yield Job(rule, study, file.agent, measurement=measurement.name, part=file.part), file.path
    if measurement.dataset and file.agent:
        yield collecting(layout, study, file.agent, measurement.dataset.folder)


def collecting(layout: Layout, study: str, agent: AgentName, folder: str = "datasets") -> tuple[Job, str]:
    """Give the job that collects one of an agent's datasets, and the file that it writes."""
    config = layout.config
    dataset, purpose = config.dataset_of(config.studies[study], agent.environment), config.dataset_folder(agent, folder)
    path = layout.path("dataset", study=study, purpose=purpose, dataset=dataset)
    return Job("collect", study, dataset=dataset, purpose=purpose), path
