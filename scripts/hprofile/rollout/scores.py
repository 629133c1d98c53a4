"""Scores along training, in the game as it is and with objects repainted (section 3.2.1)."""

import functools
import warnings
from collections.abc import Sequence

import numpy as np
import xarray as xr

from hprofile.config.sampling import Evaluation
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileWarning
from hprofile.parallel import in_parallel
from hprofile.policies.runs import agent_at, environment_of
from hprofile.policies.sb3.training_scores import training_scores
from hprofile.rollout.games import Games
from hprofile.storage.netcdf import with_header
from hprofile.storage.store import Run, evenly_spaced

FAR_APART = 0.3  # of the larger of two scores


def play_checkpoints(run: Run, evaluation: Evaluation, repaint: Sequence[Repaint], task: str) -> xr.Dataset:
    """Let the chosen checkpoints play the same seeded games. `task` names the work in lines of progress."""
    games = Games(environment_of(run), evaluation.episodes, evaluation.max_steps, evaluation.seed, repaint)
    steps = evenly_spaced(run.steps, evaluation.checkpoints)

    def play(step: int) -> dict[str, np.ndarray]:
        score, cut_off = games.play(agent_at(run, step).acting(evaluation.act))
        return {"score": score, "cut_off": cut_off, **games.metrics()}

    results = in_parallel([functools.partial(play, step) for step in steps], task, "checkpoints")
    variables = {name: (("step", "episode"), np.array([result[name] for result in results])) for name in results[0]}
    return xr.Dataset(variables, {"step": steps})


def score_run(run: Run, evaluation: Evaluation, name: str) -> xr.Dataset:
    """Give `score`, `cut_off` and the task's own metrics, along step and episode."""
    # The first checkpoint is always among them: it is what an agent has to beat.
    both_ends = evaluation.model_copy(update={"checkpoints": 2}) if evaluation.checkpoints == 1 else evaluation
    scores = play_checkpoints(run, both_ends, (), f"scoring {name}")
    if run.imported:
        _compare_with_training(run, scores.isel(step=-1), evaluation, name)
    return with_header(scores, "scores", {"training": run.settings, "evaluation": evaluation.plain()})


def _compare_with_training(run: Run, last: xr.Dataset, evaluation: Evaluation, name: str) -> None:
    """Warn if the last checkpoint scores far from what it did in training. Most mistakes in its inputs show here."""
    theirs, source = training_scores(run.checkpoint(run.steps[-1]), run.steps[-1])
    ours = last["score"].values
    if len(theirs) < 3 or abs(ours.mean() - theirs.mean()) <= FAR_APART * max(abs(ours.mean()), abs(theirs.mean())):
        return
    margin, (low, high) = 2 * ours.std(ddof=1) / np.sqrt(len(ours)), np.quantile(theirs, [0.2, 0.9])
    is_worse = ours.mean() + margin < low
    is_better = (
        ours.mean() - margin > high and evaluation.act != "greedy"
    )  # training explores, and greedy play does not
    if is_worse or is_better:
        cause = "Check that the environment, its wrappers and any normalisation are those of its training."
        if last["cut_off"].any():
            cause = f"Some of the games were cut off at {evaluation.max_steps:,} steps, which may explain it. {cause}"
        message = f"{name} scores {ours.mean():.4g} here, but scored {theirs.mean():.4g} in training, by {source}."
        warnings.warn(f"{message} {cause}", HProfileWarning, stacklevel=2)
