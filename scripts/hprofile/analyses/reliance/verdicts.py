"""From the games with and without an object to whether the agent needs it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from hprofile.analyses.reliance.settings import Reliance
from hprofile.stats.effects import FEWEST, ratio_interval
from hprofile.stats.results import note

NEEDED, NOT_NEEDED, INCONCLUSIVE, NOT_LEARNED = "needed", "not needed", "inconclusive", "not learned"
SENSITIVE = "sensitive to look"  # of recolouring, which leaves the agent all that the object could tell it


def mean_interval(values: np.ndarray, confidence: float) -> tuple[float, float]:
    """Give Student's interval for the mean of independent values."""
    if len(values) < 2:
        return np.nan, np.nan
    margin = stats.t.ppf((1 + confidence) / 2, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean() - margin, values.mean() + margin


def _intervention(games: xr.Dataset, settings: Reliance) -> dict[str, Any]:
    """Judge one condition at one step."""
    # A verdict may be taken after any round, so each gets its part of the error that is allowed (Bonferroni).
    level = 1 - (1 - settings.confidence) / games.attrs.get("rounds", 1)
    unaltered, altered, changes = (games[name].values for name in ("unaltered", "score", "action_change"))
    floors = [floor for floor in (games["random"].values, games["untrained"].values) if np.isfinite(floor).any()]
    unskilled = max(floors, key=np.nanmean)
    every_gain = (unaltered - unskilled)[np.isfinite(unaltered)]
    learned = games["step"].item() > 0 and mean_interval(every_gain, level)[0] > 0
    unaltered, unskilled, altered = (scores[np.isfinite(altered)] for scores in (unaltered, unskilled, altered))
    lost, gained = unaltered - altered, unaltered - unskilled
    low, high = ratio_interval(lost, gained, level) if learned else (np.nan, np.nan)
    verdict = NEEDED if low > settings.smallest_loss else NOT_NEEDED if high < settings.smallest_loss else INCONCLUSIVE
    if verdict == NEEDED and games["intervention"].item() == "recolour":
        verdict = SENSITIVE
    cut_off = int((games["cut_off"] | games["unaltered_cut_off"]).values[: len(lost)].sum())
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
        "score_change": (-lost.mean(), *mean_interval(-lost, level)),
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


def of_object(rows: pd.DataFrame) -> dict[str, Any]:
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


def of_conditions(games: xr.Dataset, settings: Reliance) -> pd.DataFrame:
    """Judge each of one agent's conditions at each step. The rows' index is the number of the condition."""
    cells = list(np.ndindex(games.sizes["step"], games.sizes["condition"]))
    rows = [_intervention(games.isel(step=step, condition=condition), settings) for step, condition in cells]
    return pd.DataFrame(rows, [condition for _, condition in cells])


def unsettled(games: xr.Dataset, settings: Reliance) -> Iterator[tuple[int, int | None]]:
    """Yield each step and condition in which more games could settle a verdict. None is the unaltered game."""
    for _, rows in of_conditions(games, settings).groupby(["step", "object"]):
        verdict, step = of_object(rows)["verdict"], int(rows["step"].iloc[0])
        if verdict == NOT_LEARNED and step and (rows["unaltered"] > rows["unskilled"]).all():
            yield step, None
        elif verdict == INCONCLUSIVE:
            is_open = (rows["verdict"] == INCONCLUSIVE) & (rows["intervention"] != "recolour")
            yield from ((step, int(condition)) for condition in rows.index[is_open])


def of_group(verdicts: pd.Series) -> tuple[str, str]:
    """Give the verdict of over half of a group's agents, or else `inconclusive`, and its wording with their count."""
    counts = verdicts.value_counts()
    verdict = counts.index[0] if counts.iloc[0] > len(verdicts) / 2 else INCONCLUSIVE
    if len(verdicts) == 1:
        return verdict, verdict
    if verdict == INCONCLUSIVE and NEEDED in counts:
        return verdict, f"needed by only {counts[NEEDED]} of {len(verdicts)}"
    return verdict, f"{verdict} ({counts[verdict]} of {len(verdicts)})" if verdict == counts.index[0] else verdict
