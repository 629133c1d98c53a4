"""The ledger: each of the papers' claims, what a run measured, and a verdict.

A run in the paper's own setting gives the `verdict`. Any other gives the verdict `scaled_down`, with what `differs`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.papers.replication import estimates, papers, setting, verdicts
from hprofile.papers.replication.estimates import Evidence
from hprofile.papers.replication.matching import Match
from hprofile.papers.replication.papers import Claim
from hprofile.papers.replication.verdicts import FAILS, HOLDS, UNDECIDED, span
from hprofile.sentences import three_digits
from hprofile.stats import learning
from hprofile.stats.results import Results, note
from hprofile.stats.trajectories import final

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
NOT_TESTED = "not tested at this scale"
IN_OWN_SETTING = {HOLDS: REPRODUCED, FAILS: NOT_REPRODUCED, UNDECIDED: UNDECIDED}
DESIGNED = " in a designed game"
COLUMNS = (
    "name source claim published low high measured_low measured_high effect effect_low effect_high agents steps verdict"
    " scaled_down games differs figure note"
)


def has_learned(data: xr.Dataset, thresholds: Mapping[str, Sequence[Any]]) -> np.ndarray:
    """Return which agents beat their environment's threshold, and their untrained return if they have one."""
    last, passed = final(data), []
    for index, environment in enumerate(data["environment"].values):
        (measure, threshold), agent = thresholds[environment], last.isel(agent=index)
        if "at_goal" in agent and agent["at_goal"].notnull():  # which `learned` asks for, in the threshold's place
            passed.append(True)
            continue
        # Where points can be lost, an episode that is truncated early returns about 0, and may pass without any skill.
        passed.append(bool(agent[measure] > threshold) and (threshold > 0 or bool(agent["cut_off"] < 0.5)))
    return (learning.learned(data) | ~learning.has_untrained_return(data)).values & passed


def _evidence(claim: Claim, match: Match) -> tuple[Evidence | None, str]:
    """Return the agents that have learned, unless a group has too few of them, and a note on the rest."""
    results = Results(*match[:4], hypothesis=claim.hypothesis, agents=match.agents)
    everyone = results.trajectories
    if checked := results.files.get("sensitivity"):  # of a few agents only
        everyone = everyone.sel(agent=[str(file.agent) for file in checked])
    data = everyone.isel(agent=has_learned(everyone, match.learned))
    fewest = min((data["group"].values == group).sum() for group in everyone["group"].values)
    kept, total = data.sizes["agent"], everyone.sizes["agent"]
    learned = f"{kept} of {total} agents reach the performance that the claim is about"
    if fewest < claim.agents:
        return None, f"{learned}, and it takes {claim.agents} in each group."
    return Evidence(results, data), f"{learned}, and the others are left out." if kept < total else ""


def _verdicts(outcome: str, matches: Sequence[Match]) -> dict[str, str]:
    if not any(match.is_scaled_down for match in matches):
        return {"verdict": IN_OWN_SETTING[outcome]}
    first = matches[0]
    departures = ", ".join(dict.fromkeys(text for match in matches for text in match.departures.split(", ") if text))
    return {
        "scaled_down": outcome + DESIGNED * (first.designed and outcome != UNDECIDED),
        "differs": first.scale + f", with {departures}" * bool(departures),
    }


def _judged(claim: Claim, matches: Sequence[Match]) -> dict[str, Any]:
    found, notes = zip(*(_evidence(claim, match) for match in matches), strict=True)
    if any(part is None for part in found):
        return {"note": note(dict.fromkeys(filter(None, notes), True))}
    parts: list[Evidence] = list(found)
    values = estimates.values(claim, claim.measure, parts)["value"]
    if values.empty or values.isna().any():
        return {"note": "A value is undefined in these results, or the checkpoints are too few for it."}
    verdict = verdicts.judge(claim, values, parts)
    trained = [
        part.data.isel(agent=part.data["algorithm"].isin(list(part.results.config.algorithms))) for part in parts
    ]
    return _verdicts(verdict.outcome, matches) | {
        "measured_low": values.min(),
        "measured_high": values.max(),
        "effect": verdict.effect,
        "effect_low": verdict.low,
        "effect_high": verdict.high,
        "agents": len({name for part in parts for name in part.data["agent"].values}),
        "steps": min((final(data)["step"].min().item() for data in trained if data.sizes["agent"]), default=None),
        "games": setting.in_words(game for match in matches for game in match.games),
        "figure": claim.figure,
        "note": note({text: bool(text) for text in (verdict.note, *notes)}),
    }


def table(evidence: Mapping[str, tuple[Mapping[str, Any], Sequence[Match] | str]]) -> pd.DataFrame:
    """Judge each claim that has a match, and say of each other one why it is not tested."""
    rows = []
    for name, (settings, matches) in evidence.items():
        claim = Claim(**settings)
        row = {"name": name, "low": claim.between[0], "high": claim.between[1], "verdict": NOT_TESTED}
        found = {"note": matches} if isinstance(matches, str) else _judged(claim, matches)
        rows.append(row | claim.model_dump(include={"source", "claim", "published"}) | found)
    types = {"low": float, "high": float, "agents": "Int64", "steps": "Int64"}
    return pd.DataFrame(rows, columns=COLUMNS.split()).astype(types)


def counts(ledger: pd.DataFrame) -> str:
    """Describe how many claims have each verdict."""

    def tally(column: str, order: Sequence[str]) -> str:
        found = ledger[column].value_counts()
        return ", ".join(f"{verdict} ({found[verdict]})" for verdict in order if verdict in found) or "none is tested"

    own = tally("verdict", [REPRODUCED, NOT_REPRODUCED, UNDECIDED])
    scaled_down = tally("scaled_down", [HOLDS, HOLDS + DESIGNED, FAILS, FAILS + DESIGNED, UNDECIDED])
    return (
        f"Of {len(ledger)} claims, {ledger['measured_low'].count()} were measured."
        f" In the papers' own setting: {own}. Scaled down: {scaled_down}."
    )


def effect_in_words(row: Mapping[Any, Any]) -> str:
    """Format an effect with its interval. Where the claim is about a p, the effect is named."""
    if pd.isna(row["effect"]):
        return ""
    measure = papers.claims()[row["name"]].effect
    symbol = {"anosim": "R = ", "ttest": "d = "}[measure["type"]] if measure else ""
    low, high = row["effect_low"], row["effect_high"]
    ends = span(low, high) if pd.isna(low) or pd.isna(high) else f"{three_digits(low)} to {three_digits(high)}"
    interval = f" ({ends})" if ends else ""
    return symbol + three_digits(row["effect"]) + interval


def in_words(ledger: pd.DataFrame) -> list[dict[str, str]]:
    """Format the ledger's rows for people, with the tested claims first."""
    texts = ledger.assign(**ledger[["scaled_down", "differs", "figure", "note"]].astype(object).fillna(""))
    return [
        {
            "Claim": f"{row['claim']} ({row['source']})",
            "Published": row["published"],
            "Accepted": span(row["low"], row["high"]),
            "Measured": span(row["measured_low"], row["measured_high"]),
            "Effect (95% interval)": effect_in_words(row),
            "In the paper's setting": row["verdict"],
            "Scaled down": row["scaled_down"],
            "What differs": row["differs"],
            "Figure": row["figure"],
            "Note": row["note"],
        }
        for row in sorted(texts.to_dict("records"), key=lambda row: pd.isna(row["measured_low"]))
    ]
