"""What a study shows and cannot show, in sentences computed from its results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses import catalog
from hprofile.analyses.descriptor import Analysis
from hprofile.sentences import counted, listed, mean_return, metric_name
from hprofile.stats import learning as learning_table
from hprofile.stats.background import object_part
from hprofile.stats.contrasts import ALPHA, UNTESTED
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final
from hprofile.user_code import resolve

_TESTS = {
    "anosim": ("ANOSIM", "R"),
    "ttest": ("t-test", "Cohen's d"),
    "trajectory": ("permutation test", "mean R²"),
}
MOST_TESTS = 8
_WHEN = {"final": "at the end", "matched": "at matched returns", "untrained": "before training"}


def _steps(steps: pd.Series) -> str:
    return f"step {steps.min():,}" if steps.nunique() == 1 else f"steps {steps.min():,} to {steps.max():,}"


def _progress(data: xr.Dataset, measure: str) -> str:
    """Describe a metric's change from each agent's first measured checkpoint to its last."""
    agents = tidy(data, measure).groupby("agent")
    first, last = agents.first(), agents.last()
    end = f"{mean_return(last[measure].mean())} at {_steps(last['step'])}"
    if first["step"].equals(last["step"]):
        return f"the mean {metric_name(measure)} is {end}"
    start = f"at {_steps(first['step'])}" if first["step"].any() else "untrained"
    return f"the mean {metric_name(measure)} went from {mean_return(first[measure].mean())} {start} to {end}"


def _agents_with_baseline(results: Results) -> pd.DataFrame:
    """Return the agents that have both an untrained return and a later one."""
    agents = learning_table.table(results)
    agents = agents[agents["score"].notna() & agents["untrained_score"].notna() & (agents["step"] > 0)]
    return agents.astype({"learned": bool})


def _goal(results: Results, data: xr.Dataset) -> str:
    """Describe what a group has to reach besides a gain in return, if anything."""
    goal = results.config.environments[data["environment"].values[0]].goal
    applies = goal and "at_goal" in data and data["at_goal"].notnull().any()
    return f" and with {goal.measure} above {goal.above:.2g}" if goal and applies else ""


def learning(results: Results) -> Iterator[str]:
    """Say how each group's return changed, and how many of its agents learned."""
    judged = _agents_with_baseline(results)
    for group, data in results.each_group().items():
        if not (clauses := [_progress(data, measure) for measure in results.metrics(data)]):
            continue
        sentence = f"{group}: {'; '.join(clauses)}."
        if len(rows := judged[judged["group"] == group]):
            goal = _goal(results, data)
            above = (rows["score"] > rows["untrained_score"]).sum()
            sentence += (
                f" {above} of {counted(len(rows), 'agent')} ended above the untrained return, and"
                f" {rows['learned'].sum()} did so by more than two standard errors{goal}."
            )
        yield sentence


def _verdict(row: Any, kind: str) -> str:
    note = f" {row.note}" if isinstance(row.note, str) else ""
    if np.isnan(row.p):
        return f"could not be tested.{note.removeprefix(f' {UNTESTED}')}"
    test, effect = _TESTS[kind]
    numbers = f"{test}, {effect} = {row.effect_size:.2f}, p = {row.p:.2g}"
    if row.p_holm != row.p:
        numbers += f", {row.p_holm:.2g} after Holm's correction"
    if kind == "ttest":
        numbers = (
            f"{row.object} has {row.mean_a:.1%} against {row.mean_b:.1%}; {numbers}; Welch's p = {row.welch_p:.2g}"
        )
    outcome = (
        "the groups differ" if row.p_holm <= ALPHA else "no difference is shown, which does not show that there is none"
    )
    return f"{outcome} ({numbers}; {row.group_sizes} agents).{note}"


def _test(results: Results, row: Any, kind: str) -> str:
    what = f", in the share of {row.object}" if isinstance(getattr(row, "object", None), str) else ""
    what = what or ", over groups of objects" * (results.study.comparisons[row.comparison].level == "groups")
    when = "along training" if kind == "trajectory" and row.at != "untrained" else _WHEN[row.at]
    return f"{row.groups} in {row.within} by {row.method}{what}, {when}: {_verdict(row, kind)}"


def _test_tables(results: Results) -> dict[str, pd.DataFrame]:
    return {kind: results.table(kind) for kind in _TESTS if results.files.get(f"{kind}.csv")}


