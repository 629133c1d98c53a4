"""The sentences that compare groups: by what pays them, by their losses and by their profiles."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
from scipy import stats

from hprofile.analyses.overview.leading import leading_methods
from hprofile.analyses.reliance.consensus import DIFFERS, FEWEST_TO_DATE, consensus, percent
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.tables import comparable
from hprofile.analyses.reliance.verdicts import INCONCLUSIVE, NOT_LEARNED
from hprofile.config.environments import Payoff
from hprofile.report.verdicts import chance_levels
from hprofile.sentences import listed
from hprofile.stats.contrasts import ALPHA, readout_caveat
from hprofile.stats.results import Results, last_rows

MOST_COMPARISONS = 4  # that get a sentence each
MOST_OBJECTS = 3  # in one sentence


def _follows_payoff(rows: pd.DataFrame, payoff: Payoff, settings: Reliance) -> bool:
    """Return whether a false value of what pays most costs a group much, and clearly more than one of the others."""
    learned = rows[rows["verdict"] != NOT_LEARNED]
    if len(learned) <= len(rows) / 2 or not {payoff.best, *payoff.others} <= set(learned["object"]):
        return False
    wide = learned.pivot(index="agent", columns="object", values=["loss", "loss_low", "loss_high"])
    others = list(payoff.others)
    if wide["loss", payoff.best].mean() <= settings.smallest_loss:
        return False
    if (wide["loss_low", payoff.best] > wide["loss_high"][others].max(axis=1)).all():
        return True
    gaps = wide["loss", payoff.best] - wide["loss"][others].max(axis=1)  # the agent is the unit
    return len(gaps) > 1 and gaps.mean() > stats.t.ppf((1 + settings.confidence) / 2, len(gaps) - 1) * gaps.sem()


def by_payoff(results: Results, rows: pd.DataFrame) -> Iterator[str]:
    """Say that groups follow what their rules pay for, if the rules differ and every group's losses show it."""
    groups = {}
    for name, own in last_rows(rows).groupby("group", sort=False):
        if payoff := results.config.environments[own["environment"].iloc[0]].payoff:
            groups[name] = own, payoff
    payoffs = [payoff for _, payoff in groups.values()]
    if len({payoff.best for payoff in payoffs}) < 2 or len({payoff.kind for payoff in payoffs}) > 1:
        return
    if not all(_follows_payoff(own, payoff, results.study.options(Reliance)) for own, payoff in groups.values()):
        return
    choices = []
    costs = []
    for name, (own, payoff) in groups.items():
        objects = consensus(own)
        choices.append(f"{name} follows {payoff.best}")
        others = [f"{percent(objects.loc[key, 'loss'])} for {key}" for key in payoff.others]
        best = f"{percent(objects.loc[payoff.best, 'loss'])} of its skill for {payoff.best}"
        costs.append(f"{name} loses {listed([best, *others])}")
    kind = payoffs[0].kind
    who = "Each group" if len(groups) == len(results.each_group()) else f"Each group with a choice of {kind}s"
    yield (
        f"{who} follows the {kind} that pays it most: {listed(choices)}. When one {kind} is shown in a false but"
        f" realistic place, {', while '.join(costs[:MOST_COMPARISONS])}."
    )


def _verdicts_differ(rows: pd.DataFrame) -> bool:
    verdicts = pd.concat([consensus(own)["verdict"] for _, own in rows.groupby("group")])
    return verdicts[~verdicts.isin([INCONCLUSIVE, NOT_LEARNED, DIFFERS])].groupby(level=0).nunique().gt(1).any()


def _loss_difference(tests: pd.DataFrame, rows: pd.DataFrame, groups: str) -> str:
    """Describe the tests of one set of groups."""
    differing = tests[tests["p_holm"] <= ALPHA].assign(gap=tests["highest_loss"] - tests["lowest_loss"])
    if len(differing := differing.dropna(subset="object").sort_values("gap", ascending=False)):
        gaps = [
            f"a false value of {row.object} costs {row.highest_group} {percent(row.highest_loss)} and"
            f" {row.lowest_group} {percent(row.lowest_loss)} (p = {row.p_holm:.2g})"
            for row in differing.head(MOST_OBJECTS).itertuples()
        ]
        return (
            f"The losses of {groups} differ by more than chance for {listed(differing['object'])}: {'; '.join(gaps)}."
            f" The test permutes {tests['n'].max()} agents, and p is corrected for the number of objects."
        )
    if (tests["smallest_p_holm"] <= ALPHA).any():
        return (
            f"No difference between the losses of {groups} was found (p = {tests['p_holm'].min():.2g} or more,"
            f" {tests['n'].max()} agents), which does not show that there is none."
        )
    if _verdicts_differ(rows):
        return (
            f"The verdicts of {groups} differ, but there are too few agents to test whether that is more than chance."
        )
    return f"No difference between the losses of {groups} was found, and there are too few agents to show one."


