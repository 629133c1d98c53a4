"""Scores along training, in the game as it is and with objects repainted (section 3.2.1)."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from hprofile.agents.checkpoints import load_checkpoint
from hprofile.config.checks import Condition
from hprofile.config.training import Training
from hprofile.config.workflow import Evaluation
from hprofile.environments.repaint import Repaint
from hprofile.experiments.play import Games
from hprofile.progress import Progress
from hprofile.storage.netcdf import stamp
from hprofile.storage.store import Run, spread


def _play(run: Run, evaluation: Evaluation, repaint: Sequence[Repaint], task: str) -> xr.Dataset:
    environment = Training.model_validate(run.settings).environment
    games = Games(environment, evaluation.episodes, evaluation.max_steps, evaluation.seed, repaint)
    steps = spread(run.steps, evaluation.checkpoints)
    progress, results = Progress(task, len(steps), "checkpoints"), []
    for step in steps:
        results.append(games.play(load_checkpoint(run.checkpoint(step))))
        progress.update(len(results))
    score, cut_off = (np.array(values) for values in zip(*results, strict=True))
    return xr.Dataset(
        {"score": (("step", "episode"), score), "cut_off": (("step", "episode"), cut_off)}, {"step": steps}
    )


def score_run(run: Run, evaluation: Evaluation, name: str) -> xr.Dataset:
    """`score` and `cut_off`, (step, episode)."""
    # Step 0 is always among them: it is what an agent has to beat.
    both_ends = evaluation.model_copy(update={"checkpoints": 2}) if evaluation.checkpoints == 1 else evaluation
    scores = _play(run, both_ends, (), f"scoring {name}")
    return stamp(scores, "scores", {"training": run.settings, "evaluation": evaluation.plain()})


def perturb_run(run: Run, evaluation: Evaluation, conditions: Mapping[str, Condition], name: str) -> xr.Dataset:
    """The same along `condition`, beside `unaltered` and `unaltered_cut_off`. Episode i has one seed in all."""
    unaltered = _play(run, evaluation, (), f"{name}, unaltered")
    altered = [
        _play(run, evaluation, [Repaint(c.objects, c.colour)], f"{name}, {key}") for key, c in conditions.items()
    ]
    scores = xr.concat(altered, "condition").assign_coords(condition=list(conditions))
    scores = scores.assign(unaltered=unaltered["score"], unaltered_cut_off=unaltered["cut_off"])
    settings = {key: condition.plain() for key, condition in conditions.items()}
    return stamp(
        scores, "perturbations", {"training": run.settings, "evaluation": evaluation.plain(), "conditions": settings}
    )
