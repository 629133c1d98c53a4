"""The sentences that say what some agents need, from their rows of reliance.csv."""

import math
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from hprofile.analyses.reliance.consensus import DIFFERS, consensus, estimate, interval, onset, percent
from hprofile.analyses.reliance.flags import MOVES_POLICY
from hprofile.analyses.reliance.objects import BACKGROUND
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.verdicts import (
    EXPECTED,
    FOLLOWED,
    HARMFUL,
    INCONCLUSIVE,
    NEEDED,
    NEEDED_JOINTLY,
    NOT_LEARNED,
    NOT_NEEDED,
    UNTESTED,
)
from hprofile.sentences import counted, listed, mean_return
from hprofile.stats.results import Results, last_rows

MOST_NAMES = 10  # in a list of bare names
MOST_LOSSES = 4  # in a list with numbers
FALSE = "a false but realistic value"


def _names(names: Iterable[str], last_word: str = "and") -> str:
    return listed(names, last_word, MOST_NAMES)


def _at_most(bound: float) -> str:
    """Format an upper bound on a loss. It is rounded up, so that it stays a bound."""
    if not math.isfinite(bound):
        return "an amount that has no bound yet"
    return f"at most {percent(math.ceil(round(100 * max(bound, 0), 6)) / 100)}"


def _costs(objects: pd.DataFrame, kind: str, unit: str = "") -> str:
    """List the objects' losses with their intervals. The first has the unit, and the smallest are only counted."""
    if len(objects) == 1:
        return estimate(objects.iloc[0], kind, unit)
    shown = objects.iloc[:MOST_LOSSES]
    costs = [
        estimate(row, kind, f"{unit * (index == 0)} for {name}") for index, (name, row) in enumerate(shown.iterrows())
    ]
    if len(rest := objects.iloc[MOST_LOSSES:]) > 1:
        costs.append(f"from {percent(rest[kind].min())} to {percent(rest[kind].max())} for the other {len(rest)}")
    elif len(rest):
        costs.append(estimate(rest.iloc[0], kind, f" for {rest.index[0]}"))
    return listed(costs)


def _one(objects: pd.DataFrame) -> str:
    """Refer to objects that were altered one at a time."""
    return str(objects.index[0]) if len(objects) == 1 else "one of them"


def _partly_open(objects: pd.DataFrame) -> Iterator[str]:
    partly = objects[objects["agreeing"] < objects["agents"]]
    if len(partly):
        counts = [f"{row.Index} in {row.agreeing} of the {row.agents} agents" for row in partly.itertuples()]
        yield f"The verdict is settled for {listed(counts)}, and stays open in the others."


def _needed(name: str, objects: pd.DataFrame) -> Iterator[str]:
    on_average = " on average" * int(objects["agents"].max() > 1)
    yield (
        f"{name} depends on {_names(objects.index)}: when {_one(objects)} is given {FALSE}, it loses{on_average}"
        f" {_costs(objects, 'loss', ' of its skill')}."
    )
    yield f"When {_one(objects)} is taken away, it loses {_costs(objects, 'blank_loss')}."
    yield from _partly_open(objects)


def _followed(objects: pd.DataFrame) -> Iterator[str]:
    without = "it" if len(objects) == 1 else "any one of them"
    yield (
        f"It acts on {_names(objects.index)}, but can do without {without}: {FALSE} costs"
        f" {_costs(objects, 'loss', ' of its skill')}, while taking {_one(objects)} away costs"
        f" {_at_most(objects['blank_loss_high'].max())}."
    )


def _expected(objects: pd.DataFrame) -> Iterator[str]:
    for is_tied, own in objects.groupby("tied"):
        expectation = "to agree: false values that agree cost" if is_tied else f"to be there: {FALSE} costs"
        yield (
            f"It only expects {_names(own.index)} {expectation}"
            f" {_at_most(own['loss_high'].max())} of its skill, but taking {_one(own)} away costs"
            f" {_costs(own.sort_values('blank_loss', ascending=False), 'blank_loss')}."
        )


def _harmful(objects: pd.DataFrame) -> Iterator[str]:
    gains = []
    for name, row in objects.iterrows():
        kind = "blank_loss" if row["blank_loss_high"] <= row["loss_high"] else "loss"
        done = "taken away" if kind == "blank_loss" else f"given {FALSE}"
        bounds = interval(-row[f"{kind}_high"], -row[f"{kind}_low"])
        gains.append(f"{percent(-row[kind])} of its skill ({bounds}) when {name} is {done}")
    yield f"It is harmed by {_names(objects.index)}: it gains {listed(gains)}."


