"""`hprofile plan`: what a config will cost, before anything runs."""

import os
import tempfile
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch

from hprofile.allocator import keep_freed_memory
from hprofile.commands.plan.rates import Rates, measure, start_up
from hprofile.config.root import Config
from hprofile.config.sampling import Sampling
from hprofile.config.study import AgentName
from hprofile.layout import Layout
from hprofile.progress import progress
from hprofile.training.continuing import is_trained
from hprofile.workflow.changed_environments import EnvironmentRecords
from hprofile.workflow.jobs import Job, agents_read, files_made, jobs, work_of
from hprofile.workflow.resources import request

Cell = tuple[str, str]  # an environment and an algorithm
_WITHOUT_TORCH = ("trajectories", "tables", "figures", "ledger", "index", "thin", "import_agent")
_SMALL_FILE = 100_000


class Cost(NamedTuple):
    """What one job takes, in seconds and in bytes of disk."""

    seconds: float
    playing: float = 0  # more, if every episode lasts as long as it may
    size: float = _SMALL_FILE


def _cost(config: Config, job: Job, rates: Mapping[Cell, Rates]) -> Cost:
    """Estimate a job's cost, without its start-up."""
    study = config.studies.get(job.study)
    if job.rule == "collect" and study:
        sources = agents_read(config, job)
        seconds = sum(_collecting(config, study.dataset, agent, rates, len(sources)) for agent in sources)
        return Cost(seconds, size=5000 * config.samples(study))
    if not job.agent or job.rule in _WITHOUT_TORCH:
        files = files_made(config, job)
        seconds = 1 + len(study.agents()) / 10 if study else 0
        return Cost(files * seconds, size=files * 3 * _SMALL_FILE)
    rate = rates[job.agent[:2]]
    steps = config.steps(job.agent)
    if job.rule == "train":
        size = len(steps) * rate.checkpoint_size + rate.resume_size
        return Cost(steps[-1] * rate.training_step * config.threads, size=size)
    if job.rule == "score":
        episodes = min(config.evaluation.checkpoints or len(steps), len(steps)) * config.evaluation.episodes
        return Cost(0, episodes * config.evaluation.max_steps * rate.playing_step)
    assert study is not None
    samples = config.samples(study)
    if job.rule == "profile":
        method = config.method(job.method)
        seconds = samples * rate.sample[job.method]
        if method.dataset == "online":
            online = study.dataset.brief(config.environments[job.agent.environment])
            seconds += _collecting(config, online, job.agent, rates, 1)
        maps = min(method.maps or len(steps), len(steps)) * samples * rate.map_size[job.method]
        return Cost(len(steps) * seconds, size=_SMALL_FILE + maps + len(steps) * rate.preview_size[job.method])
    work = work_of(config, job)
    return Cost(
        work.profiles * samples * sum(rate.sample[name] for name in study.methods), work.steps * rate.playing_step
    )


def _collecting(
    config: Config, sampling: Sampling, agent: AgentName, rates: Mapping[Cell, Rates], sources: int
) -> float:
    """Estimate the seconds that one of a dataset's sources takes."""
    rate = rates[agent[:2]]
    return rate.dataset + rate.playing_step * sampling.steps(config.environments[agent.environment], sources) / sources


def _measure_all(config: Config, work: list[Job]) -> dict[Cell, Rates]:
    cells: dict[Cell, tuple[AgentName, set[str]]] = {}
    for job in work:
        if job.agent:
            methods = cells.setdefault(job.agent[:2], (job.agent, set()))[1]
            methods.update(config.studies[job.study].methods if job.study else ())
    keep_freed_memory()
    torch.set_num_threads(config.threads)
    rates: dict[Cell, Rates] = {}
    for cell, (agent, names) in progress(cells.items(), description="measuring", unit="kinds of agent"):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they would be about the throwaway agent
            rates[cell] = measure(config, agent, {name: config.method(name) for name in sorted(names)}, Path(folder))
    return rates


def estimate(config: Config, work: list[Job], done: Collection[AgentName] = ()) -> pd.DataFrame:
    """Return each job's least and most seconds, and its bytes of memory and disk. `done` need no training."""
    rates = _measure_all(config, work)
    without_torch = start_up("hprofile.plots")
    with_torch = start_up("hprofile.training.train")
    rows = []
    for job in work:
        cost = Cost(0, size=0) if job.rule == "train" and job.agent in done else _cost(config, job, rates)
        least = cost.seconds + (without_torch if job.rule in _WITHOUT_TORCH else with_torch)
        rows.append((job.rule, least, least + cost.playing, request(config, job).mem_mb * 1e6, cost.size))
    return pd.DataFrame(rows, columns=["rule", "least", "most", "memory", "size"])


def hours(least: float, most: float) -> str:
    """Format a range of seconds as hours, to two digits."""
    low, high = (f"{float(f'{seconds / 3600:.2g}'):,.10g}" for seconds in (least, most))
    return low if low == high else f"{low} to {high}"


def _format_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def _reused(config: Config, agents: Collection[AgentName], store: Path) -> set[AgentName]:
    """Return those of the agents that a run would not train."""
    records = EnvironmentRecords(store, config.on_environment_change)
    kept = [agent for agent in agents if not records.retrains(config.training(agent), str(agent))]
    return {agent for agent in kept if is_trained(config.training(agent), store)}


def plan(config: Config, cores: int | None = None) -> str:
    """Describe the cost of a run from nothing, less the training that the store already holds."""
    results = f"results/{config.name}"
    cores = cores or os.cpu_count() or 1
    work = list(jobs(Layout(config, results)))
    trained = [job.agent for job in work if job.rule == "train" and job.agent]
    done = _reused(config, trained, Path(results, "store"))
    costs = estimate(config, work, done)
    lines = [("rule", "jobs", "core-hours", "memory a job", "disk")]
    for rule, of in [*sorted(costs.groupby("rule"), key=lambda item: -item[1]["most"].sum()), ("total", costs)]:
        time = hours(of["least"].sum(), of["most"].sum())
        lines.append(
            (str(rule), f"{len(of):,}", time, _format_size(of["memory"].max()), _format_size(of["size"].sum()))
        )
    imported = sum(job.rule == "import_agent" for job in work)
    return "\n".join(
        [
            f"{config.name}: {len(trained) + imported:,} agents. {len(trained) - len(done):,} to train,"
            f" {len(done):,} already trained, {imported:,} imported.\n",
            *("{:<13}{:>7}{:>18}{:>14}{:>11}".format(*line) for line in lines),
            f"\nOn {cores} cores: {hours(costs['least'].sum() / cores, costs['most'].sum() / cores)} hours, and at"
            f" most {_format_size(costs['memory'].nlargest(cores).sum())} of memory at the peak.",
            "Times are scaled up from a few seconds of work on this machine. The upper ones have every episode last"
            " until it is cut off." + " The disk is that before any thinning." * (config.keep_checkpoints is not None),
        ]
    )
