"""Scoring saliency methods against what the benchmark's agents are known to use."""

import itertools
import warnings
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from hprofile.analyses.reliance.verdicts import FOLLOWED, NEEDED, NOT_NEEDED
from hprofile.errors import HProfileWarning
from hprofile.known_truth.agents import Case, follows_the_late_cue
from hprofile.known_truth.markdown import markdown_table
from hprofile.known_truth.tasks import TASKS, environment
from hprofile.policies.agent import Agent
from hprofile.registry import METHODS
from hprofile.rollout.collection import collect
from hprofile.saliency.profiles import MethodName, profile

LEARNED = 0.85  # of the trials. Without the true cues no agent can be right in more than 0.75
Methods = dict[str, tuple[MethodName, dict[str, object]]]  # by its name in tables, a method and its options
BUILT_IN: Methods = {name: (name, {}) for name in METHODS.entries}
BUILT_IN["lrp_zplus"] = "lrp", {"first_layer": "zplus"}
FAILURES = ("majority", "impossible")  # the tasks that are built to mislead `swap`, and are counted apart


def score_methods(
    case: Case, agents: Mapping[int, Agent], methods: Methods, verdicts: pd.Series, accuracy: float
) -> list[dict[str, object]]:
    """Return a row for each method on one agent, given its checkpoints and the verdicts of its last."""
    data = collect(environment(case.task, case.pixels), agents[0], 100, case.seed)
    validity = pd.Series({thing.name: thing.validity for thing in TASKS[case.task]})
    verdicts = verdicts[validity.index]
    rows = []
    for name, (method, options) in methods.items():

        def profiled(agent: Agent, method: MethodName = method, options: dict[str, object] = options) -> pd.DataFrame:
            with warnings.catch_warnings(action="ignore", category=HProfileWarning):  # the scores say it
                return profile(agent, data, method, **options)[["share", "h"]].to_dataframe()

        result = profiled(agents[max(agents)])
        final = result["share"]
        row = {"task": case.title, "seed": case.seed, "accuracy": accuracy, "method": name}
        row["ranks_the_truth_first"] = _all_above(final, validity == 1, validity < 1)
        row["share_on_useless"] = final[validity == 0.5].sum(min_count=1)
        row["agrees_with_reliance"] = _all_above(final, verdicts.isin([NEEDED, FOLLOWED]), verdicts == NOT_NEEDED)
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
            markdown_table(overall, "Method"),
            "By task, the agents whose true cues are ranked first, and in brackets the share on useless objects:",
            markdown_table(by_task, "Task"),
        ]
    )
