"""Made-up result files with known structure, for testing statistics and figures."""

import numpy as np
import xarray as xr

from hprofile.shares import shares
from hprofile.stats.results import Results
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile
from hprofile.studies.loading import load_config


def study(folder, values, attention, score=lambda agent, progress: 10 * progress):
    """`Results` in which h is `attention(agent, method, progress)`, with progress from 0 to 1."""
    config = load_config(values)
    ((name, study),) = config.studies.items()
    files = {"profiles": [], "scores": []}
    for agent in study.agents():
        steps, objects = config.steps(agent), list(config.environments[agent.environment].objects)
        made = {"training": config.origin(agent).plain(), "evaluation": config.evaluation.plain()}
        games = [score(agent, step / steps[-1]) + np.array([-0.1, 0.1]) for step in steps]
        scores = xr.Dataset({"score": (("step", "episode"), games)}, {"step": steps})
        if config.scored(study, agent.environment):
            files["scores"].append(ResultFile(f"{folder}/{agent}.nc", agent))
            write_netcdf(
                with_header(scores.assign(cut_off=scores["score"] > np.inf), "scores", made), files["scores"][-1].path
            )
        for method in study.methods:
            h = np.array([attention(agent, method, step / steps[-1])[: len(objects)] for step in steps], float)
            by_object = {"h": h, "share": shares(h), "area": np.ones_like(h) * np.arange(1, len(objects) + 1)}
            by_step = {"background": 1.0, "background_area": 79.0, "total": 2.0, "samples_used": 6}
            variables = {key: (("step", "object"), array) for key, array in by_object.items()}
            variables |= {key: ("step", [value] * len(steps)) for key, value in by_step.items()}
            files["profiles"].append(ResultFile(f"{folder}/{agent}_{method}.nc", agent, method))
            profiles = xr.Dataset(variables, {"step": steps, "object": objects})
            write_netcdf(
                with_header(profiles, "profiles", made | {"method": config.method(method).plain()}),
                files["profiles"][-1].path,
            )
    merged = merge(config, *([file.path for file in files[kind]] for kind in ("profiles", "scores")))
    write_netcdf(merged, folder / "trajectories.nc")
    return Results(config.for_study(name), files | {"trajectories": [ResultFile(folder / "trajectories.nc")]})


def diverging(seed=0):
    """v2's attention moves to B2 in the second half of training."""
    rng = np.random.default_rng(seed)
    return lambda agent, method, progress: (
        rng.uniform(1, 1.3, 6) + 3 * (np.arange(6) == 1) * (agent.environment == "v2" and progress > 0.5)
    )
