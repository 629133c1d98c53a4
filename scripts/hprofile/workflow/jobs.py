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

# The kind of each rule's first output in the layout, where that is not the rule's own name.
_FIRST_OUTPUT = {
    "train": "manifest",
    "import_agent": "manifest",
    "thin": "thinned",
    "collect": "dataset",
    "score": "scores",
    "profile": "profiles",
}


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
    table: str = ""  # the first of its tables
    target: str = ""  # a figure of the papers


def measurement_of(config: Config, job: Job) -> Measurement:
    """Return the descriptor behind a job of the rule `check` or `experiment`."""
    return catalog.measurements(config.studies[job.study])[job.measurement]


def analysis_of(config: Config, job: Job) -> str:
    """Return the name of the analysis that such a job belongs to."""
    analyses = catalog.analyses(config.studies[job.study])
    return next(name for name, analysis in analyses.items() if analysis.measurement is measurement_of(config, job))


def options_of(config: Config, job: Job) -> Options:
    """Return the options of such a job."""
    assert job.agent is not None
    return measurement_of(config, job).jobs(config, config.studies[job.study], job.agent)[job.part]


def work_of(config: Config, job: Job) -> Work:
    """Return the most work that such a job does."""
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


def table_groups(study: Study) -> dict[str, list[str]]:
    """Group the study's tables by the files that they read. Each group is one job, under its first table's name."""
    groups: dict[frozenset[str], list[str]] = {}
    for name, table in catalog.tables(study).items():
        groups.setdefault(frozenset(table.needs), []).append(name)
    return {names[0]: names for names in groups.values()}


def recorded_outputs(layout: Layout, job: Job) -> list[str]:
    """List the outputs that have a recipe and warnings beside them: each table or figure, or else a job's first."""
    config = layout.config
    match job.rule:
        case "tables":
            tables = table_groups(config.studies[job.study])[job.table]
            return [layout.path("table", study=job.study, table=name) for name in tables]
        case "figures":
            figures = catalog.figures(config, config.studies[job.study])
            return [layout.path("figure", study=job.study, figure=name) for name in figures]
        case "paper_figure":
            return [f"{layout.folder}/replication/{job.target}.png"]
        case "check" | "experiment" if job.agent:
            return [layout.measurement_path(job.study, job.measurement, job.agent, job.part)]
        case "screenshot":
            return [layout.path("screenshot", study=job.study, environment=job.environment)]
    wildcards = {"study": job.study, "method": job.method, "purpose": job.purpose, "dataset": job.dataset}
    return [layout.path(_FIRST_OUTPUT.get(job.rule, job.rule), job.agent, **wildcards)]


def output_of(layout: Layout, job: Job) -> str:
    """Return a job's first output."""
    return recorded_outputs(layout, job)[0]


def files_made(config: Config, job: Job) -> int:
    """Count the tables or the figures that a job makes. Any other job counts as one."""
    return len(recorded_outputs(Layout(config, ""), job))


def jobs(layout: Layout) -> dict[Job, str]:
    """List each job that the default target needs, with its first output."""
    config = layout.config
    found = dict.fromkeys(job for name in config.studies for job in _of_study(layout, name))
    for agent in dict.fromkeys(agent for job in found for agent in agents_read(config, job)):
        trained = agent.algorithm not in config.imported
        found[Job("train" if trained else "import_agent", agent=agent)] = None
        if trained and config.keep_checkpoints is not None:
            found[Job("thin", agent=agent)] = None
    ledger = [Job("ledger")] if sources_in(evidence(layout)) else []
    return {job: output_of(layout, job) for job in [*found, *ledger, Job("index")]}


def _of_study(layout: Layout, name: str) -> Iterator[Job]:
    """Yield the jobs of the study's tables and figures, and then those of all that they read."""
    config = layout.config
    study = config.studies[name]
    yield Job("trajectories", name)
    yield from (Job("tables", name, table=first) for first in table_groups(study))
    yield Job("figures", name)

    read = [layout.files(name, ["profiles", "scores", "datasets"])]
    read += [layout.files(name, table.needs) for table in catalog.tables(study).values()]
    for drawing in catalog.figures(config, study).values():
        read.append(layout.files(name, drawing.figure.needs, drawing.environments))
    measurements = catalog.measurements(study)
    needed = dict.fromkeys((kind, file) for files in read for kind in files for file in files[kind])
    for kind, file in needed:
        if kind == "datasets":
            yield Job("collect", name, dataset=file.dataset, purpose=kind)
        elif kind == "screenshots":
            yield Job("screenshot", name, environment=file.environment)
        elif kind == "scores":
            yield Job("score", agent=file.agent)
        elif kind == "profiles" and file.agent:
            yield Job("profile", name, file.agent, method=file.method)
            if config.method(file.method).dataset == "constant":
                yield collect_job(config, name, file.agent)
        elif kind in measurements and file.agent:
            yield Job("experiment" if file.part else "check", name, file.agent, measurement=kind, part=file.part)
            if dataset := measurements[kind].dataset:
                yield collect_job(config, name, file.agent, dataset.folder)


def collect_job(config: Config, study: str, agent: AgentName, folder: str = "datasets") -> Job:
    """Return the job that collects one of an agent's datasets."""
    dataset = config.dataset_of(config.studies[study], agent.environment)
    return Job("collect", study, dataset=dataset, purpose=config.dataset_folder(agent, folder))
