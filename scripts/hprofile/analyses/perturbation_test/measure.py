"""Returns along training with objects recoloured or hidden (section 3.2.1)."""

from collections.abc import Mapping

import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.perturbation_test.settings import Condition
from hprofile.analyses.subject import Subject
from hprofile.config.sampling import Evaluation
from hprofile.interventions import UNALTERED, Hide, Intervention, Recolour
from hprofile.rollout.scores import evaluate_checkpoints
from hprofile.storage.store import Run


def perturbation_test(
    run: Run, interventions: Mapping[str, Intervention], evaluation: Evaluation, name: str = "the agent"
) -> xr.Dataset:
    """Play the same seeded episodes unaltered and under each intervention, at the evaluation's checkpoints."""
    unaltered, *altered = evaluate_checkpoints(
        run, evaluation, [UNALTERED, *interventions.values()], f"perturbing {name}"
    )
    scores = xr.concat(altered, "condition").assign_coords(condition=list(interventions))
    return scores.assign(unaltered=unaltered["score"], unaltered_cut_off=unaltered["cut_off"])


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Do the workflow's job."""
    conditions = {name: Condition(**condition) for name, condition in options["conditions"].items()}
    interventions = {
        name: Recolour(condition.objects, condition.colour) if condition.colour else Hide(condition.objects)
        for name, condition in conditions.items()
    }
    return perturbation_test(subject.run, interventions, Evaluation(**options["evaluation"]), subject.name)
