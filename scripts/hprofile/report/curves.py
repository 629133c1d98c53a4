"""The explorer's numbers: returns and shares along training, for each agent and for each group's mean."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from hprofile.plots import style
from hprofile.sentences import metric_name
from hprofile.shares import by_group
from hprofile.stats.background import attention, is_sum_pooled, object_part, with_baselines
from hprofile.stats.results import Results
from hprofile.storage.store import evenly_spaced

BYTES_PER_SHARE = 4  # of JSON, roughly, for its thousandths
BYTES_PER_RETURN = 16  # with its step


def _has_groups(data: xr.Dataset) -> bool:
    return bool((data["object_group"].values != data["object"].values).any())


def _levels(results: Results, data: xr.Dataset) -> dict[str, tuple[xr.Dataset, dict[str, str]]]:
    """Return the trajectories of objects, and of their groups if they have any, with their colours."""
    levels = {"objects": (data, style.object_colours(results))}
    if _has_groups(data):
        levels["groups"] = by_group(data), style.group_colours(results)
    return levels


def _sizes(results: Results, data: xr.Dataset) -> tuple[np.ndarray, int]:
    """Return the number of checkpoints in each of a group's curves, and the bytes that a checkpoint takes."""
    counts = data["profiled"].sum("step").values
    if len(counts) > 1:  # the mean, and its deviation
        counts = np.append(counts, [data["profiled"].any("agent").sum()] * 2)
    objects = data.sizes["object"] + len(set(data["object_group"].values)) * _has_groups(data)
    for_shares = BYTES_PER_SHARE * (objects + 1) * data.sizes["method"]
    return counts, for_shares + BYTES_PER_RETURN * (1 + len(results.metrics(data)))


def size(results: Results) -> int:
    """Estimate the bytes of a study's curves, without thinning."""
    return sum(
        counts.sum() * cost for counts, cost in (_sizes(results, data) for data in results.each_group().values())
    )


def _thousandths(values: np.ndarray) -> list[Any]:
    counts = np.nan_to_num(1000 * values).round().astype(int).astype(object)
    counts[np.isnan(values)] = None
    return counts.tolist()


def _digits(values: np.ndarray) -> list[float | None]:
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in values]


def _mean_and_sd(values: np.ndarray, encode: Callable[[np.ndarray], list[Any]]) -> dict[str, Any]:
    """Return the mean and the standard deviation over the first axis, of those agents that have a value."""
    if len(values) == 1:
        return {"mean": encode(values[0])}
    count = np.isfinite(values).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0) / count
        deviation = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / np.where(count > 1, count - 1, np.nan))
    # Of shares, one count a method and step is enough: an agent has all of its shares there, or none.
    return {
        "mean": encode(mean),
        "sd": encode(deviation),
        "n": (count.max(axis=1) if count.ndim == 3 else count).tolist(),
    }


def _kept_steps(present: np.ndarray, most: int) -> list[int]:
    """Return the indices of at most so many of the steps at which any of the agents has something."""
    return evenly_spaced(np.flatnonzero(present.any(axis=0)).tolist(), most)


def _objects(data: xr.Dataset, colours: dict[str, str]) -> dict[str, Any]:
    """Return the objects of one level, with their colours."""
    names = data["object"].values.tolist()
    return {"objects": names, "colours": [colours[name] for name in names]}


def _baselines(last: xr.Dataset) -> dict[str, Any]:
    """Return the (method, object) baselines of one agent, or their means over several."""
    means = {key: last[f"{key}_share"].mean("agent").transpose("method", "object") for key in ("untrained", "area")}
    return {key: _thousandths(shares.values) for key, shares in means.items()}


def _group(results: Results, name: str, data: xr.Dataset, most: int) -> dict[str, Any]:
    levels, metrics = _levels(results, data), results.metrics(data)
    shares = [
        attention(results, level).transpose("agent", "method", "object", "step").values for level, _ in levels.values()
    ]
    baselines = [with_baselines(results, level)[["untrained_share", "area_share"]] for level, _ in levels.values()]
    background = (1 - object_part(data)).where(is_sum_pooled(results)).transpose("agent", "method", "step").values
    steps, profiled = data["step"].values, data["profiled"].values
    scores = [data[key].values for key in metrics]

    def view(agents: slice) -> dict[str, Any]:
        kept = _kept_steps(profiled[agents], most)
        measured = [_kept_steps(np.isfinite(score[agents]), most) for score in scores]
        return {
            "steps": steps[kept].tolist(),
            "shares": [_mean_and_sd(share[agents][..., kept], _thousandths) for share in shares],
            "baselines": [_baselines(level.isel(agent=agents)) for level in baselines],
            "background": _mean_and_sd(background[agents][..., kept], _thousandths)["mean"],
            "metrics": [
                {"steps": steps[where].tolist(), **_mean_and_sd(score[agents][:, where], _digits)}
                for score, where in zip(scores, measured, strict=True)
            ],
        }

    agents = zip(data["agent"].values.tolist(), data["seed"].values.tolist(), strict=True)
    return {
        "name": name,
        "colour": style.category_colours(style.group_names(results))[name],
        "geometric": results.config.is_geometric(results.study),
        "metrics": [metric_name(metric) for metric in metrics],
        "levels": [{"name": name} | _objects(*level) for name, level in levels.items()],
        "mean": view(slice(None)) if data.sizes["agent"] > 1 else None,
        "agents": [{"name": agent, "seed": seed, **view(slice(i, i + 1))} for i, (agent, seed) in enumerate(agents)],
    }


def groups(results: Results, budget: float) -> tuple[list[dict[str, Any]], list[str]]:
    """Return what the page draws, with as many checkpoints as the bytes allow, and a sentence if that is not all."""
    every = results.each_group()
    sizes = [_sizes(results, data) for data in every.values()]
    most = longest = int(max(counts.max() for counts, _ in sizes))
    while most > 2 and sum(np.minimum(counts, most).sum() * cost for counts, cost in sizes) > budget:
        most -= 1
    thinned = f"The explorer's curves keep {most} of up to {longest} checkpoints, the first and the last among them."
    return [_group(results, name, data, most) for name, data in every.items()], [thinned] * (most < longest)
