"""Scores along training, in the game as it is and with objects repainted (section 3.2.1)."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from hprofile.agents.runs import agent_at, environment_of
from hprofile.config.sampling import Evaluation
from hprofile.environments.repaint import Repaint
from hprofile.play.games import Games
from hprofile.progress import Progress
from hprofile.storage.netcdf import with_header
from hprofile.storage.store import Run, evenly_spaced


def play_checkpoints(run: Run, evaluation: Evaluation, repaint: Sequence[Repaint], task: str) -> xr.Dataset:
    games = Games(environment_of(run), evaluation.episodes, evaluation.max_steps, evaluation.seed, repaint)
    steps = evenly_spaced(run.steps, evaluation.checkpoints)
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
    scores = play_checkpoints(run, both_ends, (), f"scoring {name}")
    return with_header(scores, "scores", {"training": run.settings, "evaluation": evaluation.plain()})
