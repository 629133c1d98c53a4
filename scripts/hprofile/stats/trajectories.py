"""`trajectories.nc`: a study's profiles and scores in one file."""

import itertools
from collections.abc import Sequence

import numpy as np
import xarray as xr

from hprofile.config.base import Settings
from hprofile.config.root import Config
from hprofile.errors import HProfileError
from hprofile.storage.netcdf import read_netcdf, settings_of, with_header

_BY_OBJECT = ("h", "share", "area")
_BY_METHOD = ("background", "background_area", "total", "samples_used")
_BY_AGENT = ("score", "score_error", "cut_off")


def _read(path: str, kind: str, **expected: Settings) -> xr.Dataset:
    """Read a job's file, and refuse one that was made under other settings, as after a wrong `--touch`."""
    found = read_netcdf(path, kind)
    for key, settings in expected.items():
        if settings_of(found).get(key) != settings.plain():
            raise HProfileError(
                f"{path} was made with other {key} settings than the config has. Run again with `--forceall`,"
                " which trains only what the store lacks."
            )
    return found


def merge(config: Config, profiles: Sequence[str], scores: Sequence[str]) -> xr.Dataset:
    """Merge the files of the config's one study.

    `scores` has a file for each scored agent, and `profiles` has one for each agent and method.
    """
    (study,) = config.studies.values()
    agents, methods = study.agents(), study.methods
    found = [
        _read(path, "profiles", training=config.origin(agent), method=config.method(method)).drop_dims(
            "sample", errors="ignore"
        )
        for path, (agent, method) in zip(profiles, itertools.product(agents, methods), strict=True)
    ]
    steps = np.unique(np.concatenate([profile["step"] for profile in found]))
    objects = list(dict.fromkeys(name for profile in found for name in profile["object"].values.tolist()))

    dims = {"agent": len(agents), "method": len(methods), "step": len(steps), "object": len(objects)}
    layout = dict.fromkeys(_BY_OBJECT, tuple(dims)) | dict.fromkeys(_BY_METHOD, ("agent", "method", "step"))
    metrics = dict.fromkeys(name for game in study.environments for name in config.environments[game].metrics)
    layout |= dict.fromkeys((*_BY_AGENT, *metrics, "profiled"), ("agent", "step"))
    arrays = {name: np.full([dims[dim] for dim in layout[name]], np.nan) for name in layout}
    for index, profile in enumerate(found):
        agent, method = divmod(index, len(methods))
        rows = np.searchsorted(steps, profile["step"])
        columns = [objects.index(name) for name in profile["object"].values]
        for name in _BY_OBJECT:
            arrays[name][agent, method, rows[:, None], columns] = profile[name]
        for name in _BY_METHOD:
            arrays[name][agent, method, rows] = profile[name]
        arrays["profiled"][agent, rows] = 1
        if "h_by_lag" in profile:
            layout |= {"h_by_lag": ("agent", "method", "lag", "object"), "starting_state": ("agent", "method", "step")}
            shape = len(agents), len(methods), study.dataset.window, len(objects)
            arrays.setdefault("h_by_lag", np.full(shape, np.nan))[agent, method][:, columns] = profile["h_by_lag"]
            left = arrays.setdefault("starting_state", np.full_like(arrays["total"], np.nan))
            left[agent, method, rows] = profile["starting_state"]
        if "untrained_share" in profile:
            layout["untrained_share"] = ("agent", "method", "object")
            baseline = arrays.setdefault("untrained_share", np.full_like(arrays["share"][:, :, 0], np.nan))
            baseline[agent, method, columns] = profile["untrained_share"]
    scored = [index for index, agent in enumerate(agents) if config.scored(study, agent.environment)]
    for agent, path in zip(scored, scores, strict=True):
        games = _read(path, "scores", training=config.origin(agents[agent]), evaluation=config.evaluation)
        rows, score = np.searchsorted(steps, games["step"]), games["score"].values
        arrays["score"][agent, rows] = score.mean(axis=1)
        for name in map(str, games.data_vars.keys() - {"score"}):
            arrays[name][agent, rows] = games[name].mean("episode")
        arrays["score_error"][agent, rows] = score.std(axis=1, ddof=1) / np.sqrt(score.shape[1])
    for index, goal in enumerate(config.environments[member.environment].goal for member in agents):
        if goal and np.isfinite(reached := arrays[goal.measure][index]).any():
            layout["at_goal"] = ("agent", "step")
            at_goal = arrays.setdefault("at_goal", np.full_like(arrays["score"], np.nan))
            at_goal[index] = np.where(np.isnan(reached), np.nan, reached > goal.above)
    alphas = [settings_of(profile).get("resolved", {}).get("alpha", np.nan) for profile in found]
    layout["alpha"], arrays["alpha"] = ("agent", "method"), np.reshape(alphas, (len(agents), len(methods)))
    arrays["profiled"] = arrays["profiled"] == 1
    arrays["samples_used"] = np.nan_to_num(arrays["samples_used"]).astype(np.int32)

    coords = {
        "agent": [str(agent) for agent in agents],
        "method": methods,
        "step": steps,
        "object": objects,
        "environment": ("agent", [agent.environment for agent in agents]),
        "algorithm": ("agent", [agent.algorithm for agent in agents]),
        "seed": ("agent", [agent.seed for agent in agents]),
        "group": ("agent", [study.group(agent) for agent in agents]),
        "dataset": ("agent", [config.dataset_of(study, agent.environment) for agent in agents]),
        "object_group": ("object", [config.object_groups(study)[name] for name in objects]),
    }
    return with_header(
        xr.Dataset({name: (layout[name], arrays[name]) for name in layout}, coords), "trajectories", config.plain()
    )


def final(trajectories: xr.Dataset) -> xr.Dataset:
    """Select each agent's own last checkpoint."""
    last = trajectories["step"].where(trajectories["profiled"], -1).argmax("step")
    return trajectories.isel(step=last)


def first(trajectories: xr.Dataset) -> xr.Dataset:
    """Select each agent's own first checkpoint, which for an imported one may come after some training."""
    return trajectories.isel(step=trajectories["profiled"].argmax("step"))


def untrained(trajectories: xr.Dataset) -> xr.Dataset:
    """Select step 0. An agent that has no checkpoint there is NaN, and not `profiled`."""
    start = trajectories.reindex(step=[0], fill_value={"profiled": False})
    start = start.assign(samples_used=start["samples_used"].where(start["profiled"]))
    return start.isel(step=xr.zeros_like(trajectories["seed"]))


def matched(trajectories: xr.Dataset) -> xr.Dataset:
    """Select each agent's trained checkpoint whose score is nearest to the best that all of them reach.

    Of equally near ones it is the earliest.
    """
    score = trajectories["score"].where(trajectories["step"] > 0)
    target = score.max("step").min("agent")
    return trajectories.isel(step=abs(score - target).argmin("step"))


MOMENTS = {"final": final, "untrained": untrained, "matched": matched}
