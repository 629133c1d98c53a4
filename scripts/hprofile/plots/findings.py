"""What a study shows and cannot show, in sentences computed from its results."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hprofile.datasets import LabeledDataset
from hprofile.stats.baselines import object_part
from hprofile.stats.contrasts import ALPHA
from hprofile.stats.results import Results
from hprofile.stats.trajectories import final, untrained

_TESTS = {"anosim": "ANOSIM, R", "ttest": "t-test, Cohen's d", "trajectory": "permutation test, mean R²"}
_MOMENTS = {"final": "at the end", "matched": "at matched scores", "untrained": "before training"}


def learning(results: Results) -> Iterator[str]:
    for group, rows in results.table("learning").groupby("group", sort=False):
        above = (rows["score"] > rows["untrained_score"]).sum()
        yield (
            f"{group}: in {rows['step'].max():,} steps the mean score went from {rows['untrained_score'].mean():.1f}"
            f" to {rows['score'].mean():.1f}. Of {len(rows)} agents, {above} ended above their untrained score,"
            f" {rows['learned'].sum()} of them by more than two standard errors."
        )


def _verdict(row: Any, kind: str) -> str:
    if np.isnan(row.p):
        return "could not be tested"
    numbers = f"{_TESTS[kind]} = {row.effect_size:.2f}, p = {row.p:.2g}"
    if row.p_holm != row.p:
        numbers += f", {row.p_holm:.2g} after Holm's correction"
    outcome = (
        "the groups differ" if row.p_holm <= ALPHA else "no difference is shown, which does not show that there is none"
    )
    return f"{outcome} ({numbers}; {row.group_sizes} agents)"


def tests(results: Results) -> Iterator[str]:
    """The primary test and its control, then a count of the others."""
    tables = {kind: results.table(kind) for kind in _TESTS if f"{kind}.csv" in results.files}
    for kind, table in tables.items():
        for row in table[table["role"] == "primary"].itertuples():
            when = "along training" if kind == "trajectory" else _MOMENTS[row.at]
            note = row.note if isinstance(row.note, str) else ""
            yield f"Primary test, {row.groups} in {row.within} by {row.method}, {when}: {_verdict(row, kind)}. {note}"
            keys = ["comparison", "within", "method", "groups"]
            same = (table[keys] == [getattr(row, key) for key in keys]).all(axis=1)
            for control in table[same & (table["role"] == "control")].itertuples():
                yield f"Its negative control, before training: {_verdict(control, kind)}."
    for kind, table in tables.items():
        for role, what in (("secondary", "secondary tests"), ("control", "negative controls at step 0")):
            if len(rows := table[table["role"] == role]):
                found = (rows["p_holm"] <= ALPHA).sum()
                sentence = f"{kind}: {found} of {len(rows)} {what} show a difference after Holm's correction."
                if unable := np.sum(rows.get("smallest_p_holm", 0) > ALPHA):
                    sentence += f" {unable} could not have, whatever the data: see their uncorrected p and notes."
                yield sentence


def limits(results: Results) -> Iterator[str]:
    data, agents = results.trajectories, results.table("learning")
    if stuck := (~agents["learned"]).sum():
        yield (
            f"{stuck} of {len(agents)} agents did not clearly beat their untrained score. Their profiles"
            " describe the networks, not a learned strategy."
        )
    if (seeds := len(results.study.seeds)) < 5:
        yield f"With {seeds} seed{'s' * (seeds > 1)} a group, the bands are rough and the tests have little power."
    if data["cut_off"].max() > 0:
        yield f"{data['cut_off'].mean().item():.0%} of the scored games were cut off before their end."
    last = final(data)
    for name, method in results.methods.items():
        part = object_part(last.sel({"method": name})).to_series().mean()
        if method.pooling == "sum" and part < 0.5:
            yield f"{name} leaves {1 - part:.0%} of its saliency on the background. Shares divide the rest."
    used = data["samples_used"].where(data["profiled"])
    if short := int((used < results.study.dataset.samples).sum()):
        at_start = int((untrained(data)["samples_used"] < results.study.dataset.samples).sum())
        yield (
            f"{short} of {int(used.count())} profiles ({at_start} at step 0) rest on fewer than"
            f" {results.study.dataset.samples} samples, the least on {int(used.min())}: see samples_used."
        )
    for file in results.files["datasets"]:
        settings = LabeledDataset.load(file.path).settings
        if settings["staging"]:
            yield f"The dataset of {file.environment} departs from normal play. {settings['staging']}"
        if settings["exhausted_sources"]:
            yield f"For the dataset of {file.environment}, play ran out for {', '.join(settings['exhausted_sources'])}."
    if "randomization.csv" in results.files:
        for method, rows in results.table("randomization").groupby("method", sort=False):
            if flagged := rows["flagged"].astype(str).eq("True").sum():
                yield f"{method}'s profile is like a random network's for {flagged} of {len(rows)} agents checked."
    yield "Saliency suggests what an agent uses. Only an intervention on the environment shows that it relies on it."
