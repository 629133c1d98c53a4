"""The details about reliance that the report adds to its summary."""

from collections.abc import Iterator

import pandas as pd

from hprofile.analyses.reliance.consensus import verdict_rows
from hprofile.sentences import counted, listed
from hprofile.stats.contrasts import ALPHA
from hprofile.stats.results import Results, last_rows

MOST_NOTES = 6  # of one group


def _of_group(group: str, rows: pd.DataFrame) -> Iterator[str]:
    """Say how much was played, and pass on the rows' notes."""
    fewest, most = rows["episodes"].agg(["min", "max"])
    episodes = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    agents = rows.drop_duplicates("agent")
    names = {"unaltered": "unaltered", "blind": "blind", "untrained": "untrained", "random": "at random"}
    returns = [f"{agents[key].mean():,.4g} {name}" for key, name in names.items() if agents[key].notna().any()]
    yield (
        f"{group}: the verdicts on {counted(len(agents), 'agent')} rest on {episodes} paired episodes for an object."
        f" The mean return is {listed(returns)}."
    )
    for text, noted in list(rows.groupby("note", sort=False))[:MOST_NOTES]:
        yield f"{group}, on {listed(noted['object'].unique())}: {text}"


def _flags(results: Results) -> Iterator[str]:
    table = last_rows(results.table("reliance"))
    agents = table.groupby("group")["agent"].nunique()
    for (group, method, flag), rows in table.groupby(["group", "method", "flag"], sort=False):
        shares = [
            f"{name} ({own['share'].mean():.0%} in {len(own)} of {counted(agents[group], 'agent')})"
            for name, own in rows.groupby("object", sort=False)
        ]
        yield f"{group}, by {method}: {flag.replace('attended', 'attended to').replace(',', ' but')}: {listed(shares)}."


def _rankings(results: Results) -> Iterator[str]:
    for environment, rows in results.table("reliance_methods").dropna(subset="rank").groupby("environment", sort=False):
        order = ", ".join(f"{row.method} (r = {row.pearson:z.2f})" for row in rows.itertuples())
        sentence = f"{environment}: how well shares predict the loss over {rows['objects'].max()} objects: {order}."
        if len(rows) > 1 and rows["agents"].max() == 1:
            sentence += " One agent orders the methods, but does not show that they differ."
        if rows["note"].astype(str).str.contains("inconclusive").any():
            sentence += " Some of the losses are inconclusive, so the order is rough."
        for method in rows.loc[rows["head_start"], "method"]:
            sentence += f" {method} has a head start: it is itself the effect of an ablation on the outputs."
        yield sentence


def _comparisons(results: Results) -> Iterator[str]:
    if not results.files.get("reliance_comparisons.csv"):
        return
    for (within, groups), rows in results.table("reliance_comparisons").groupby(["within", "groups"], sort=False):
        differing = rows.loc[rows["p_holm"] <= ALPHA, "object"]
        outcome = f"the losses differ for {listed(differing)}" if len(differing) else "no difference in loss was found"
        yield " ".join([f"{listed(groups.split(' vs '))} in {within}: {outcome}.", *rows["note"].dropna().unique()])


def findings(results: Results) -> Iterator[str]:
    """Yield what the verdicts rest on, each flag, the methods' ranking and the comparisons of the groups."""
    for group, rows in last_rows(verdict_rows(results)).groupby("group", sort=False):
        yield from _of_group(str(group), rows)
    yield from _flags(results)
    yield from _rankings(results)
    yield from _comparisons(results)
