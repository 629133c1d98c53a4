"""What holds for several agents together: their common verdicts, their mean losses, and the dates of their needs."""

import math

import pandas as pd

from hprofile.analyses.reliance.verdicts import FOLLOWED, INCONCLUSIVE, NEEDED, NOT_LEARNED, NOT_NEEDED
from hprofile.stats.results import Results, last_rows

DIFFERS = "agents differ"
FEWEST_TO_DATE = 3  # checkpoints. Two show that something has changed, and not when
LOSSES = [f"{kind}{end}" for kind in ("loss", "blank_loss", "joint_loss") for end in ("", "_low", "_high")]


def verdict_rows(results: Results) -> pd.DataFrame:
    """Return a row of reliance.csv for each agent, step and object. There are none if reliance was not tested."""
    if not results.files.get("reliance.csv"):
        return pd.DataFrame(columns=["agent", "group", "step", "object", "verdict"])
    return results.table("reliance").drop_duplicates(["agent", "step", "object"])


def common_verdict(verdicts: pd.Series) -> str:
    """Return one object's verdict for several agents, of which those that have not learned have no say.

    It is that of over half of them, if the others are only inconclusive. `not needed` invites dropping the object, so
    it takes all of them.
    """
    learned = verdicts[verdicts != NOT_LEARNED]
    settled = learned[learned != INCONCLUSIVE]
    if learned.empty:
        return NOT_LEARNED
    if settled.nunique() > 1:
        return DIFFERS
    if len(settled) <= len(learned) / 2 or (settled.iloc[0] == NOT_NEEDED and len(settled) < len(learned)):
        return INCONCLUSIVE
    return settled.iloc[0]


def tally(verdicts: pd.Series) -> str:
    """Format one object's verdicts, with how many agents have each if there are several."""
    counts = verdicts.value_counts()
    if len(verdicts) == 1:
        return verdicts.iloc[0]
    if len(counts) == 1:
        return f"{verdicts.iloc[0]} ({len(verdicts)} of {len(verdicts)})"
    return ", ".join(f"{verdict} in {count}" for verdict, count in counts.items())


def consensus(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each object of some agents' last checkpoints, with the largest loss first.

    The losses and the ends of their intervals are means over the agents that have learned. That gives an interval for
    those agents' mean loss however their errors are correlated, as they are by the seeds that they share. The `most_`
    columns are the highest upper ends.
    """
    last = last_rows(rows)
    objects = last.groupby("object", sort=False)
    found = objects[LOSSES].mean()
    for kind in ("loss", "blank_loss", "joint_loss"):
        found[f"most_{kind}"] = objects[f"{kind}_high"].max()
    found["verdict"] = objects["verdict"].agg(common_verdict)
    found["tally"] = objects["verdict"].agg(tally)
    found.loc[found["verdict"] == DIFFERS, found.columns.str.startswith("joint")] = math.nan  # of different sets
    found["agreeing"] = last["verdict"].eq(last["object"].map(found["verdict"])).groupby(last["object"]).sum()
    found["agents"] = last["verdict"].ne(NOT_LEARNED).groupby(last["object"]).sum()
    found["tested_with"] = objects["tested_with"].max()
    found["tied"] = objects["tied"].any()
    return found.sort_values(["loss", "blank_loss"], ascending=False, kind="stable")


def percent(part: float) -> str:
    """Format a part of the skill, with a true minus sign."""
    return f"{part:z,.0%}".replace("-", "−")


def interval(low: float, high: float) -> str:
    """Format an interval, either end of which may be missing."""
    if math.isfinite(low) and math.isfinite(high):
        return f"{percent(low)} to {percent(high)}"
    if math.isfinite(low) or math.isfinite(high):
        return f"at least {percent(low)}" if math.isfinite(low) else f"at most {percent(high)}"
    return "no bound"


def estimate(row: pd.Series, kind: str = "loss", unit: str = "") -> str:
    """Format a loss with its interval. `unit` stands between them."""
    if math.isnan(row[kind]):  # the episodes that it was played in show no skill
        return f"an unknown part{unit}"
    return f"{percent(row[kind])}{unit} ({interval(row[f'{kind}_low'], row[f'{kind}_high'])})"


def _bracket(history: pd.Series) -> tuple[float, float]:
    """Return the steps between which one agent's last verdict began, from its verdicts by step. Either may be NaN.

    Only a checkpoint with another settled verdict shows that it had not begun.
    """
    holds = history.isin([NEEDED, history.iloc[-1]])
    since = history.index[holds[::-1].cummin()[::-1]][0]
    before = history[(history.index < since) & ~holds & ~history.isin([INCONCLUSIVE, NOT_LEARNED])]
    return before.index.max() if len(before) else math.nan, since


def onset(results: Results, rows: pd.DataFrame) -> str:
    """Date a need from one object's rows, as "between step a and b" or "by step b", or else return "".

    The date holds for every agent that ends up needing or following the object.
    """
    checkpoints = results.trajectories["profiled"].sum("step").to_series()
    brackets = []
    for agent, own in rows.groupby("agent"):
        history = own.set_index("step")["verdict"].sort_index()
        if history.iloc[-1] in (NEEDED, FOLLOWED):
            if checkpoints[agent] < FEWEST_TO_DATE:
                return ""
            brackets.append(_bracket(history))
    if not brackets:
        return ""
    before, since = pd.DataFrame(brackets).to_numpy(float).T
    if not math.isnan(before.min()):
        return f"between step {before.min():,.0f} and {since.max():,.0f}"
    return f"by step {since.max():,.0f}" if since.max() < rows["step"].max() else ""