def _needed_jointly(objects: pd.DataFrame) -> Iterator[str]:
    yield (
        f"It needs {_names(objects.index)} jointly{' with others' * (len(objects) == 1)}: none matters alone, but it"
        f" loses {estimate(objects.iloc[0], 'joint_loss', ' of its skill')} when all objects that are harmless alone"
        " are false or taken away at once."
    )


def _not_needed(objects: pd.DataFrame, is_all: bool) -> Iterator[str]:
    """`is_all` says whether these are all that each agent does not need, which is the set that the bound is of."""
    bound = objects["most_joint_loss"].max()
    if math.isnan(bound):
        bound = objects[["most_loss", "most_blank_loss"]].max().max()
    them = {1: objects.index[0], 2: "both"}.get(len(objects), "all of them")
    together = " at once" * (len(objects) > 1) if is_all else ", along with all else that an agent does not need"
    yield (
        f"It does not need {_names(objects.index, 'or')}: with {them} false or taken away{together}, it loses"
        f" {_at_most(bound)} of its skill."
    )


def _untested(objects: pd.DataFrame, last: pd.DataFrame) -> Iterator[str]:
    yield (
        f"Whether it reads {_names(objects.index, 'or')} is untested, since {'it' if len(objects) == 1 else 'each'}"
        " did not vary in what the agent saw."
    )
    if len(alone := objects[objects["tested_with"] == 0]):
        taken = _one(alone) if len(alone) == len(objects) else _names(alone.index, "or")
        yield f"Taking {taken} away costs {_costs(alone, 'blank_loss', ' of its skill')}."
    yield from _leads(last[last["object"].isin(objects.index) & (last["verdict"] == UNTESTED)])


def _leads(rows: pd.DataFrame) -> Iterator[str]:
    """Say whether the policy responds when objects that never vary are made to."""
    varied = rows[rows["input_change"] > 0]
    responds = (varied["action_change"] / varied["input_change"] >= MOVES_POLICY).groupby(varied["object"], sort=False)
    how = "moved in the picture or varied within its space"
    if len(names := responds.all().loc[lambda every: every].index):
        yield f"Its actions do change when {_names(names, 'or')} is {how}, so it may read that."
    if len(names := responds.any().loc[lambda some: ~some].index):
        yield f"Its actions hardly change when {_names(names, 'or')} is {how}, so it may not read that."
    for name, own in list(responds)[:MOST_NAMES]:
        if 0 < own.sum() < len(own):
            yield f"When {name} is {how}, {own.sum()} of {len(own)} agents change their actions, and may read it."


def _inconclusive(rows: pd.DataFrame, agents: int, smallest_loss: float) -> Iterator[str]:
    """Describe the rows whose verdict is open, of so many agents in all."""
    objects = consensus(rows)
    in_some = objects.loc[objects["agents"] < agents, "agents"]
    objects = objects.rename({name: f"{name} (in {count} of the {agents} agents)" for name, count in in_some.items()})
    is_harmless_alone = objects[["most_loss", "most_blank_loss"]].max(axis=1) < smallest_loss
    only_jointly = objects[is_harmless_alone & objects["most_joint_loss"].notna()]
    others = objects.drop(only_jointly.index)
    alone, in_groups = others[others["tested_with"] == 0], others[others["tested_with"] > 0]
    if len(in_groups):
        yield f"There is no verdict on {_names(in_groups.index, 'or')}, which the budget left in groups."
    if 0 < len(alone) <= 2:
        for name, row in alone.iterrows():
            yield (
                f"The verdict on {name} stays open: {FALSE} costs {estimate(row, 'loss', ' of its skill')}, and taking"
                f" it away {estimate(row, 'blank_loss')}."
            )
    elif len(alone):
        yield (
            f"The verdicts on {_names(alone.index)} stay open: {FALSE} of one of them costs"
            f" {_at_most(alone['loss_high'].max())} of its skill, and taking one away"
            f" {_at_most(alone['blank_loss_high'].max())}."
        )
    if len(only_jointly):
        yield (
            f"It can do without {_names(only_jointly.index, 'or')} alone, but whether all objects that are harmless"
            " alone can go at once stays open: that costs"
            f" {_at_most(only_jointly['most_joint_loss'].max())} of its skill."
        )


def _agents(rows: pd.DataFrame, everyone: pd.DataFrame) -> str:
    """Name some of the agents by their seeds, and by their groups if they are of several."""
    agents = rows.drop_duplicates("agent")
    if everyone["group"].nunique() > 1:
        names = listed(f"seed {row.seed} of {row.group}" for row in agents.itertuples())
    else:
        names = f"seed{'s' * (len(agents) > 1)} {listed(map(str, agents['seed']))}"
    return f"{'one agent' if len(agents) == 1 else counted(len(agents), 'agent')} ({names})"


