"""Scores along training, in the game as it is and with objects repainted (section 3.2.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from hprofile.agents.runs import agent_at, environment_of
from hprofile.config.checks import Condition
from hprofile.config.workflow import Evaluation
from hprofile.environments.repaint import Repaint
from hprofile.experiments.play import Games
from hprofile.progress import Progress
from hprofile.storage.netcdf import stamp
from hprofile.storage.store import Run, spread


def _play(run: Run, evaluation: Evaluation, repaint: Sequence[Repaint], task: str) -> xr.Dataset:
    games = Games(environment_of(run), evaluation.episodes, evaluation.max_steps, evaluation.seed, repaint)
    steps = spread(run.steps, evaluation.checkpoints)
    progress, results = Progress(task, len(steps), "checkpoints"), []
    for step in steps:
        score, cut_off = games.play(agent_at(run, step))
        results.append({"score": score, "cut_off": cut_off, **games.measures()})
        progress.update(len(results))
    variables = {name: (("step", "episode"), np.array([result[name] for result in results])) for name in results[0]}
    return xr.Dataset(variables, {"step": steps})


def score_run(run: Run, evaluation: Evaluation, name: str) -> xr.Dataset:
    """`score`, `cut_off` and the task's own measures, (step, episode)."""
    # The first checkpoint is always among them: it is what an agent has to beat.
    both_ends = evaluation.model_copy(update={"checkpoints": 2}) if evaluation.checkpoints == 1 else evaluation
    scores = _play(run, both_ends, (), f"scoring {name}")
    return stamp(scores, "scores", {"training": run.settings, "evaluation": evaluation.plain()})


def perturb_run(run: Run, options: dict[str, Any], name: str) -> xr.Dataset:
    """The same along `condition`, beside `unaltered` and `unaltered_cut_off`. Episode i has one seed in all."""
    evaluation = Evaluation(**options["evaluation"])
    conditions = {key: Condition(**condition) for key, condition in options["conditions"].items()}
    unaltered = _play(run, evaluation, (), f"{name}, unaltered")
    altered = [
        _play(run, evaluation, [Repaint(c.objects, c.colour)], f"{name}, {key}") for key, c in conditions.items()
    ]
    scores = xr.concat(altered, "condition").assign_coords(condition=list(conditions))
    scores = scores.assign(unaltered=unaltered["score"], unaltered_cut_off=unaltered["cut_off"])
    return stamp(scores, "perturbations", {"training": run.settings, **options})
