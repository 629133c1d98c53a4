"""The perturbation test (section 3.2.1): returns along training with objects repainted."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Measurement, Options, Table, Work, steps_played
from hprofile.analyses.perturbation_test.settings import PerturbationTest
from hprofile.config.base import unknown_names
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    """Return an agent's one job, since its conditions share the unaltered episodes."""
    test = study.options(PerturbationTest)
    conditions = {
        name: condition.plain() | {"environments": None}
        for name, condition in test.conditions_of(agent.environment).items()
    }
    evaluation = config.evaluation.plain() | {"checkpoints": test.checkpoints}
    return {"games": {"evaluation": evaluation, "conditions": conditions}} if conditions else {}


def _work(options: Options, checkpoints: int) -> Work:
    return Work(steps=steps_played(options["evaluation"], checkpoints) * (1 + len(options["conditions"])))


def _problems(config: Config, study: Study) -> Iterator[str]:
    for name, condition in study.options(PerturbationTest).conditions.items():
        key = f".conditions.{name}"
        yield from unknown_names(f"{key}.environments", "environment", condition.environments, study.environments)
        for environment in study.environments:
            if environment in (condition.environments or study.environments):
                paintable = config.environments[environment].paintable
                yield from unknown_names(f"{key}.objects", f"{environment} object", condition.objects, paintable)


ANALYSIS = Analysis(
    settings=PerturbationTest,
    measurement=Measurement("perturbations", f"{__name__}.measure:measure", _jobs, _work, plays=True),
    tables={"perturbations": Table(f"{__name__}.tables:table", needs=("perturbations",))},
    figures={
        "perturbations": Figure(
            f"{__name__}.figures:perturbations",
            "The perturbation test",
            "Δr, the relative change in return when objects are repainted: 0 is none, and −1 the loss of all of it."
            " Lines are means over seeds, and bands ±1 standard deviation. Δr is undefined at a return of 0.",
            needs=("perturbations.csv",),
            one_per="study",
        ),
    },
    problems=_problems,
)
