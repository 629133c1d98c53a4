"""Attention against reliance: what an agent loses without each object."""

import math
from collections.abc import Iterator

from hprofile.analyses.descriptor import (
    Analysis,
    Figure,
    Measurement,
    Options,
    Table,
    Work,
)
from hprofile.analyses.reliance.objects import chosen_objects, objects_and_groups
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.base import unknown_names
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.storage.digests import file_digest
from hprofile.user_sources import source_files


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    """Return an agent's one job, since all objects share the unaltered episodes."""
    settings = study.options(Reliance)
    environment = config.environments[agent.environment]
    objects = chosen_objects(environment, config.object_groups(study), settings.objects)
    if not objects or (settings.seeds and agent.seed not in settings.seeds):
        return {}
    own = settings.model_dump(mode="json", exclude={"objects", "seeds"})
    own["max_steps"] = settings.max_steps or config.evaluation.max_steps
    own["budget"] = settings.budget_in(environment)
    options = {
        "reliance": own,
        "objects": objects,
        "seed": config.evaluation.seed,
        "act": config.evaluation.act,
        "examples": agent
        == next(one for one in study.members(*agent[:2]) if one.seed in (settings.seeds or [one.seed])),
        "code": [file_digest(path) for path in source_files(settings.interventions)],
    }
    return {"games": options}


def _work(options: Options, checkpoints: int) -> Work:
    """Count the budget, or the first round of the longest episodes if that is more, and as much again for the rest."""
    settings = Reliance(**options["reliance"])
    conditions = 5 + (2 + len(settings.extras)) * min(len(options["objects"]), 32)
    longest = conditions * (settings.episodes or 8) * settings.step_limit
    most = longest / (settings.episodes or 8) * (settings.max_episodes or math.inf)
    tested = min(settings.checkpoints or checkpoints, checkpoints)
    return Work(steps=(tested + 1) * min(max(settings.budget or 0, longest), most))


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
        plays=True,
        version=2,
    ),
    tables={
        "reliance": Table(f"{__name__}.tables:table", needs=("trajectories", "reliance")),
        "reliance_interventions": Table(f"{__name__}.tables:interventions", needs=("reliance",)),
        "reliance_comparisons": Table(
            f"{__name__}.tables:comparisons",
            needs=("reliance",),
            applies=lambda study: len({study.group(agent) for agent in study.agents()}) > 1,
        ),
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
            "What each object costs",
            "The part of its skill that the last checkpoint loses when an object is given a false but realistic value,"
            " and when it is taken away. Each agent has a mark with its confidence interval, and an arrow where that"
            " goes beyond the axis. Beside the losses are the object's shares of attention.",
            needs=("reliance.csv",),
            shows=_is_tested,
        ),
    },
    findings=f"{__name__}.findings:findings",
    problems=_problems,
)
