"""`trajectories.nc`: a study's profiles and scores in one file."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from hprofile.config.algorithms import DQN
from hprofile.config.base import Settings
from hprofile.config.root import Config
from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike
from hprofile.storage.netcdf import read_netcdf, settings_of, with_header

_BY_OBJECT = ("h", "share", "area")
_BY_METHOD = ("background", "background_area", "total", "samples_used")
_BY_AGENT = ("score", "score_error", "cut_off")


def merge(config: Config, profiles: Sequence[PathLike], scores: Sequence[PathLike]) -> xr.Dataset:
    """Read the files of the config's one study, and merge them. They are in the order that `trajectories_of` takes."""
    (study,) = config.studies.values()
    profiled = itertools.product(study.agents(), study.methods)
    read_profiles = (
        _read(path, "profiles", training=config.origin(agent), method=config.method(method))
        for path, (agent, method) in zip(profiles, profiled, strict=True)
    )
    scored = [agent for agent in study.agents() if config.scored(study, agent.environment)]
    read_scores = (
        _read(path, "scores", training=config.origin(agent), evaluation=config.evaluation)
        for path, agent in zip(scores, scored, strict=True)
    )
    return trajectories_of(config, read_profiles, read_scores)


def _read(path: PathLike, kind: str, **expected: Settings) -> xr.Dataset:
    """Read a job's file, and refuse one that was made under other settings, as after a wrong `--touch`."""
    found = read_netcdf(path, kind)
    for key, settings in expected.items():
        if settings_of(found).get(key) != settings.plain():
            raise HProfileError(
                f"{path} was made with other {key} settings than the config has. Run again with `--forceall`,"
                " which trains only what the store lacks."
            )
    return found


def trajectories_of(config: Config, profiles: Iterable[xr.Dataset], scores: Iterable[xr.Dataset]) -> xr.Dataset:
    """Merge the profiles of each agent by each method, and the scores of each scored agent, in the study's order."""
    (study,) = config.studies.values()
    agents = study.agents()
    found = [profile.drop_dims("sample", errors="ignore") for profile in profiles]
    steps = np.unique(np.concatenate([profile["step"] for profile in found]))
    objects = list(dict.fromkeys(name for profile in found for name in profile["object"].values.tolist()))
    sizes = {
        "agent": len(agents),
        "method": len(study.methods),
        "step": len(steps),
        "object": len(objects),
        "lag": study.dataset.window,
    }
    variables: dict[str, xr.Variable] = {}

    def array(name: str, *dims: str) -> np.ndarray:
        """Return a variable's values, which are NaN until they are filled in."""
        if name not in variables:
            variables[name] = xr.Variable(["agent", *dims], np.full([sizes[dim] for dim in ("agent", *dims)], np.nan))
        return variables[name].values

    for index, profile in enumerate(found):
        agent, method = divmod(index, len(study.methods))
        rows = np.searchsorted(steps, profile["step"])
        columns = [objects.index(name) for name in profile["object"].values]
        for name in _BY_OBJECT:
            array(name, "method", "step", "object")[agent, method, rows[:, None], columns] = profile[name]
        for name in _BY_METHOD:
            array(name, "method", "step")[agent, method, rows] = profile[name]
        array("profiled", "step")[agent, rows] = 1
        is_q_learner = isinstance(config.algorithms.get(agents[agent].algorithm), DQN)
        array("greedy")[agent] = np.nanmax(profile.get("greedy", is_q_learner))  # a stored profile may not tell
        array("alpha", "method")[agent, method] = settings_of(profile).get("resolved", {}).get("alpha", np.nan)
        if "h_by_lag" in profile:
            array("h_by_lag", "method", "lag", "object")[agent, method][:, columns] = profile["h_by_lag"]
            array("starting_state", "method", "step")[agent, method, rows] = profile["starting_state"]
        if "untrained_share" in profile:
            array("untrained_share", "method", "object")[agent, method, columns] = profile["untrained_share"]

    metrics = (name for environment in study.environments for name in config.environments[environment].metrics)
    by_step = {name: array(name, "step") for name in (*_BY_AGENT, *metrics)}
    scored = [index for index, agent in enumerate(agents) if config.scored(study, agent.environment)]
    for agent, episodes in zip(scored, scores, strict=True):
        rows = np.searchsorted(steps, episodes["step"])
        score = episodes["score"].values
        by_step["score"][agent, rows] = score.mean(axis=1)
        by_step["score_error"][agent, rows] = score.std(axis=1, ddof=1) / np.sqrt(score.shape[1])
        for name in map(str, episodes.data_vars.keys() - {"score"}):
            array(name, "step")[agent, rows] = episodes[name].mean("episode")
    for agent, goal in enumerate(config.environments[member.environment].goal for member in agents):
        if goal and np.isfinite(reached := by_step[goal.measure][agent]).any():
            array("at_goal", "step")[agent] = np.where(np.isnan(reached), np.nan, reached > goal.above)
    for name in ("profiled", "greedy"):
        variables[name] = variables[name] == 1
    variables["samples_used"] = variables["samples_used"].fillna(0).astype(np.int32)

    coords = {
        "agent": [str(agent) for agent in agents],
        "method": study.methods,
        "step": steps,
        "object": objects,
        "environment": ("agent", [agent.environment for agent in agents]),
        "algorithm": ("agent", [agent.algorithm for agent in agents]),
        "seed": ("agent", [agent.seed for agent in agents]),
        "group": ("agent", [study.group(agent) for agent in agents]),
        "dataset": ("agent", [config.dataset_of(study, agent.environment) for agent in agents]),
        "object_group": ("object", [config.object_groups(study)[name] for name in objects]),
    }
    return with_header(xr.Dataset(variables, coords), "trajectories", config.plain())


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
