"""Attention against reliance: which objects an agent needs, and whether its saliency says so."""

import numpy as np
import pandas as pd
from scipy import stats

from hprofile.analyses.reliance.objects import chosen_objects
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.verdicts import INCONCLUSIVE, NEEDED, NOT_NEEDED, of_conditions, of_object
from hprofile.stats.results import AGENT_COLUMNS, Results, last_rows, note, with_agent_columns

IDLE, OVERLOOKED = "attended, not needed", "needed, not attended"


def interventions(results: Results) -> pd.DataFrame:
    """Give one row for each agent, step, object and intervention."""
    settings = results.study.options(Reliance)
    judged = [(agent, of_conditions(games, settings)) for agent, games in results.per_agent("reliance")]
    return with_agent_columns(judged).reset_index(drop=True)


def disagreement(verdict: str, share: float, even_share: float) -> str:
    """Name the way in which saliency and intervention disagree about an object, if they do."""
    if verdict == NOT_NEEDED and share >= even_share:
        return IDLE
    if verdict == NEEDED and share < even_share / 2:
        return OVERLOOKED
    return ""


def table(results: Results) -> pd.DataFrame:
    """Give one row for each agent, step, object and saliency method."""
    rows, first = [], [*AGENT_COLUMNS, "step", "object", "method", "share", "even_share", "verdict", "flag"]
    for (agent, environment), of_agent in interventions(results).groupby(["agent", "environment"], sort=False):
        settings, group_of = results.config.environments[environment], results.config.object_groups(results.study)
        members = chosen_objects(settings, group_of, results.study.options(Reliance).objects)
        even = 1 / max(len(members), len(chosen_objects(settings, group_of, None)))
        shares = results.trajectories["share"].sel(agent=agent)
        for (step, name), conditions in of_agent.groupby(["step", "object"], sort=False):
            row, summed = of_object(conditions), shares.sel(step=step, object=members[name]).sum("object", min_count=1)
            for method, share in summed.to_series().items():
                flag = disagreement(row["verdict"], share, even)
                rows.append(row | {"method": method, "share": share, "even_share": even, "flag": flag})
    found = pd.DataFrame(rows)
    return found[[*first, *found.columns.drop(first)]]


def across_agents(results: Results) -> pd.DataFrame:
    """Correlate each object's share with its loss over an environment's agents, at their last checkpoints.

    That asks whether the agents that attend more to an object lose more without it. Agents that have not learned have
    no loss, and are left out.
    """
    found, keys = [], ["environment", "object", "method"]
    for names, rows in last_rows(table(results)).groupby(keys, sort=False):
        share, loss = rows[["share", "loss"]].dropna().to_numpy(float).T
        row = dict(zip(keys, names, strict=True)) | {"agents": len(share)}
        if len(share) > 3 and np.ptp(share) and np.ptp(loss):
            test = stats.pearsonr(share, loss)
            low, high = test.confidence_interval(results.study.options(Reliance).confidence)
            row |= {"r": test.statistic, "low": low, "high": high, "p": test.pvalue}
        found.append(row)
    return pd.DataFrame(found, columns=[*keys, "agents", "r", "low", "high", "p"])


def _correlations(rows: pd.DataFrame) -> pd.Series:
    """Correlate share and loss over one checkpoint's objects. Unless one is needed, there is nothing to predict."""
    share, loss = rows["share"], rows["loss"]
    defined = len(rows) > 2 and rows["verdict"].eq(NEEDED).any() and min(share.nunique(), loss.nunique()) > 1
    return pd.Series({kind: share.corr(loss, kind) if defined else np.nan for kind in ("pearson", "spearman")})


def methods(results: Results) -> pd.DataFrame:
    """Rank the methods in each environment by the correlation of their shares with the objects' losses."""
    found = []
    for (environment, method), rows in table(results).groupby(["environment", "method"], sort=False):
        by_checkpoint = rows.groupby(["agent", "step"])[["share", "loss", "verdict"]].apply(_correlations)
        by_agent = by_checkpoint.groupby("agent").mean().dropna()  # the agent is the unit
        head_start, objects = results.methods[method].type == "object", rows["object"].nunique()
        notes = {
            "It is itself the change in outputs when an object is hidden, so it has a head start.": head_start,
            "There is nothing to predict: that takes three objects, one of them needed.": by_agent.empty,
            "One agent orders the methods, but does not show that they differ.": len(by_agent) == 1,
            "Some of the losses are inconclusive.": len(by_agent) and rows["verdict"].eq(INCONCLUSIVE).any(),
        }
        row = {"environment": environment, "method": method, "agents": len(by_agent), "objects": objects}
        row |= by_agent.mean().to_dict() | {"pearson_error": by_agent["pearson"].sem()}
        row |= {"flags": rows["flag"].ne("").sum(), "head_start": head_start}
        found.append(row | {"note": note(notes)})
    ranked = pd.DataFrame(found)
    ranks = ranked["pearson"].round(9).groupby(ranked["environment"]).rank(method="min", ascending=False)
    ranked.insert(2, "rank", ranks.astype("Int64"))
    return ranked.sort_values(["environment", "rank"], kind="stable")