def _needs_of_some(last: pd.DataFrame, objects: pd.DataFrame) -> list[str]:
    """Say which agents need what, of the objects that not all of them need."""
    needs = last[last["object"].isin(objects.index) & (last["verdict"] == NEEDED)]
    sets = needs["agent"].map(needs.groupby("agent")["object"].agg(lambda names: repr(sorted(names))))
    clusters = sorted((rows for _, rows in needs.groupby(sets, sort=False)), key=lambda rows: -rows["agent"].nunique())
    if len(clusters) > MOST_LOSSES:  # hardly two agents are alike, so go by object
        clusters = [needs[needs["object"] == name] for name in objects.index if name in set(needs["object"])]
    clauses = []
    for rows in clusters[:MOST_LOSSES]:
        own = consensus(rows)
        verb = "needs" if rows["agent"].nunique() == 1 else "need"
        costs = _costs(own, "loss", " of the skill")
        clauses.append(f"{_agents(rows, last)} {verb} {_names(own.index)}, where {FALSE} costs {costs}")
    if rest := [rows["object"].iloc[0] for rows in clusters[MOST_LOSSES:]]:
        clauses.append(f"some need {_names(rest, 'or')}")
    return clauses


def _habit(agents: pd.DataFrame) -> Iterator[str]:
    """Say whether the agents' inputs account for little of what they gain."""
    floor = agents[["random", "untrained"]].max(axis=1)
    kept = (agents["blind"] - floor) / (agents["unaltered"] - floor)
    has_habit = agents["habit"].astype(bool)
    for chosen in (has_habit, ~has_habit & (kept > 0.5)):
        if not chosen.any():
            continue
        who = "It" if chosen.all() else f"In {chosen.sum()} of its {len(agents)} agents it"
        means = agents.loc[chosen, ["blind", "unaltered"]].mean()
        returns = (
            f"its mean return is {mean_return(means['blind'])} with every input false, against"
            f" {mean_return(means['unaltered'])} unaltered and {mean_return(floor[chosen].mean())} for random or"
            " untrained play"
        )
        if chosen is has_habit:
            yield f"{who} plays by habit: {returns}. Its skill here is its gain over such play."
        else:
            yield f"{who} keeps most of its gain when blind: {returns}. Only the rest counts as its skill."


def _sufficient(last: pd.DataFrame) -> Iterator[str]:
    sought = last.dropna(subset=["kept", "kept_skill"])
    if sought.empty:
        return
    sets = [tuple(rows.loc[rows["kept"] == 1, "object"]) for _, rows in sought.groupby("agent")]
    total = sought["object"].nunique()
    if all(len(kept) == total for kept in sets):
        return
    agents = sought.drop_duplicates("agent")
    low = interval(agents["kept_skill_low"].mean(), math.inf)
    keeps = f"keeps {percent(agents['kept_skill'].mean())} of its skill ({low}) in new episodes"
    who = "it" if len(agents) == last["agent"].nunique() else f"the {counted(len(agents), 'agent')} searched"
    sizes = sorted(map(len, sets))
    if len(set(sets)) > 1:
        count = f"{sizes[0]} to {sizes[-1]}" if sizes[0] < sizes[-1] else sizes[0]
        yield f"With only its own set of {count} of the {total} objects left, the average agent {keeps}."
    elif sets[0]:
        yield f"With only {listed(sets[0], most=2 * MOST_NAMES)} left and all else taken away, {who} {keeps}."
        if sought["verdict"].isin([FOLLOWED, NEEDED_JOINTLY]).any():
            yield "Other sets may do as well."
    else:
        yield f"With every object taken away, {who} {keeps}."


def _dates(results: Results, rows: pd.DataFrame, needed: Iterable[str]) -> Iterator[str]:
    by_date: dict[str, list[str]] = {}
    for name in needed:
        if date := onset(results, rows[rows["object"] == name]):
            by_date.setdefault(date, []).append(name)
    if by_date:
        yield f"It came to need {listed(f'{_names(names)} {date}' for date, names in by_date.items())}."


def _not_learned(name: str, agents: pd.DataFrame) -> str:
    floor = agents[["random", "untrained"]].max(axis=1).mean()
    return (
        f"{name} has not clearly learned: its mean return is {mean_return(agents['unaltered'].mean())}, against"
        f" {mean_return(floor)} for random or untrained play, in {counted(agents['episodes'].max(), 'episode')}. So"
        " nothing can be said of what it needs."
    )


def _side_effects(last: pd.DataFrame, objects: pd.DataFrame) -> Iterator[str]:
    """Name what changes the agents' play although they do not need it."""
    by_object = last.groupby("object")
    least_change = by_object["action_change"].min()[objects.index]
    sensitive = by_object["sensitive_to_look"].mean()[objects.index]
    if len(moving := objects.index[(objects["verdict"] == NOT_NEEDED) & (least_change >= MOVES_POLICY)]):
        yield f"A false value of {_names(moving, 'or')} does change its actions, but at little or no cost in return."
    if len(upset := objects.index[(objects["verdict"] != NEEDED) & (sensitive > 0.5)]):
        yield f"It plays worse with {_names(upset, 'or')} recoloured, which may then look like another object."