def tests(results: Results) -> Iterator[str]:
    """Describe the primary test and its control, and then the others: of many, only the significant ones."""
    tables = _test_tables(results)
    for kind, table in tables.items():
        for row in table[table["role"] == "primary"].itertuples():
            yield f"Primary test, {_test(results, row, kind)}"
            keys = ["comparison", "within", "method", "groups"]
            same = (table[keys] == [getattr(row, key) for key in keys]).all(axis=1)
            for control in table[same & (table["role"] == "control")].itertuples():
                yield f"Its negative control, before training: {_verdict(control, kind)}"
    rows = [(kind, row) for kind, table in tables.items() for row in table.itertuples() if row.role != "primary"]
    secondary = [(kind, row) for kind, row in rows if row.role == "secondary"]
    shown = secondary if len(secondary) <= MOST_TESTS else [item for item in secondary if item[1].p_holm <= ALPHA]
    for kind, row in shown[:MOST_TESTS]:
        yield _test(results, row, kind)
    if rest := len(secondary) - len(shown[:MOST_TESTS]):
        untested = sum(np.isnan(row.p) for _, row in secondary)
        ending = f", and {untested} could not be tested." if untested else "."
        yield f"The other {rest} tests are below. {len(shown[MOST_TESTS:]) or 'None'} of them show a difference{ending}"
    controls = [(kind, row) for kind, row in rows if row.role == "control"]
    for kind, row in controls:
        if row.p_holm <= ALPHA:
            yield f"A negative control has failed, so take care: {_test(results, row, kind)}"
    if methods := [row.method for _, row in controls if np.isnan(row.p)]:
        yield (
            f"{len(methods)} of {counted(len(controls), 'negative control')} could not be tested, by"
            f" {listed(dict.fromkeys(methods))}. A difference there may be older than the training."
        )


def every_test(results: Results) -> Iterator[str]:
    """Describe each test and control."""
    for kind, table in _test_tables(results).items():
        for row in table.itertuples():
            role = "Negative control" if row.role == "control" else f"{row.role.capitalize()} test"
            yield f"{role}, {_test(results, row, kind)}"


def _analyses(results: Results) -> list[Analysis]:
    """List the study's analyses whose tables are among the report's files."""
    analyses = catalog.analyses(results.study).values()
    return [analysis for analysis in analyses if any(results.files.get(f"{name}.csv") for name in analysis.tables)]


def experiments(results: Results) -> Iterator[str]:
    """Yield what each analysis says of its own results."""
    for analysis in _analyses(results):
        if analysis.findings:
            yield from resolve(analysis.findings)(results)


def _limits_of_evaluation(results: Results) -> Iterator[str]:
    data, judged = results.trajectories, _agents_with_baseline(results)
    count = data.sizes["agent"]
    evaluated = int(data["score"].notnull().any("step").sum())
    if stuck := (~judged["learned"]).sum():
        yield (
            f"{stuck} of {counted(len(judged), 'agent')} {learning_table.shortfall(data)}. Their profiles"
            " describe the networks, not a learned strategy."
        )
    if evaluated < count:
        yield f"There is no return for {count - evaluated} of {counted(count, 'agent')}, so their skill is unknown."
    if unknown := evaluated - len(judged):
        yield (
            f"For {unknown} of {counted(count, 'agent')} there is no untrained return to compare with a trained one, so"
            " nothing says how much of the return or the profile was learned."
        )
    if (seeds := int(data["group"].to_series().value_counts().min())) == 1:
        yield "A group has one agent. Another seed can give another profile."
    elif seeds < 5:
        yield f"With {seeds} seeds in a group, the bands are rough and the tests have little power."
    if (cut_off := data["cut_off"].to_series().mean()) > 0:
        yield f"{'Under 1%' if cut_off < 0.01 else f'{cut_off:.0%}'} of the evaluation episodes were truncated."


def _limits_of_profiles(results: Results) -> Iterator[str]:
    data, samples = results.trajectories, results.config.samples(results.study)
    last = final(data)
    for name, method in results.methods.items():
        part = object_part(last.sel({"method": name})).to_series().mean()
        if method.pooling == "sum" and part < 0.5:
            yield f"{name} leaves {1 - part:.0%} of its saliency on the background. Its shares divide the rest."
    if any(method.pooling == "sum" for method in results.methods.values()):
        yield "A share sums over an object's features, so a large object can get a large share from its size alone."
    used = data["samples_used"].where(data["profiled"])
    if short := int((used < samples).sum()):
        at_start = int(((used < samples) & (data["step"] == 0)).sum())
        yield (
            f"{short} of {int(used.count())} profiles ({at_start} at step 0) rest on fewer than"
            f" {samples} samples, the least on {int(used.min())}: see samples_used."
        )
    for file in results.files.get("datasets", ()):
        settings = results.dataset(file).settings
        if staging := settings.get("staging"):
            yield f"The dataset of {file.dataset} departs from normal episodes. {staging}"
        if added := settings.get("added_for"):
            yield f"Samples of {file.dataset} were picked to show the rare {listed(added)}, which overstates their h."
        if absent := [name for name, part in settings.get("shown", {}).items() if not part]:
            yield f"No sample in the dataset of {file.dataset} shows {listed(absent)}."
        if exhausted := settings.get("exhausted_sources"):
            yield f"For the dataset of {file.dataset}, the rollouts gave too few samples for {', '.join(exhausted)}."


def limits(results: Results) -> Iterator[str]:
    """Yield what the study cannot show."""
    yield from _limits_of_evaluation(results)
    yield from _limits_of_profiles(results)
    for analysis in _analyses(results):
        if analysis.limits:
            yield from resolve(analysis.limits)(results)
    yield "Saliency suggests what an agent uses. Only ablating an object shows that the agent relies on it."
