"""The sentences on how some agents fare in the shifted environment, from their rows of shift.csv."""

import math
from collections.abc import Iterator

import pandas as pd

from hprofile.analyses.reliance.consensus import estimate
from hprofile.analyses.shift import FOLLOWS, IGNORES, ITSELF, NOT_SEEN, REACTS, RELATION
from hprofile.sentences import counted, listed, mean_return, three_digits
from hprofile.stats.results import Results

MOST_GROUPS = 8
MOST_OBJECTS = 4  # that get a sentence each


def paragraphs(results: Results) -> Iterator[str]:
    """Yield what has changed, and then how each group fares."""
    if not results.files.get("shift.csv"):
        return
    table = results.table("shift")
    environments = table.groupby("environment", sort=False)
    for name, rows in environments:
        yield " ".join(_changes(rows, f"the shifted environment{f' (against {name})' * (len(environments) > 1)}"))
    groups = list(table.groupby("group", sort=False))
    for name, rows in groups[:MOST_GROUPS]:
        yield " ".join([*_drop(str(name), rows.drop_duplicates("agent")), *_responses(rows)])
    if len(groups) > MOST_GROUPS:
        yield "The report's table `shift` has the other groups."


def _changes(rows: pd.DataFrame, place: str) -> Iterator[str]:
    def having(change: str) -> list[str]:
        return list(rows.loc[rows["change"] == change, "object"].unique())

    clauses = []
    if names := having(ITSELF):
        clauses.append(f"{listed(names)} {'has' if len(names) == 1 else 'have'} changed")
    if names := having(RELATION):
        look = "looks as before, but no longer goes" if len(names) == 1 else "look as before, but no longer go"
        clauses.append(f"{listed(names)} {look} with the other objects in the same way")
    yield f"In {place}, {', and '.join(clauses) or 'no object was found to have changed'}."
    if not clauses:
        yield "The rewards may still differ, or states that random play does not reach."
    if names := having(NOT_SEEN):
        yield f"Random play did not show {listed(names, 'or')}, which could therefore not be compared."


def _amount(row: pd.Series, kind: str) -> str:
    value, low, high = (three_digits(row[kind + end]) for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def _drop(name: str, agents: pd.DataFrame) -> Iterator[str]:
    mean = agents.select_dtypes("number").mean()
    here, there, random = (mean_return(mean[key]) for key in ("return", "shifted_return", "shifted_random"))
    whose = f"the mean return of {name}" + f" over its {len(agents)} agents" * (len(agents) > 1)
    if mean["drop_high"] < 0:
        gain = pd.Series({"rise": -mean["drop"], "rise_low": -mean["drop_high"], "rise_high": -mean["drop_low"]})
        yield f"Under the shift, {whose} rises from {here} to {there}, by {_amount(gain, 'rise')}."
    elif mean["drop_low"] > 0:
        yield f"Under the shift, {whose} falls from {here} to {there}, by {_amount(mean, 'drop')}."
    else:
        yield f"Under the shift, {whose} goes from {here} to {there}. No drop is shown: it is {_amount(mean, 'drop')}."
    if agents["learned"].all() and math.isfinite(mean["loss"]) and mean["drop_high"] >= 0:
        yield f"That is {estimate(mean, 'loss', ' of the skill that it has where it trained')}."
    yield f"Random play gets {random} there."
    if agents["drop_low"].max() > agents["drop_high"].min():
        least, most = (three_digits(value) for value in agents["drop"].agg(["min", "max"]))
        yield f"Its agents differ: their drops run from {least} to {most}."


def _responses(rows: pd.DataFrame) -> Iterator[str]:
    agents = rows["agent"].nunique()
    changed = rows[rows["changed"]].sort_values("shifted_h", ascending=False, kind="stable")
    names = list(changed["object"].unique())
    for name in names[:MOST_OBJECTS]:
        for response, own in changed[changed["object"] == name].groupby("response"):
            who = "It" if len(own) == agents else f"In {len(own)} of {counted(agents, 'agent')} it"
            yield _response(who, name, str(response), own.select_dtypes("number").mean())
    for response, own in changed[changed["object"].isin(names[MOST_OBJECTS:])].groupby("response"):
        who = "It" if agents == 1 else "At least one agent"
        yield f"{who} also {response}{' to' * (response == REACTS)} {listed(own['object'].unique())}."


def _response(who: str, name: str, response: str, mean: pd.Series) -> str:
    effect = f"h = {mean['shifted_h']:.2f}"
    moves = f"{name} from the shifted environment moves the policy"
    return {
        FOLLOWS: f"{who} follows {name}: {moves} ({effect}), and its return there is {_amount(mean, 'gain')} higher"
        f" than with {name} shown as in training.",
        REACTS: f"{who} reacts to {name}, but is not shown to gain by it: {moves} ({effect}), and its return there is"
        f" {_amount(mean, 'gain')} above that with {name} shown as in training.",
        IGNORES: f"{who} keeps to its old habit and ignores {name}: {name} from the shifted environment hardly moves"
        f" the policy ({effect}).",
    }[response]
