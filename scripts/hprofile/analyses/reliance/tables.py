"""Attention against reliance: which objects an agent needs, and whether its saliency says so."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from hprofile.analyses.reliance.objects import chosen_objects, default_objects
from hprofile.analyses.reliance.settings import Reliance
from hprofile.stats.effects import FEWEST, ratio_interval
from hprofile.stats.results import AGENT_COLUMNS, Results, note

NEEDED, NOT_NEEDED, INCONCLUSIVE, NOT_LEARNED = "needed", "not needed", "inconclusive", "not learned"
SENSITIVE = "sensitive to look"  # of recolouring, which leaves the agent all that the object could tell it
IDLE, OVERLOOKED = "attended, not needed", "needed, not attended"


def mean_interval(values: np.ndarray, confidence: float) -> tuple[float, float]:
    """Give Student's interval for the mean of independent values."""
    if len(values) < 2:
        return np.nan, np.nan
    margin = stats.t.ppf((1 + confidence) / 2, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean() - margin, values.mean() + margin


def _intervention(games: xr.Dataset, settings: Reliance) -> dict[str, Any]:
    """Judge one condition at one step."""
    unaltered, altered, changes = (games[name].values for name in ("unaltered", "score", "action_change"))
    floors = [floor for floor in (games["random"].values, games["untrained"].values) if np.isfinite(floor).all()]
    unskilled = max(floors, key=np.mean)
    lost, gained = unaltered - altered, unaltered - unskilled
    learned = games["step"].item() > 0 and mean_interval(gained, settings.confidence)[0] > 0
    low, high = ratio_interval(lost, gained, settings.confidence) if learned else (np.nan, np.nan)
    verdict = NEEDED if low > settings.smallest_loss else NOT_NEEDED if high < settings.smallest_loss else INCONCLUSIVE
    if verdict == NEEDED and games["intervention"].item() == "recolour":
        verdict = SENSITIVE
    cut_off = int((games["cut_off"] | games["unaltered_cut_off"]).sum())
    notes = {
        "The agent does not clearly beat random and untrained play.": not learned,
        f"A verdict needs {FEWEST} games.": len(lost) < FEWEST,
        f"{cut_off} pairs had a game cut off.": cut_off,
        "A seed does not repeat this game, so actions cannot be compared.": np.isnan(changes).any(),
    }
    row = {name: games[name].item() for name in ("step", "object", "intervention")} | {"episodes": len(lost)}
    row |= {"unskilled": unskilled.mean(), "unaltered": unaltered.mean(), "altered": altered.mean()}
    most_change = np.inf if changes.max() > 1 else 1  # only actions without bounds can change by more than all
    estimates = {
        "score_change": (-lost.mean(), *mean_interval(-lost, settings.confidence)),
        "loss": (lost.mean() / gained.mean() if learned else np.nan, low, high),
        "action_change": (changes.mean(), *np.clip(mean_interval(changes, settings.confidence), 0, most_change)),
    }
    for name, values in estimates.items():
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    return row | {
        "input_change": games["input_change"].values.mean(),
        "verdict": NOT_LEARNED if not learned else INCONCLUSIVE if len(lost) < FEWEST else verdict,
        "note": note(notes),
    }


def _settings(results: Results) -> Reliance:
    return results.study.options(Reliance)


def interventions(results: Results) -> pd.DataFrame:
    """Give one row for each agent, step, object and intervention."""
    rows = [
        agent | _intervention(games.isel(step=step, condition=condition), _settings(results))
        for agent, games in results.per_agent("reliance")
        for step, condition in np.ndindex(games.sizes["step"], games.sizes["condition"])
    ]
    return pd.DataFrame(rows)


def _object(rows: pd.DataFrame) -> dict[str, Any]:
    """Judge an object from its interventions, and give the row of the worst.

    It is needed if any that takes it away shows that, and not needed only if all of them do. Recolouring is apart.
    """
    is_recoloured = rows["intervention"] == "recolour"
    removals = rows if is_recoloured.all() else rows[~is_recoloured]
    rank = removals["verdict"].map({NEEDED: 2, INCONCLUSIVE: 1}).fillna(0)
    worst = removals.loc[removals.loc[rank == rank.max(), "score_change"].idxmin()].to_dict()
    doubt = ""
    if is_recoloured.all() and worst["verdict"] != NOT_LEARNED:
        doubt = "It was only recoloured, which does not show whether it is needed."
    elif worst["verdict"] == NOT_NEEDED and worst["intervention"] != "hold" and (removals["input_change"] == 0).all():
        doubt = "The replays never showed a change to it."
    if doubt:
        worst |= {"verdict": INCONCLUSIVE, "note": f"{worst['note']} {doubt}".strip()}
    if is_recoloured.any():
        worst["sensitive_to_look"] = bool(rows["verdict"].eq(SENSITIVE).any())
    return worst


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
        members = chosen_objects(results.config, results.study, environment)
        even = 1 / max(len(members), len(default_objects(results.config, results.study, environment)))
        shares = results.trajectories["share"].sel(agent=agent)
        for (step, name), of_object in of_agent.groupby(["step", "object"], sort=False):
            row, summed = _object(of_object), shares.sel(step=step, object=members[name]).sum("object", min_count=1)
            for method, share in summed.to_series().items():
                flag = disagreement(row["verdict"], share, even)
                rows.append(row | {"method": method, "share": share, "even_share": even, "flag": flag})
    found = pd.DataFrame(rows)
    return found[[*first, *found.columns.drop(first)]]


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
