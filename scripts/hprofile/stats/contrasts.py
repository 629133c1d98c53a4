"""What the group tests share: choosing the agents, the negative control, caveats and Holm's correction."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from statsmodels.stats.multitest import multipletests

from hprofile.config.comparisons import Contrast
from hprofile.config.methods import Method, Swap
from hprofile.errors import HProfileError
from hprofile.shares import by_group
from hprofile.stats import learning
from hprofile.stats.results import Results
from hprofile.stats.trajectories import MOMENTS, first

ALPHA = 0.05
UNEQUAL = 1.1  # a ratio of training times beyond what rounding to whole updates explains
UNTESTED = "This could not be tested."  # opens the note of each row that has no p

# From the agents' results, with a `label` each, to a row's columns. `note` may be one of them.
GroupTest = Callable[[xr.Dataset, Contrast], dict[str, Any]]


def agents_of(trajectories: xr.Dataset, contrast: Contrast) -> xr.Dataset:
    """Select the trajectories of the contrast's agents, with each one's group as `label`."""
    by = contrast.settings.by
    other = "algorithm" if by == "environment" else "environment"
    chosen = trajectories[by].isin(contrast.groups) & (trajectories[other] == contrast.within)
    data = trajectories.isel(agent=chosen).sel({"method": contrast.method})
    data = data.isel(object=data["area"].notnull().any(["agent", "step"]))
    _refuse_mixed_rules(data, contrast)
    settings = contrast.settings
    if settings.level == "groups" or (settings.object and settings.object not in data["object"]):
        data = by_group(data)
    return data.assign_coords(label=data[by])


def _refuse_mixed_rules(data: xr.Dataset, contrast: Contrast) -> None:
    """Refuse agents that LRP explained by different rules. Only the first of each group settles α."""
    alpha = data["alpha"].to_series().dropna() if "alpha" in data else pd.Series()
    if alpha.nunique() > 1:
        raise HProfileError(
            f"{contrast.method} explained {alpha.idxmin()} with α = {alpha.min():g} and {alpha.idxmax()} with"
            f" α = {alpha.max():g}, since their networks differ. To compare them, give that method `alpha: 2`."
        )


def compared(trajectories: xr.Dataset, contrast: Contrast) -> xr.Dataset:
    """Select what the test sees: the agents at the contrast's checkpoints, less any whose shares are undefined."""
    # Returns are matched across the whole comparison, so that each pair is tested at the same checkpoints.
    every_group = contrast.settings.groups or trajectories[contrast.settings.by].values.tolist()
    data = agents_of(
        trajectories, contrast._replace(groups=tuple(every_group)) if contrast.at == "matched" else contrast
    )
    selected = MOMENTS[contrast.at](data)
    kept = (selected["label"].isin(contrast.groups) & selected["share"].notnull().all("object")).values
    if contrast.settings.test != "trajectory" or contrast.at == "untrained":
        return selected.isel(agent=kept)
    # Before its first checkpoint nothing is known of an agent, so the test starts where the last one joins.
    data = data.isel(agent=kept)
    return data.assign(profiled=data["profiled"] & (data["step"] >= first(data)["step"].values.max(initial=0)))


def group_sizes(data: xr.Dataset, contrast: Contrast) -> list[int]:
    """Count the agents in each of the contrast's groups."""
    return [int((data["label"] == group).sum()) for group in contrast.groups]


def smallest_p(sizes: Sequence[int], permutations: int) -> float:
    """Return the p of perfectly separated groups. Swapping groups of equal size gives the same statistic."""
    ties = math.prod(map(math.factorial, [*sizes, *Counter(sizes).values()]))
    return max(ties / math.factorial(sum(sizes)), 1 / (permutations + 1))


def permutation_columns(data: xr.Dataset, contrast: Contrast, p: float) -> dict[str, Any]:
    """Return a permutation test's columns. p is held to the least that all permutations would give."""
    settings = contrast.settings
    floor = smallest_p(group_sizes(data, contrast), settings.permutations)
    return {"p": max(p, floor), "smallest_p": floor, "permutations": settings.permutations, "seed": settings.seed}


def holm(p: np.ndarray) -> np.ndarray:
    """Apply Holm's step-down adjustment. A test that could not be made (NaN) is not part of the family."""
    adjusted, made = np.full(len(p), np.nan), np.isfinite(p)
    if made.any():
        adjusted[made] = multipletests(p[made], method="holm")[1]
    return adjusted


