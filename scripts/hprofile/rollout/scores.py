"""Returns along training, in the environment as it is and under interventions."""

import functools
import warnings
from collections.abc import Sequence

import numpy as np
import xarray as xr

from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.config.sampling import Evaluation
from hprofile.errors import HProfileWarning
from hprofile.interventions import UNALTERED, Intervention
from hprofile.policies.policy import Policy, TrainingReturns
from hprofile.policies.runs import LiveRun, agent_at, environment_of
from hprofile.policies.sb3.training_scores import returns_in_monitor_files
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode
from hprofile.rollout.pool import EnvPool
from hprofile.storage.netcdf import with_header
from hprofile.storage.store import Run, evenly_spaced

FAR_APART = 0.3  # of the larger of two mean returns


def seeded_episodes(
    seed: int, numbers: range, max_steps: int, intervention: Intervention = UNALTERED, end_stalls: bool = False
) -> list[Episode]:
    """List the evaluation's episodes of these numbers. Every analysis plays the same ones, so they are paired."""
    return [Episode((seed, number), intervention, max_steps, end_stalls=end_stalls) for number in numbers]


def policy_at(run: Run, step: int, act: str | None) -> Policy:
    """Load a checkpoint that acts in the given way, or else as it did in training."""
    return agent_at(run, step).acting(act)


def evaluate_checkpoints(
    run: Run, evaluation: Evaluation, interventions: Sequence[Intervention], description: str
) -> list[xr.Dataset]:
    """Return for each intervention `score`, `cut_off` and the task's own metrics, along step and episode."""
    steps = evenly_spaced(run.steps, evaluation.checkpoints)
    loaders = [functools.partial(policy_at, run, step, evaluation.act) for step in steps]
    numbers = range(evaluation.episodes)
    conditions = [
        Condition(load, seeded_episodes(evaluation.seed, numbers, evaluation.max_steps, one, evaluation.end_stalls))
        for one in interventions
        for load in loaders
    ]
    with EnvPool(environment_of(run)) as envs:
        played = [found.drop_vars(["steps", "recording"]) for found in rollout(envs, conditions, description)]
    by_intervention = (played[first : first + len(steps)] for first in range(0, len(played), len(steps)))
    return [xr.concat(along, "step").assign_coords(step=steps) for along in by_intervention]


def score_run(run: Run, evaluation: Evaluation, name: str) -> xr.Dataset:
    """Return `score`, which is an episode's return, `cut_off` and the task's own metrics, along step and episode.

    `far_from_training` is there if the last checkpoint's mean return in training was far from these, and holds that.
    """
    # The first checkpoint is always among them: it is what an agent has to beat.
    both_ends = evaluation.model_copy(update={"checkpoints": 2}) if evaluation.checkpoints == 1 else evaluation
    (scores,) = evaluate_checkpoints(run, both_ends, [UNALTERED], f"scoring {name}")
    if run.imported or isinstance(run, LiveRun):
        step = run.steps[-1]
        training = agent_at(run, step).training_returns
        if run.imported and not training.returns:
            training = returns_in_monitor_files(run.checkpoint(step), step)
        if compare_with_training(training, scores.isel(step=-1), environment_of(run), evaluation, name):
            scores["far_from_training"] = (scores["score"] * np.nan).where(
                scores["step"] < step, np.mean(training.returns)
            )
    return with_header(scores, "scores", {"training": run.settings, "evaluation": evaluation.plain()})


def compare_with_training(
    training: TrainingReturns, played: xr.Dataset, environment: Environment, evaluation: Evaluation, name: str
) -> bool:
    """Return whether returns are far from those of training, and warn then. Most mistakes in the inputs show here."""
    theirs, ours = np.array(training.returns), played["score"].values
    has_other_rewards = isinstance(environment, CustomEnvironment) and environment.found.other_rewards
    if len(theirs) < 3 or len(ours) < 2 or has_other_rewards:  # which training may have counted
        return False
    if abs(ours.mean() - theirs.mean()) <= FAR_APART * max(abs(ours.mean()), abs(theirs.mean())):
        return False
    margin, (low, high) = 2 * ours.std(ddof=1) / np.sqrt(len(ours)), np.quantile(theirs, [0.2, 0.9])
    is_worse = ours.mean() + margin < low
    # Training explores, and greedy play does not.
    is_better = ours.mean() - margin > high and evaluation.act != "greedy"
    if is_worse or is_better:
        cause = "Check that the environment, its wrappers and any normalisation are those of its training."
        if played["cut_off"].any():
            cause = f"Some episodes were cut off at {evaluation.max_steps:,} steps, which may explain it. {cause}"
        message = (
            f"{name} scores {ours.mean():.4g} here, but scored {theirs.mean():.4g} in training, by {training.source}."
        )
        warnings.warn(f"{message} {cause}", HProfileWarning, stacklevel=3)
    return bool(is_worse or is_better)
