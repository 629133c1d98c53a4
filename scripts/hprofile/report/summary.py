"""A study's findings in a few plain sentences, which open its report."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import xarray as xr

from hprofile.analyses.overview.leading import leading_methods
from hprofile.analyses.reliance.tables import IDLE, OVERLOOKED
from hprofile.analyses.reliance.verdicts import INCONCLUSIVE, NEEDED, NOT_LEARNED, NOT_NEEDED
from hprofile.report import verdicts
from hprofile.sentences import listed
from hprofile.stats import learning
from hprofile.stats.contrasts import ALPHA
from hprofile.stats.results import Results
from hprofile.stats.trajectories import final

MOST_GROUPS = 6


def sentences(results: Results) -> Iterator[str]:
    """Say where the groups differ, what each depends on and since when, and where saliency would mislead."""
    groups = results.each_group()
    tables = {group: verdicts.of_objects(results, group, data) for group, data in groups.items()}
    yield from _differences(results, tables)
    for group, data in groups.items() if len(groups) <= MOST_GROUPS else ():
        said = [*_dependence(results, group, tables[group], data), *_disagreements(results, group, tables[group])]
        yield " ".join(said)
    if results.trajectories["cut_off"].mean() > 0.1:
        max_steps = results.config.evaluation.max_steps
        yield f"Episodes were truncated after {max_steps:,} steps, so the returns are of their start."


def _baselines(row: pd.Series, method: str) -> str:
    untrained = row[f"untrained {method}"]
    return f"{'' if pd.isna(untrained) else f'{untrained:.0%} untrained, '}{row['area']:.0%} by size alone"


def _losses(losses: pd.Series) -> str:
    (first, loss), *others = losses.items()
    if not others:
        return f"{loss:.0%} of its skill without it"
    return listed([f"{loss:.0%} of its skill without {first}", *(f"{x:.0%} without {name}" for name, x in others)])


def _dependence(results: Results, group: str, rows: pd.DataFrame, data: xr.Dataset) -> Iterator[str]:
    """Describe what the ablations show of one group, or else what its saliency suggests."""
    has_not_learned = learning.has_untrained_return(data).all() and not learning.learned(data).any()
    if rows["verdict"].eq(NOT_LEARNED).any() or (has_not_learned and rows["verdict"].isna().all()):
        yield f"{group} has not clearly learned, so its profile describes a network and not a strategy."
    elif len(needed := rows[rows["verdict"] == NEEDED]):
        yield f"{group} depends on {listed(needed.index)}: it loses {_losses(needed['loss'])}."
    elif rows["verdict"].notna().any():
        yield f"No single object is clearly needed by {group}."
    if len(idle := rows.index[rows["verdict"] == NOT_NEEDED]):
        yield f"It does not need {listed(idle, 'or')}."
    if len(unclear := rows.index[rows["verdict"] == INCONCLUSIVE]):
        yield f"The episodes leave open whether it needs {listed(unclear)}. A larger max_episodes may settle that."
    if len(look_matters := rows.index[rows["look_matters"] & rows["verdict"].ne(NEEDED)]):
        yield f"It plays worse with {listed(look_matters, 'or')} recoloured, which may then look like another object."
    yield from _strongest(results, group, rows, data)
    yield from _memory_use(results, data)


def _memory_use(results: Results, data: xr.Dataset) -> Iterator[str]:
    """Say how far back a recurrent agent looks."""
    method = leading_methods(results)[0]
    if "h_by_lag" not in data or data["h_by_lag"].sel({"method": method}).isnull().all():
        return
    last = final(data).sel({"method": method}).mean("agent")
    by_lag, left = abs(last["h_by_lag"]).sum("object").values, abs(last["starting_state"].item())
    if (total := by_lag.sum() + left) > 0:
        yield (
            f"By {method}, the present step counts for {by_lag[0] / total:.0%}, the {len(by_lag) - 1} before it for"
            f" {by_lag[1:].sum() / total:.0%}, and its memory of anything earlier for {left / total:.0%}."
        )


def _strongest(results: Results, group: str, rows: pd.DataFrame, data: xr.Dataset) -> Iterator[str]:
    method = leading_methods(results)[0]
    if not verdicts.effect_method(results):
        if (shares := rows[f"share {method}"]).notna().any():
            top = shares.idxmax()
            baselines = _baselines(rows.loc[top], method)
            yield f"By {method}, {group} attends most to {top}: {shares[top]:.0%} ({baselines})."
        return
    if rows["since"].isna().all():
        yield f"No object moves the policy of {group}."
        return
    top, steps = rows["effect"].idxmax(), data["step"].values[data["profiled"].values.any(axis=0)]
    since, effect = rows.loc[top, ["since", "effect"]]
    date = f"step {since:,}" if since > steps[0] else "its first checkpoint"
    when = f", and has had at least half of that effect since {date}"
    has_a_date = len(steps) > 1 and not rows["verdict"].eq(NOT_LEARNED).any()
    yield f"Swapping {top} moves the policy of {group} most (h = {effect:.2f}){when * has_a_date}."


def _disagreements(results: Results, group: str, rows: pd.DataFrame) -> Iterator[str]:
    """Describe each flag that over half of the group's agents have."""
    tested = verdicts.reliance_rows(results, group)
    for (method, flag), flagged in tested.groupby(["method", "flag"], sort=False):
        counts = flagged["object"].value_counts()
        names = [name for name in counts.index[counts > tested["agent"].nunique() / 2] if name in rows.index]
        shares = [
            f"{name} (a share of {row[f'share {method}']:.0%}; {_baselines(row, method)})"
            for name, row in rows.loc[names].iterrows()
        ]
        if names and flag == IDLE:
            yield f"{method} misleads here: it dwells on {listed(shares)}, which the agent does not need."
        elif names and flag == OVERLOOKED:
            yield f"{method} misleads here: it gives little to {listed(shares)}, which the agent needs."