def by_loss(results: Results, rows: pd.DataFrame) -> Iterator[str]:
    """Say whether the groups differ in what they lose."""
    if not results.files.get("reliance_comparisons.csv"):
        return
    table = results.table("reliance_comparisons")
    said = []
    for within, alike in comparable(results, last_rows(rows)):
        names = alike["group"].unique()
        tests = table[(table["within"] == within) & table["highest_group"].isin(names)]
        if alike.loc[alike["verdict"] != NOT_LEARNED, "group"].nunique() > 1:
            groups = "the groups" if len(names) == len(results.each_group()) else listed(names)
            said.append((tests["p_holm"].fillna(1).min(), _loss_difference(tests, alike, groups)))
    yield from (sentence for _, sentence in sorted(said)[:MOST_COMPARISONS])
    if rest := len(said[MOST_COMPARISONS:]):
        yield f"reliance_comparisons.csv has {rest} more."


def by_profile(results: Results, profiles: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """Describe the leading test of the groups that have the same objects, and their largest gap if it finds one."""
    method = leading_methods(results)[0]
    has_scale = results.methods[method].has_scale
    alike: dict[tuple[str, ...], list[str]] = {}
    for group, rows in profiles.items():
        alike.setdefault(tuple(rows.index), []).append(group)
    for groups in alike.values():
        values = pd.DataFrame(
            {group: profiles[group]["effect" if has_scale else f"share {method}"] for group in groups}
        )
        values = values.dropna(axis=1, how="all").dropna()
        if values.shape[1] < 2 or values.empty:
            continue
        name = (values.max(axis=1) - values.min(axis=1)).idxmax()
        (most, high), *_, (least, low) = values.loc[name].sort_values(ascending=False).items()
        final, control = _test_and_control(results, "anosim", method, (most, least))
        if final is None:
            continue
        numbers = f"ANOSIM R = {final.effect_size:z.2f}, p = {final.p_holm:.2g}, {final.n} agents"
        subject = f"the profiles of {listed(final.groups.split(' vs '))}"
        if final.p_holm > ALPHA:
            numbers += ", which are too few to show one" * (final.smallest_p_holm > ALPHA)
            yield f"By {method}, no difference was found between {subject} ({numbers})."
            continue
        if control is None:
            numbers += "; the control before training could not be tested"
        else:
            numbers += f"; before training R = {control.effect_size:z.2f}, p = {control.p:.2g}"
        yield f"By {method}, {subject} differ by more than chance ({numbers})."
        if has_scale:
            gap = f"swapping it moves the policy by {high:.2f} in {most}, and by {low:.2f} in {least}"
        else:
            both = pd.DataFrame([profiles[group].loc[name] for group in (most, least)]).mean(numeric_only=True)
            chance = chance_levels(both[f"untrained {method}"], both["area"])
            gap = f"it gets {high:.0%} of the attention in {most}, and {low:.0%} in {least} ({chance})"
        yield f"The largest gap is in {name}: {gap}."
        compared = results.trajectories.isel(agent=results.trajectories["group"].isin(groups))
        yield from readout_caveat(results.methods[method], compared)
        along, _ = _test_and_control(results, "trajectory", method, (most, least))
        can_date = results.trajectories["profiled"].sum("step").min() >= FEWEST_TO_DATE
        if can_date and along is not None and along.p_holm <= ALPHA and pd.notna(along.differing_steps):
            yield f"A difference shows by step {int(float(str(along.differing_steps).split()[0])):,}."


def _test_and_control(results: Results, kind: str, method: str, groups: Iterable[str]) -> list[Any]:
    """Find a test of the final profiles that takes in these groups, and its control. Either is None if not made."""
    found: dict[str, Any] = {}
    rows = results.table(kind).itertuples() if results.files.get(f"{kind}.csv") else ()
    for contrast, row in zip(results.study.contrasts_of(kind), rows, strict=False):
        covered = all({*group.split("/")} <= {contrast.within, *contrast.groups} for group in groups)
        if covered and contrast.method == method and pd.notna(row.p):
            found.setdefault(contrast.at, row)
    return [found.get("final"), found.get("untrained")]
