"""The report's sentences about reliance."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hprofile.analyses.reliance.verdicts import INCONCLUSIVE, NEEDED, NOT_LEARNED, NOT_NEEDED
from hprofile.stats.results import Results, last_rows

DONE_TO_IT = {"hide": "hidden", "recolour": "recoloured", "freeze": "frozen", "hold": "held at the mean"}
MOST_NAMED = 6  # objects in one list of a sentence


def _listed(rows: pd.DataFrame, agents: int, detail: Any) -> str:
    """Name the objects of these rows, with `detail` if there is one agent, and otherwise with how many agents."""
    named = [
        f"{name} ({detail(own.iloc[0]) if agents == 1 else f'{len(own)} of {agents} agents'})"
        for name, own in rows.groupby("object", sort=False)
    ]
    return ", ".join(named[:MOST_NAMED]) + (f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else "")


def _loss(row: pd.Series) -> str:
    interval = f"{row['loss_low']:z.0%} to {row['loss_high']:z.0%}"
    return f"{DONE_TO_IT[row['intervention']]}: {row['loss']:z.0%}, {interval}"


def _of_group(group: str, rows: pd.DataFrame, interventions: pd.DataFrame) -> Iterator[str]:
    learned = rows[rows["verdict"] != NOT_LEARNED]
    agents, everyone = learned["agent"].nunique(), rows["agent"].nunique()
    if agents < everyone:
        who = "the agent does" if everyone == 1 else f"{everyone - agents} of {everyone} agents do"
        yield f"{group}: {who} not clearly beat random and untrained play, so reliance is not judged there."
    if not agents:
        return
    objects = learned.drop_duplicates(["agent", "object"])
    clauses = [
        f"{verdict.capitalize()}: {_listed(chosen, agents, _loss)}."
        for verdict in (NEEDED, NOT_NEEDED, INCONCLUSIVE)
        if len(chosen := objects[objects["verdict"] == verdict])
    ]
    if "sensitive_to_look" in objects and len(upset := objects[objects["sensitive_to_look"].eq(True)]):
        upset = upset[["agent", "step", "object"]].merge(interventions[interventions["intervention"] == "recolour"])
        clauses.append(f"Sensitive to the look of: {_listed(upset, agents, _loss)}.")
    games = " to ".join(map(str, dict.fromkeys(objects["episodes"].agg(["min", "max"])))) + " paired games"
    yield f"{group}: reliance at the last checkpoint, as the part of the skill lost in {games}. {' '.join(clauses)}"
    for (method, flag), chosen in learned.groupby(["method", "flag"], sort=False):
        shares = _listed(chosen, agents, lambda row: f"{row['share']:.0%}, where {row['even_share']:.0%} is even")
        yield f"{group}, by {method}: {str(flag).replace(', ', ' but ').replace('attended', 'attended to')}: {shares}."
    if learned["flag"].isna().all():
        yield f"{group}: no object is flagged for a clear mismatch between attention and reliance."


def findings(results: Results) -> Iterator[str]:
    """Say what each group needs, and where its saliency disagrees."""
    every_step = results.table("reliance")
    table = last_rows(every_step)
    for group, rows in table.groupby("group", sort=False):
        yield from _of_group(str(group), rows, results.table("reliance_interventions"))
    ranked = results.table("reliance_methods").dropna(subset="rank")
    for environment, rows in ranked.groupby("environment", sort=False):
        order = ", ".join(f"{row.method} (r = {row.pearson:z.2f})" for row in rows.itertuples())
        sentence = f"{environment}: how well shares predict the loss over {rows['objects'].max()} objects: {order}."
        if len(rows) > 1 and rows["agents"].max() == 1:
            sentence += " One agent orders the methods, but does not show that they differ."
        if every_step.loc[every_step["environment"] == environment, "verdict"].eq(INCONCLUSIVE).any():
            sentence += " Some of the losses are inconclusive, so the order is rough."
        for method in rows.loc[rows["head_start"], "method"]:
            sentence += f" {method} has a head start: it is itself the change in outputs when an object is hidden."
        yield sentence
    if table["verdict"].eq(NOT_NEEDED).any():
        sentence = "Objects are taken away one at a time, so one that is not needed may only be redundant."
        cut_off = table["note"].astype(str).str.contains("cut off").any()
        yield sentence + " Some games were cut off, and the verdicts say nothing of later play." * bool(cut_off)