def readout_caveat(method: Method, data: xr.Dataset) -> Iterator[str]:
    """Warn if swap's effect is of one kind for some of these agents, and of another for the rest."""
    reads_policy = isinstance(method, Swap) and method.distance == "policy"
    if reads_policy and len(np.unique(data.get("greedy", False))) > 1:
        yield (
            "Swap reads greedy agents by their best action and the others by their probabilities, which alone can"
            " separate them. With `distance: preferences` it reads all alike."
        )


def _caveats(results: Results, data: xr.Dataset, contrast: Contrast) -> Iterator[str]:
    everyone = agents_of(results.trajectories, contrast)
    missing = sorted(set(everyone["agent"].values) - set(data["agent"].values))
    if contrast.at == "untrained" and (late := everyone["agent"].values[first(everyone)["step"] > 0].tolist()):
        yield f"{len(late)} of the {everyone.sizes['agent']} agents have no checkpoint at step 0 for this control."
        missing = [agent for agent in missing if agent not in late]
    if missing:
        who = "every agent" if len(missing) == everyone.sizes["agent"] else ", ".join(missing)
        yield f"Left out, since their shares are undefined: {who}."
    if results.methods[contrast.method].dataset == "online" or len(set(everyone["dataset"].values)) > 1:
        yield "The groups are profiled on different datasets, so they can differ through their inputs alone."
    yield from readout_caveat(results.methods[contrast.method], everyone)
    if contrast.at != "untrained":
        yield from learning.caveats(everyone)
    if contrast.at == "final" and contrast.settings.test != "trajectory" and data.sizes["agent"]:
        shortest, longest = data["step"].values.min(), data["step"].values.max()
        if longest > UNEQUAL * shortest:
            yield f"The agents were trained for different times, from {shortest:,} to {longest:,} steps."
    if contrast.at == "matched" and data.sizes["agent"]:
        yield f"The matched returns run from {data['score'].min().item():.4g} to {data['score'].max().item():.4g}."


def _out_of_reach(floor: float, corrected_floor: float) -> str:
    if floor > ALPHA:
        return f"With so few agents or permutations p cannot fall below {floor:.2g}, so this test cannot reach {ALPHA}."
    if corrected_floor > ALPHA:
        return f"Among so many tests p_holm cannot fall below {corrected_floor:.2g}, so it cannot reach {ALPHA}."
    return ""


def run_tests(results: Results, kind: str, test: GroupTest) -> pd.DataFrame:
    """Return one row for each of the study's contrasts that use this kind of test.

    `p_holm` corrects the secondary tests as one family, and their controls as another. The primary test and its
    control are not corrected.
    """
    rows, families = [], []
    for contrast in results.study.contrasts_of(kind):
        data = compared(results.trajectories, contrast)
        sizes = group_sizes(data, contrast)
        row = {key: getattr(contrast, key) for key in ("comparison", "role", "within", "method", "at")}
        row |= {"groups": " vs ".join(contrast.groups), "n": sum(sizes), "group_sizes": " + ".join(map(str, sizes))}
        row |= dict.fromkeys(["statistic", "p", "p_holm", "effect_size"], np.nan)
        if contrast.settings.object:
            row["object"] = contrast.settings.object
        row |= test(data, contrast) if min(sizes) > 1 else {"note": "A group has fewer than two agents with shares."}
        opening = UNTESTED if np.isnan(row["p"]) else ""
        note = " ".join([opening, row.pop("note", ""), *_caveats(results, data, contrast)])
        rows.append(row | {"note": note})
        families.append(f"{contrast.role} {contrast.primary}")
    table = pd.DataFrame(rows)
    # An untested row leaves gaps, which would turn whole numbers into floats.
    table = table.astype({column: "Int64" for column in ("df", "permutations", "seed") if column in table})

    def corrected(column: str) -> pd.Series:
        return table[column].groupby(np.array(families)).transform(lambda p: holm(p.to_numpy(float)))

    table["p_holm"], notes = corrected("p"), table.pop("note")
    if "smallest_p" in table:
        table["smallest_p_holm"] = corrected("smallest_p")
        notes = table["smallest_p"].combine(table["smallest_p_holm"], _out_of_reach).astype(str) + " " + notes
    return table.assign(note=[" ".join(note.split()) for note in notes])