def _differences(results: Results, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    """Describe the largest difference between groups that have the same objects, and then the leading test."""
    method, alike = leading_methods(results)[0], dict[tuple[str, ...], list[str]]()
    column = "effect" if results.methods[method].has_scale else f"share {method}"
    for group, rows in tables.items():
        alike.setdefault(tuple(rows.index), []).append(group)
    for groups in alike.values():
        values = pd.DataFrame({group: tables[group][column] for group in groups}).dropna(axis=1, how="all").dropna()
        if values.shape[1] < 2 or values.empty:
            continue
        gaps = (values.max(axis=1) - values.min(axis=1)).nlargest(2)
        if names := gaps.index[gaps > gaps.max() / 2].tolist():
            sizes = [_sizes(name, values.loc[name], tables, None if column == "effect" else method) for name in names]
            extremes = values.loc[names[0]].idxmax(), values.loc[names[0]].idxmin()
            yield " ".join([f"The groups differ most in {listed(names)}.", *sizes, *_tests(results, method, *extremes)])


def _sizes(name: str, values: pd.Series, tables: dict[str, pd.DataFrame], method: str | None) -> str:
    """Describe an object's largest and smallest value among the groups: its shares by a method, or else its effects."""
    (most, high), *_, (least, low) = values.sort_values(ascending=False).items()
    if method is None:
        return f"Swapping {name} moves the policy by {high:.2f} in {most}, and by {low:.2f} in {least}."
    baselines = _baselines(
        pd.DataFrame([tables[str(group)].loc[name] for group in (most, least)]).mean(numeric_only=True), method
    )
    return f"By {method}, {name} gets {high:.0%} of the attention in {most}, and {low:.0%} in {least} ({baselines})."


def _tests(results: Results, method: str, *groups: str) -> Iterator[str]:
    final, control = _test_and_control(results, "anosim", method, groups)
    if final is None:
        yield "No test says whether that is more than chance."
        return
    outcome = "Their profiles differ by more than chance" if final.p_holm <= ALPHA else "That could be chance"
    numbers = f"ANOSIM R = {final.effect_size:.2f}, p = {final.p_holm:.2g}, {final.group_sizes} agents"
    if final.smallest_p_holm > ALPHA:
        numbers += ", which are too few to tell"
    if control is not None:
        numbers += f"; before training R = {control.effect_size:z.2f}, p = {control.p:.2g}"
    yield f"{outcome} ({numbers})."
    along, _ = _test_and_control(results, "trajectory", method, groups)
    if along is not None and pd.notna(along.differing_steps):
        yield f"They first differ at step {int(float(str(along.differing_steps).split()[0])):,}."


def _test_and_control(results: Results, kind: str, method: str, groups: Iterable[str]) -> list[Any]:
    """Find a test of the final profiles that takes in these groups, and its control. Either is None if not made."""
    found: dict[str, Any] = {}
    rows = results.table(kind).itertuples() if results.files.get(f"{kind}.csv") else ()
    for contrast, row in zip(results.study.contrasts_of(kind), rows, strict=False):
        covered = all({*group.split("/")} <= {contrast.within, *contrast.groups} for group in groups)
        if covered and contrast.method == method and pd.notna(row.p):
            found.setdefault(contrast.at, row)
    return [found.get("final"), found.get("untrained")]
