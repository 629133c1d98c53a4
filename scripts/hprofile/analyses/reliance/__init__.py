"""Attention against reliance: what an agent loses without each object."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import (
    CONSTANT_DATASET,
    Analysis,
    Figure,
    Measurement,
    Options,
    Table,
    Work,
    steps_played,
)
from hprofile.analyses.reliance.objects import chosen_objects, objects_and_groups
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.base import unknown_names
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    """Give an agent one job, since all objects share the unaltered games.

    The thresholds are left out of its options, so that changing one plays nothing again.
    """
    settings = study.options(Reliance)
    objects = chosen_objects(config, study, agent.environment)
    if not objects or (settings.seeds and agent.seed not in settings.seeds):
        return {}
    paintable = set(config.environments[agent.environment].paintable)
    conditions = [
        {"object": name, "members": members, "intervention": intervention}
        for name, members in objects.items()
        for intervention in (settings.interventions if paintable & set(members) else ["hold"])
    ]
    own_evaluation = settings.model_dump(include={"episodes", "max_steps"}, exclude_none=True)
    options = {
        "evaluation": config.evaluation.plain() | own_evaluation | {"checkpoints": settings.checkpoints},
        "conditions": conditions,
        "colour": list(settings.colour),
        "replays": settings.replays,
        "span": study.dataset.span,
    }
    return {"games": options}


def _work(options: Options, checkpoints: int) -> Work:
    """Count the games of the conditions, the unaltered ones, and those of random and of untrained play."""
    games = options["evaluation"] | {"episodes": options["evaluation"]["episodes"] + options["replays"]}
    return Work(steps=steps_played(games, checkpoints) * (3 + len(options["conditions"])))


def _problems(config: Config, study: Study) -> Iterator[str]:
    settings = study.options(Reliance)
    names = [name for environment in study.environments for name in objects_and_groups(config, study, environment)]
    yield from unknown_names(".objects", "object or group", settings.objects, dict.fromkeys([*names, "all"]))
    yield from unknown_names(".seeds", "seed", settings.seeds, sorted({agent.seed for agent in study.agents()}))


def _is_tested(config: Config, study: Study, environment: str) -> bool:
    return any(_jobs(config, study, agent) for agent in study.agents([environment]))


ANALYSIS = Analysis(
    settings=Reliance,
    measurement=Measurement("reliance", f"{__name__}.measure:measure", _jobs, _work, CONSTANT_DATASET, plays=True),
    tables={
        "reliance": Table(f"{__name__}.tables:table", needs=("trajectories", "reliance")),
        "reliance_interventions": Table(f"{__name__}.tables:interventions", needs=("reliance",)),
        "reliance_methods": Table(f"{__name__}.tables:methods", needs=("trajectories", "reliance")),
    },
    figures={
        "reliance": Figure(
            f"{__name__}.figures:figure",
            "Attention against reliance",
            "At each agent's last checkpoint. Above: what it loses when one object is hidden, recoloured or frozen,"
            " or its features are held at their means, and how far its actions change in the same states. A loss of"
            " 100% is all that it gains over playing without skill. Bars are confidence intervals over paired games,"
            " and the widest run off the axes. Below: each object's largest loss, recolouring aside, against its"
            " share. The dashed lines are the smallest loss that matters and an even share. A flag needs the object's"
            " whole interval inside a shaded corner.",
            needs=("reliance.csv", "reliance_interventions.csv"),
            shows=_is_tested,
        ),
    },
    findings=f"{__name__}.figures:findings",
    problems=_problems,
)