_SETTLED: dict[str, Callable[[pd.DataFrame], Iterator[str]]] = {
    FOLLOWED: _followed,
    EXPECTED: _expected,
    HARMFUL: _harmful,
    NEEDED_JOINTLY: _needed_jointly,
}


def sentences(results: Results, name: str, rows: pd.DataFrame) -> Iterator[str]:
    """Describe the agents of these rows, which have every tested step. `name` is a subject in the singular."""
    everyone = last_rows(rows)
    last = everyone[everyone["verdict"] != NOT_LEARNED]
    if last.empty:
        yield _not_learned(name, everyone.drop_duplicates("agent"))
        return
    agents = last.drop_duplicates("agent")
    objects = consensus(last)

    def judged(verdict: str) -> pd.DataFrame:
        return objects[objects["verdict"] == verdict]

    needed = judged(NEEDED)
    of_some = _needs_of_some(last, objects.drop(needed.index))
    needed_by_some = objects.index.isin(last.loc[last["verdict"] == NEEDED, "object"]) & (objects["verdict"] != NEEDED)
    differ = objects.loc[needed_by_some, "verdict"].eq(DIFFERS).any()
    if len(needed):
        yield from _needed(name, needed)
        yield from _dates(results, rows[rows["agent"].isin(last["agent"])], needed.index)
    elif of_some:
        yield f"{name} has no need that {'all of its agents share' if differ else 'is settled in most of its agents'}."
    elif objects["verdict"].isin([INCONCLUSIVE, UNTESTED]).any():
        yield f"{name} is not shown to need any single object."
    else:
        yield f"{name} needs no single object."
    if of_some:
        opening = f"Its agents differ in what{' else' * bool(len(needed))} they need:" if differ else "Of its agents,"
        yield f"{opening} {'; '.join(of_some)}."

    for verdict, describe in _SETTLED.items():
        if len(chosen := judged(verdict)):
            yield from describe(chosen)
            yield from _partly_open(chosen)
    if len(idle := judged(NOT_NEEDED)):
        yield from _not_needed(idle, is_all=last["verdict"].eq(NOT_NEEDED).sum() == len(idle) * len(agents))
    if len(chosen := judged(UNTESTED)):
        yield from _untested(chosen, last)
    if len(chosen := objects[(objects["verdict"] == DIFFERS) & ~needed_by_some]):
        tallies = [f"{key} ({tally})" for key, tally in chosen["tally"].items()]
        yield f"The agents' verdicts differ on {listed(tallies)}."
    if len(chosen := last[last["object"].isin(judged(INCONCLUSIVE).index) & (last["verdict"] == INCONCLUSIVE)]):
        yield from _inconclusive(chosen, len(agents), results.study.options(Reliance).smallest_loss)

    yield from _habit(agents)
    yield from _sufficient(last)
    yield from _side_effects(last, objects)
    if (count := everyone["agent"].nunique()) > len(agents):
        yield f"This leaves out {count - len(agents)} of the {count} agents, which did not clearly learn."
    if (cut_off := agents["cut_off"].mean()) > 0.1:
        yield f"{cut_off:.0%} of its episodes were truncated, so these verdicts say nothing of later play."


def definitions(results: Results, rows: pd.DataFrame) -> str:
    """Explain the words and the numbers of `sentences`."""
    settings = results.study.options(Reliance)
    has_images = any(results.config.environments[name].has_images for name in rows["environment"].unique())
    taken_away = "held at its mean, or at zero if it never varies"
    if has_images:
        taken_away = f"hidden in a picture, or in a vector {taken_away}"
    baselines = "best of random play, untrained play" if rows["untrained"].notna().any() else "better of random play"
    sentences = [
        f"Skill is the mean return that an agent gains over the {baselines} and blind play, in which every input is"
        f" false. A loss matters from {100 * settings.smallest_loss:g}%, and one of over 100% takes it below that"
        " baseline.",
        f"A false value comes from another episode, and an object that is taken away is {taken_away}.",
        f"Brackets and bounds are {100 * settings.confidence:g}% confidence intervals",
    ]
    if rows["agent"].nunique() > 1:
        sentences[-1] += ", of the mean where they are about several agents"
    text = f"{' '.join(sentences)}."
    if rows["object"].eq(BACKGROUND).any() and BACKGROUND not in results.objects():
        text += " The background is all that belongs to no labeled object."
    return text
