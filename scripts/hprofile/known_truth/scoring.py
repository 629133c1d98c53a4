"""Scoring saliency methods against what the benchmark's agents are known to use."""

import functools
import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hprofile.analyses.reliance.verdicts import NEEDED, NOT_NEEDED
from hprofile.config.methods import method_from_arguments
from hprofile.diagnosis.playing import reliance
from hprofile.errors import HProfileError, HProfileWarning, unknown
from hprofile.known_truth.agents import Case, follows_the_late_cue, train_case, with_cancelling_weights
from hprofile.known_truth.tasks import TASKS, TRIALS, environment
from hprofile.parallel import in_parallel, using_cores
from hprofile.policies.agent import Agent
from hprofile.registry import METHODS
from hprofile.rollout.collection import collect
from hprofile.saliency.profiles import MethodName, profile
from hprofile.stats.results import write_table
from hprofile.user_code import name_of

LEARNED = 0.85  # of the trials. Without the true cues no agent can be right in more than 0.75
BUILT_IN: dict[str, tuple[MethodName, dict[str, object]]] = {name: (name, {}) for name in METHODS.entries}
BUILT_IN["lrp_zplus"] = "lrp", {"first_layer": "zplus"}
FAILURES = ("majority", "impossible")  # the tasks that are built to mislead `swap`, and are counted apart


def benchmark(methods: Sequence[str], tasks: Sequence[str], seeds: int, out: str) -> str:
    """Score the methods, by default all. Write each agent's results under `out`, and return the tables."""
    chosen = {name_of(name): BUILT_IN.get(name, (name, {})) for name in methods or BUILT_IN}
    for method, options in chosen.values():
        method_from_arguments(method, options)
    if not 0 < seeds <= 1000:
        raise HProfileError(f"--seeds counts the agents of each task, from 1 to 1,000, not {seeds}.")
    folder, cases = Path(out).expanduser(), _cases(tasks, seeds)
    with using_cores(None):
        scored = in_parallel([functools.partial(score, case, chosen, folder) for case in cases], "benchmark", "agents")
    rows = pd.DataFrame(itertools.chain(*scored))
    write_table(rows, folder / "agents.csv")
    return f"{format_scores(rows)}\n\nWrote {folder / 'agents.csv'}."


def _cases(tasks: Sequence[str], seeds: int) -> list[Case]:
    every = [Case(*cell) for cell in itertools.product(TASKS, (False, True), range(seeds))]
    every = [case for case in every if not (case.task == "impossible" and case.pixels)]
    names = dict.fromkeys(name for case in every for name in (case.task, case.title))
    for name in set(tasks) - names.keys():
        raise HProfileError(unknown("task", name, names))
    return [case for case in every if not tasks or {case.task, case.title} & set(tasks)]


def score(
    case: Case, methods: Mapping[str, tuple[MethodName, dict[str, object]]], folder: Path
) -> list[dict[str, Any]]:
    """Return a row for each method on one agent."""
    env, agents = environment(case.task, case.pixels), train_case(case, folder)
    data, last = collect(env, agents[0], 100, case.seed), max(agents)
    if case.task == "impossible":
        agents[last] = with_cancelling_weights(agents[last], data)
    needs = reliance(agents[last], env, case.seed, cores=1, interventions="hide")
    validity, rows = pd.Series({thing.name: thing.validity for thing in TASKS[case.task]}), []
    for name, (method, options) in methods.items():

        def profiled(agent: Agent, method: MethodName = method, options: dict[str, object] = options) -> pd.DataFrame:
            with warnings.catch_warnings(action="ignore", category=HProfileWarning):  # the scores say it
                return profile(agent, data, method, **options)[["share", "h"]].to_dataframe()

        result = profiled(agents[last])
        final = result["share"]
        row = {"task": case.title, "seed": case.seed, "accuracy": needs["unaltered"].iloc[0] / TRIALS, "method": name}
        row["ranks_the_truth_first"] = _all_above(final, validity == 1, validity < 1)
        row["share_on_useless"] = final[validity == 0.5].sum(min_count=1)
        row["agrees_with_reliance"] = _all_above(final, needs["verdict"] == NEEDED, needs["verdict"] == NOT_NEEDED)
        row["least_h_of_truth"] = result["h"][validity == 1].min()
        rows.append(row | (_dates(case, agents, profiled) if case.task == "late" else {}))
    return rows


