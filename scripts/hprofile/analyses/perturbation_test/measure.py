"""Scores along training with objects repainted (section 3.2.1)."""

import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.perturbation_test.settings import Condition
from hprofile.analyses.subject import Subject
from hprofile.config.sampling import Evaluation
from hprofile.environments.repaint import Repaint
from hprofile.rollout.scores import play_checkpoints


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Play the same seeded games unaltered and under each condition, at the chosen checkpoints."""
    evaluation = Evaluation(**options["evaluation"])
    conditions = {key: Condition(**condition) for key, condition in options["conditions"].items()}
    unaltered = play_checkpoints(subject.run, evaluation, (), f"{subject.name}, unaltered")
    altered = [
        play_checkpoints(subject.run, evaluation, [Repaint(c.objects, c.colour)], f"{subject.name}, {key}")
        for key, c in conditions.items()
    ]
    scores = xr.concat(altered, "condition").assign_coords(condition=list(conditions))
    return scores.assign(unaltered=unaltered["score"], unaltered_cut_off=unaltered["cut_off"])
