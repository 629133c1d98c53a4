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
from hprofile.analyses.reliance.objects import ablations_of, chosen_objects, objects_and_groups
from hprofile.analyses.reliance.settings import Reliance, rounds
from hprofile.config.base import unknown_names
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    """Give an agent one job, since all objects share the unaltered games.

    The thresholds only say when to stop adding games. They are outside the recipe, so changing one plays nothing again.
    """
    settings = study.options(Reliance)
    environment = config.environments[agent.environment]
    objects = chosen_objects(environment, config.object_groups(study), settings.objects)
    if not objects or (settings.seeds and agent.seed not in settings.seeds):
        return {}
    conditions = [ablation._asdict() for ablation in ablations_of(environment, objects, settings.interventions)]
    own_evaluation = settings.model_dump(include={"episodes", "max_steps"}, exclude_none=True)
    options = {
        "evaluation": config.evaluation.plain() | own_evaluation | {"checkpoints": settings.checkpoints},
        "conditions": conditions,
        "colour": list(settings.colour),
        "replays": settings.replays,
        "span": study.dataset.span,
    }
    options["stopping"] = settings.model_dump(include={"episodes", "max_episodes", "smallest_loss", "confidence"})
    return {"games": options | settings.model_dump(include={"max_episodes"})}


def _work(options: Options, checkpoints: int) -> Work:
    """Count the games of the conditions, the unaltered ones, and those of random and of untrained play."""
    most = rounds(Reliance(**options["stopping"]), options["evaluation"]["episodes"])[-1]
    games = options["evaluation"] | {"episodes": most + options["replays"]}
    return Work(steps=steps_played(games, checkpoints) * (3 + len(options["conditions"])))


def _problems(config: Config, study: Study) -> Iterator[str]:
    settings = study.options(Reliance)
    group_of = config.object_groups(study)
    names = [name for key in study.environments for name in objects_and_groups(config.environments[key], group_of)]
    yield from unknown_names(".objects", "object or group", settings.objects, dict.fromkeys([*names, "all"]))
    yield from unknown_names(".seeds", "seed", settings.seeds, sorted({agent.seed for agent in study.agents()}))


def _is_tested(config: Config, study: Study, environment: str) -> bool:
    return any(_jobs(config, study, agent) for agent in study.agents([environment]))


ANALYSIS = Analysis(
    settings=Reliance,
    measurement=Measurement(
        "reliance",
        f"{__name__}.measure:measure",
        _jobs,
        _work,
        CONSTANT_DATASET,
        plays=True,
        version=2,
        outside_recipe=("stopping",),
    ),
    tables={
        "reliance": Table(f"{__name__}.tables:table", needs=("trajectories", "reliance")),
        "reliance_interventions": Table(f"{__name__}.tables:interventions", needs=("reliance",)),
        "reliance_methods": Table(f"{__name__}.tables:methods", needs=("trajectories", "reliance")),
        "reliance_across_agents": Table(
            f"{__name__}.tables:across_agents",
            needs=("trajectories", "reliance"),
            applies=lambda study: any(len(study.agents([name])) > 3 for name in study.environments),
        ),
    },
    figures={
        "reliance": Figure(
            f"{__name__}.figures:figure",
            "Attention against reliance",
            "What the last checkpoint loses when one object is taken away, as a part of all that it gains over play"
            " without skill. A bar is the mean over agents. Each agent has a dot, with its interval over paired games."
            " The dashed line is the smallest loss that matters. Beside it are the object's shares of attention.",
            needs=("trajectories", "reliance.csv"),
            shows=_is_tested,
        ),
    },
    findings=f"{__name__}.findings:findings",
    problems=_problems,
)
