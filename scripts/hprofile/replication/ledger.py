"""The ledger: each of the papers' claims, what this run measured, and a verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.replication import quantities
from hprofile.replication.matching import Source
from hprofile.replication.papers import Claim
from hprofile.stats import learning
from hprofile.stats.results import Results
from hprofile.stats.trajectories import final

REPRODUCED, NOT_REPRODUCED, NOT_TESTED = "reproduced", "not reproduced", "not tested at this scale"
HOLDS, FAILS = "holds in a designed game", "fails in a designed game"
COLUMNS = "name source claim published low high measured_low measured_high agents steps verdict note"


def has_learned(data: xr.Dataset, thresholds: Mapping[str, Sequence[Any]]) -> np.ndarray:
    """Tell which agents beat both their untrained score and their environment's threshold."""
    last, passed = final(data), []
    for index, environment in enumerate(data["environment"].values):
        (measure, threshold), agent = thresholds[environment], last.isel(agent=index)
        if "at_goal" in agent and agent["at_goal"].notnull():  # which `learned` asks for, in the threshold's place
            passed.append(True)
            continue
        # Where points can be lost, a game that is cut off early scores about 0, and so may pass without any skill.
        passed.append(bool(agent[measure] > threshold) and (threshold > 0 or bool(agent["cut_off"] < 0.5)))
    return learning.learned(data).values & passed


def _measured(claim: Claim, source: Source) -> tuple[pd.DataFrame | None, xr.Dataset, str]:
    """Give the values, unless a group has too few agents that learned, then those agents and a note on the rest."""
    results = Results(*source[:4], hypothesis=claim.hypothesis)
    everyone = results.trajectories.isel(agent=results.trajectories["algorithm"].isin(source.algorithms))
    if checked := results.files.get("sensitivity"):  # of a few agents only
        everyone = everyone.sel(agent=[str(file.agent) for file in checked])
    data = everyone.isel(agent=has_learned(everyone, source.learned))
    fewest = min((data["group"].values == group).sum() for group in everyone["group"].values)
    learned = (
        f"{data.sizes['agent']} of {everyone.sizes['agent']} agents reach the level of play that the claim is about"
    )
    if fewest < claim.agents:
        return None, data, f"{learned}, and it takes {claim.agents} in each group."
    arguments = dict(claim.measure)
    values = getattr(quantities, arguments.pop("type"))(results, data, **arguments)
    return values, data, f"{learned}, and the others are left out." * (data.sizes["agent"] < everyone.sizes["agent"])


def _judged(claim: Claim, sources: Sequence[Source]) -> dict[str, Any]:
    tables, agents, notes = zip(*(_measured(claim, source) for source in sources), strict=True)
    if any(table is None for table in tables):
        return {"note": " ".join(dict.fromkeys(notes))}
    values = tables[0]["value"]
    if claim.minus:  # each against each, where all else is the same
        same = [key for key in quantities.CELL if f"{key}s" not in claim.minus]
        both = tables[0].merge(tables[1], on=same)
        values = both["value_x"] - both["value_y"]
    if values.empty or values.isna().any():
        return {"note": "A value is undefined in these results, or the checkpoints are too few for it."}
    low, high = claim.between
    inside = values.round(9).between(-np.inf if low is None else low, np.inf if high is None else high).all()
    departures = f"Unlike the paper, with {sources[0].departures}." * bool(sources[0].departures)
    return {
        "measured_low": values.min(),
        "measured_high": values.max(),
        "agents": len({name for data in agents for name in data["agent"].values}),
        "steps": min(final(data)["step"].min().item() for data in agents),
        "verdict": (HOLDS if inside else FAILS) if sources[0].designed else (REPRODUCED if inside else NOT_REPRODUCED),
        "note": " ".join(filter(None, dict.fromkeys([*notes, departures]))),
    }


def _without_training(claim: Claim, sources: Sequence[Source]) -> str:
    """Word a note if a claim about a share holds untrained too, since any network favours large, bright objects."""
    if claim.measure["type"] != "share" or "since" in claim.measure:
        return ""
    before = _judged(claim.model_copy(update={"measure": claim.measure | {"at": "untrained"}}), sources)
    if before.get("verdict") not in (REPRODUCED, HOLDS):
        return ""
    return f"The untrained networks pass too, with {_range(before['measured_low'], before['measured_high'])}."


def table(evidence: Mapping[str, tuple[Mapping[str, Any], Sequence[Source] | str]]) -> pd.DataFrame:
    """Judge each claim. It is reproduced if every one of its values lies between `low` and `high`."""
    rows = []
    for name, (settings, sources) in evidence.items():
        claim = Claim(**settings)
        row = {"name": name, "low": claim.between[0], "high": claim.between[1], "verdict": NOT_TESTED}
        if isinstance(sources, str):
            found = {"note": sources}
        elif (found := _judged(claim, sources)).get("verdict") in (REPRODUCED, HOLDS):
            found["note"] = f"{_without_training(claim, sources)} {found['note']}".strip()
        rows.append(row | claim.model_dump(include={"source", "claim", "published"}) | found)
    return pd.DataFrame(rows, columns=COLUMNS.split()).astype({"agents": "Int64", "steps": "Int64"})


def _range(low: float, high: float) -> str:
    ends = [f"{end:.3g}".replace("-", "−") for end in (low, high)]
    if np.isnan(low) or np.isnan(high):
        return f"≥ {ends[0]}" if not np.isnan(low) else f"≤ {ends[1]}" if not np.isnan(high) else ""
    return " to ".join(dict.fromkeys(ends))


def in_words(ledger: pd.DataFrame) -> list[dict[str, str]]:
    """Word the ledger's rows for people, with the tested claims first."""
    return [
        {
            "Claim": f"{row['claim']} ({row['source']})",
            "Published": row["published"],
            "Accepted": _range(row["low"], row["high"]),
            "Measured": _range(row["measured_low"], row["measured_high"]),
            "Agents × steps": "" if pd.isna(row["agents"]) else f"{row['agents']:,.0f} × {row['steps']:,.0f}",
            "Verdict": row["verdict"],
            "Note": "" if pd.isna(row["note"]) else row["note"],
        }
        for row in sorted(ledger.to_dict("records"), key=lambda row: row["verdict"] == NOT_TESTED)
    ]
