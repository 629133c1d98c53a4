"""A study's findings in a few plain paragraphs, which open its report."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

import pandas as pd
import xarray as xr

from hprofile.analyses.overview.leading import leading_methods
from hprofile.analyses.reliance.consensus import consensus, verdict_rows
from hprofile.analyses.reliance.flags import IDLE
from hprofile.analyses.reliance.verdicts import NEEDED, NOT_LEARNED
from hprofile.report import differences, needs, shift, verdicts
from hprofile.sentences import listed
from hprofile.stats import learning
from hprofile.stats.results import Results, last_rows
from hprofile.stats.trajectories import final

MOST_APART = 3  # groups. Of more, those with equal verdicts share a paragraph
NEAR_TOP = 0.85  # of the largest effect or share. An object above this is named with it
MOST_PARAGRAPHS = 8  # about groups


def sentences(results: Results) -> Iterator[str]:
    """Yield what each group needs, how it fares under a shift, where groups differ, and what the words mean."""
    groups = results.each_group()
    rows = verdict_rows(results)
    profiles = {group: verdicts.profile_rows(results, data) for group, data in groups.items()}
    yield from _far_from_training(results)
    yield from differences.by_payoff(results, rows)

    merged = _merged(groups, rows, profiles, leading_methods(results)[0])
    for names in merged[:MOST_PARAGRAPHS]:
        yield " ".join(_paragraph(results, {name: groups[name] for name in names}, rows[rows["group"].isin(names)]))
    if rest := [name for names in merged[MOST_PARAGRAPHS:] for name in names]:
        yield f"The report's tables have the other groups: {listed(rest)}."

    yield from shift.paragraphs(results)
    if compared := [*differences.by_loss(results, rows), *differences.by_profile(results, profiles)]:
        yield " ".join(compared)
    if rows.empty and results.trajectories["cut_off"].mean() > 0.1:
        max_steps = results.config.evaluation.max_steps
        yield f"Episodes were truncated after {max_steps:,} steps, so the returns are of their start."
    yield " ".join(_definitions(results, rows))


def _far_from_training(results: Results) -> Iterator[str]:
    """Warn, before any finding, of agents whose return is far from what their training recorded."""
    last = final(results.trajectories)
    if "far_from_training" not in last or last["far_from_training"].isnull().all():
        return
    clauses = []
    for group, data in last.isel(agent=last["far_from_training"].notnull()).groupby("group"):
        count, everyone = data.sizes["agent"], int((last["group"] == group).sum())
        subject = group if everyone == 1 else f"{count} of the {everyone} agents of {group}"
        here, there = (data[name].mean().item() for name in ("score", "far_from_training"))
        clauses.append(f"the return of {subject} is {here:.4g} here, but was {there:.4g} in training")
    cause = "the environment, its wrappers and any normalisation are those of training"
    if last["cut_off"].where(last["far_from_training"].notnull()).max() > 0:
        cause += f", and that truncating episodes after {results.config.evaluation.max_steps:,} steps explains it"
    yield f"Caution: {'; '.join(clauses)}. Before you rely on what follows, check that {cause}."


def _definitions(results: Results, rows: pd.DataFrame) -> Iterator[str]:
    if rows["verdict"].ne(NOT_LEARNED).any():
        yield needs.definitions(results, rows)
    if verdicts.effect_method(results):
        yield "To swap an object is to take it from another observation, and h is how far that moves the policy."
    if not all(method.has_scale for method in results.methods.values()):
        yield "An object's share of attention is its part of a saliency method's scores for all objects."


def _merged(
    groups: Mapping[str, xr.Dataset], rows: pd.DataFrame, profiles: Mapping[str, pd.DataFrame], method: str
) -> list[list[str]]:
    """Divide the groups among paragraphs: by all of their verdicts, or else by their needs, or by their saliency."""
    if len(groups) <= MOST_APART:
        return [[name] for name in groups]
    judged = {name: consensus(own)["verdict"] for name, own in rows.groupby("group")}

    def divided(key: Callable[[pd.Series], Hashable]) -> list[list[str]]:
        found: dict[Hashable, list[str]] = {}
        for name, data in groups.items():
            shares = profiles[name][f"share {method}"].dropna()
            by_saliency = shares.idxmax() if len(shares) else None, _has_not_learned(data)
            likeness = key(judged[name]) if name in judged else by_saliency
            found.setdefault((tuple(profiles[name].index), likeness), []).append(name)
        return sorted(found.values(), key=len, reverse=True)

    by_verdicts = divided(lambda own: frozenset(own.items()))
    if len(by_verdicts) <= MOST_PARAGRAPHS:
        return by_verdicts
    return divided(lambda own: frozenset(own[own.isin([NEEDED, NOT_LEARNED])].items()))


def _has_not_learned(data: xr.Dataset) -> bool:
    return bool(learning.has_untrained_return(data).all() and not learning.learned(data).any())


def _subject(results: Results, names: Sequence[str]) -> str:
    """Name one group, or several as a subject in the singular."""
    if len(names) == 1:
        return names[0]
    which = "the " if len(names) == len(results.each_group()) else ""
    return f"Each of {which}{len(names)} groups ({listed(names, most=needs.MOST_NAMES)})"


def _paragraph(results: Results, groups: Mapping[str, xr.Dataset], rows: pd.DataFrame) -> Iterator[str]:
    """Describe what the ablations show of some groups that are alike, and then what their saliency suggests."""
    names = list(groups)
    everyone = results.trajectories
    data = everyone.isel(agent=everyone["group"].isin(names)).sel(object=groups[names[0]]["object"].values)
    subject = _subject(results, names)
    if len(rows):
        yield from needs.sentences(results, subject, rows)
        has_learned = last_rows(rows)["verdict"].ne(NOT_LEARNED).any()
    elif not (has_learned := not _has_not_learned(data)):
        yield f"{subject} has not clearly learned, so its profile describes a network and not a strategy."
    if len(names) > 1:
        subject = f"the average agent of {'these groups' if len(rows) else listed(names, most=needs.MOST_NAMES)}"
    yield from _strongest(results, subject, data, has_learned)
    yield from _memory_use(results, data)
    if len(rows):
        yield from _contradictions(results, names)


def _memory_use(results: Results, data: xr.Dataset) -> Iterator[str]:
    """Say how far back a recurrent agent looks."""
    method = leading_methods(results)[0]
    if "h_by_lag" not in data or data["h_by_lag"].sel({"method": method}).isnull().all():
        return
    last = final(data).sel({"method": method}).mean("agent")
    by_lag = abs(last["h_by_lag"]).sum("object").values
    left = abs(last["starting_state"].item())
    if (total := by_lag.sum() + left) > 0:
        yield (
            f"By {method}, the present step counts for {by_lag[0] / total:.0%}, the {len(by_lag) - 1} before it for"
            f" {by_lag[1:].sum() / total:.0%}, and its memory of anything earlier for {left / total:.0%}."
        )


def _close_behind(values: pd.Series) -> str:
    """Return a sentence on the objects whose values are too near the largest for it to stand alone, or else ""."""
    close = values[values >= NEAR_TOP * values.max()].drop(values.idxmax()).index
    return f" It is about the same for {listed(close)}." if len(close) else ""


def _strongest(results: Results, subject: str, data: xr.Dataset, has_learned: bool) -> Iterator[str]:
    """Name the object that the leading method credits most."""
    rows = verdicts.profile_rows(results, data)
    if not (swap := verdicts.effect_method(results)):
        method = leading_methods(results)[0]
        if (shares := rows[f"share {method}"]).notna().any():
            top = shares.idxmax()
            close = _close_behind(shares)
            chance = verdicts.chance_levels(*rows.loc[top, [f"untrained {method}", "area"]])
            yield f"By {method}, {subject} attends most to {top}: {shares[top]:.0%} ({chance}).{close}"
        return
    if rows["effect"].isna().all():
        return
    top = rows["effect"].idxmax()
    effect, since = rows.loc[top, ["effect", "since"]]
    background = final(data)["background"].sel({"method": swap}).mean().item()
    floor = getattr(results.methods[swap], "floor", 0)
    if background > max(effect, floor):
        yield f"Swapping the background moves the policy of {subject} most (h = {background:.2g})."
    elif effect < floor or not effect:
        yield f"Swapping one object at a time hardly moves the policy of {subject}."
    else:
        when = ""
        if has_learned and pd.notna(since):
            is_first = since == data["step"].values[data["profiled"].values.any(axis=0)][0]
            date = "its first checkpoint" if is_first else f"step {since:,.0f}"
            when = f", and has had at least half of that effect since {date}"
            when += " in the median agent" * (data.sizes["agent"] > 1)
        close = _close_behind(rows["effect"])
        yield f"Swapping {top} moves the policy of {subject} most (h = {effect:.2g}){when}.{close}"


def _contradictions(results: Results, groups: Sequence[str]) -> Iterator[str]:
    """Describe each flag that over half of the groups' agents have."""
    table = last_rows(results.table("reliance"))
    table = table[table["group"].isin(groups)]
    for method, own in table.groupby("method", sort=False):
        clauses = []
        for flag, flagged in own.groupby("flag"):
            shares = [
                f"{name} (a share of {rows['share'].mean():.0%};"
                f" {verdicts.chance_levels(*rows[['untrained_share', 'area_share']].mean())})"
                for name, rows in flagged.groupby("object", sort=False)
                if len(rows) > table["agent"].nunique() / 2
            ]
            if shares and flag == IDLE:
                clauses.append(f"dwells on {listed(shares)}, which the agent neither needs nor acts on")
            elif shares:
                clauses.append(f"gives little to {listed(shares)}, which the agent needs")
        if clauses:
            yield f"{method} misleads here: it {', and '.join(clauses)}."