def _all_above(shares: pd.Series, upper: pd.Series, lower: pd.Series) -> float:
    """Return 1 if each of some objects has a larger share than each of some others, and NaN if either set is empty."""
    return float(shares[upper].min() > shares[lower].max()) if upper.any() and lower.any() else np.nan


def _dates(case: Case, agents: Mapping[int, Agent], profiled: Callable[[Agent], pd.DataFrame]) -> dict[str, float]:
    """Find the checkpoint from which the late cue stays ahead of the early one, in behaviour and by the method."""

    def from_then_on(is_ahead: list[bool]) -> float:
        return len(is_ahead) - len(list(itertools.takewhile(bool, reversed(is_ahead)))) if is_ahead[-1] else np.nan

    truth = from_then_on([follows_the_late_cue(agent, case) for agent in agents.values()])
    found = from_then_on(
        [bool(rows["share"]["late"] > rows["share"]["early"]) for rows in map(profiled, agents.values())]
    )
    is_near = np.nan if np.isnan(truth) else float(abs(found - truth) <= 1)
    return {"true_checkpoint": truth, "found_checkpoint": found, "dates_the_change": is_near}


def format_scores(rows: pd.DataFrame) -> str:
    """Format the scores as two Markdown tables: each method over all tasks, and each task on its own."""
    learned = rows[rows["accuracy"] > LEARNED].reindex(columns=dict.fromkeys([*rows, "dates_the_change"]))
    agents, all_agents = (len(table.drop_duplicates(["task", "seed"])) for table in (learned, rows))
    ordinary = learned[~learned["task"].str.startswith(FAILURES)].groupby("method", sort=False)

    def counted(hits: pd.Series) -> str:
        return f"{hits.sum():.0f} of {hits.count()}" if hits.count() else ""

    overall = pd.DataFrame(
        {
            "Ranks the true cues first": ordinary["ranks_the_truth_first"].agg(counted),
            "Share on useless objects": ordinary["share_on_useless"].mean().map("{:.0%}".format),
            "Dates the change": ordinary["dates_the_change"].agg(counted),
            "Agrees with reliance": ordinary["agrees_with_reliance"].agg(counted),
        }
    ).loc[ordinary["ranks_the_truth_first"].mean().sort_values(ascending=False, kind="stable").index]
    cells = learned.groupby(["task", "method"], sort=False)
    hits, useless = cells["ranks_the_truth_first"].sum(), cells["share_on_useless"].mean()
    by_task = (hits.map("{:.0f}".format) + useless.map(" ({:.0%})".format)).unstack(sort=False)
    by_task.insert(0, "Agents", learned.groupby("task")["seed"].nunique())
    if len(swapped := learned[learned["method"] == "swap"]):
        by_task["swap's h of the weakest true cue"] = swapped.groupby("task")["least_h_of_truth"].mean().round(2)
    return "\n\n".join(
        [
            f"{agents} of {all_agents} agents learned their task, and only they count.",
            _markdown(overall, "Method"),
            "By task, the agents whose true cues are ranked first, and in brackets the share on useless objects:",
            _markdown(by_task, "Task"),
        ]
    )


def _markdown(table: pd.DataFrame, corner: str) -> str:
    lines = [[corner, *table.columns], ["---"] * (1 + table.shape[1]), *table.reset_index().to_numpy().tolist()]
    widths = [max(len(str(cell)) for cell in column) for column in zip(*lines, strict=True)]
    padded = (" | ".join(str(cell).ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines)
    return "\n".join(f"| {line} |" for line in padded)
