"""The perturbation test (section 3.2.1)."""

from collections.abc import Iterator
from typing import Any

from hprofile.config.base import unknown_names
from hprofile.config.catalog.kinds import OVERHEAD, Experiment, Figure, Table, playing_minutes
from hprofile.config.study import AgentName, Study
from hprofile.config.workflow import Config


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, dict[str, Any]]:
    """One job, since the conditions share the unaltered games."""
    test = study.perturbation_test
    assert test is not None
    conditions = {name: c.plain() | {"environments": None} for name, c in test.conditions_of(agent.environment).items()}
    evaluation = config.evaluation.plain() | {"checkpoints": test.checkpoints}
    return {"games": {"evaluation": evaluation, "conditions": conditions}} if conditions else {}


def _problems(config: Config, study: Study) -> Iterator[str]:
    assert study.perturbation_test is not None
    for name, condition in study.perturbation_test.conditions.items():
        key = f"perturbation_test.conditions.{name}"
        yield from unknown_names(f"{key}.environments", "environment", condition.environments, study.environments)
        for environment in study.environments:
            if environment in (condition.environments or study.environments):
                paintable = config.environments[environment].paintable
                yield from unknown_names(f"{key}.objects", f"{environment} object", condition.objects, paintable)


def _minutes(options: dict[str, Any], checkpoints: int) -> float:
    return OVERHEAD + (playing_minutes(options["evaluation"], checkpoints) - OVERHEAD) * (
        1 + len(options["conditions"])
    )


EXPERIMENTS = {"perturbations": Experiment("scores:perturb_run", "perturbation_test", _jobs, _problems, _minutes)}

TABLES = {"perturbations": Table("perturbations:table", ("perturbations",), "perturbation_test")}

FIGURES = {
    "perturbations": Figure(
        "training:perturbations",
        "The perturbation test",
        "Δr, the relative change in score when objects are repainted: 0 is none, and −1 the loss of all of it."
        " Lines are means over seeds, and bands ±1 standard deviation. Δr is undefined at a score of 0.",
        ("perturbations.csv",),
        "study",
        "perturbation_test",
    ),
}
