"""Attention against reliance: what an agent loses without each object."""

from collections.abc import Iterator
from typing import Any

from hprofile.config.base import unknown_names
from hprofile.config.catalog.kinds import OVERHEAD, Experiment, Figure, Table, playing_minutes
from hprofile.config.study import AgentName, Study
from hprofile.config.workflow import Config

MOST_OBJECTS = 12  # with more, vector features are tested in their groups


def _groups(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    group_of = config.object_groups(study)
    for name in config.environments[environment].objects:
        groups.setdefault(group_of[name], []).append(name)
    return groups


def _named(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    """Whatever `objects` can name. A group goes before a member that has its name."""
    return {name: [name] for name in config.environments[environment].objects} | _groups(config, study, environment)


def default_objects(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    """Every object once, alone or in its group."""
    settings, group_of = config.environments[environment], config.object_groups(study)
    groups, found = _groups(config, study, environment), dict[str, list[str]]()
    for name in settings.objects:
        members = groups[group_of[name]]
        together = (
            len(settings.objects) > MOST_OBJECTS and len(members) > 1 and not set(members) & {*settings.paintable}
        )
        found |= {group_of[name]: members} if together else {name: [name]}
    return found


def tested(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    """The objects and groups that are taken away in turn, each with its members."""
    assert study.reliance is not None
    asked, named = study.reliance.objects, _named(config, study, environment)
    if asked is None:
        return default_objects(config, study, environment)
    everything = {name: [name] for name in config.environments[environment].objects} if "all" in asked else {}
    return everything | {name: named[name] for name in asked if name in named and name not in everything}


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, dict[str, Any]]:
    """One job, since all objects share the unaltered games. Thresholds are left out, so that changing one is cheap."""
    settings = study.reliance
    assert settings is not None
    objects = tested(config, study, agent.environment)
    if not objects or (settings.seeds and agent.seed not in settings.seeds):
        return {}
    paintable = set(config.environments[agent.environment].paintable)
    conditions = [
        {"object": name, "members": members, "intervention": intervention}
        for name, members in objects.items()
        for intervention in (settings.interventions if paintable & set(members) else ["hold"])
    ]
    evaluation = config.evaluation.plain() | settings.model_dump(include={"episodes", "max_steps"}, exclude_none=True)
    options = {"evaluation": evaluation | {"checkpoints": settings.checkpoints}, "conditions": conditions}
    return {
        "games": options | {"colour": list(settings.colour), "replays": settings.replays, "span": study.dataset.span}
    }


def _problems(config: Config, study: Study) -> Iterator[str]:
    assert study.reliance is not None
    names = dict.fromkeys(name for each in study.environments for name in (*_named(config, study, each), "all"))
    yield from unknown_names("reliance.objects", "object or group", study.reliance.objects, names)
    seeds = sorted({agent.seed for agent in study.agents()})
    yield from unknown_names("reliance.seeds", "seed", study.reliance.seeds, seeds)


def _minutes(options: dict[str, Any], checkpoints: int) -> float:
    games = options["evaluation"] | {"episodes": options["evaluation"]["episodes"] + options["replays"]}
    return OVERHEAD + (playing_minutes(games, checkpoints) - OVERHEAD) * (3 + len(options["conditions"]))


def _is_tested(config: Config, study: Study, environment: str) -> bool:
    return any(_jobs(config, study, agent) for agent in study.agents([environment]))


EXPERIMENTS = {"reliance": Experiment("reliance:run", "reliance", _jobs, _problems, _minutes, needs_dataset=True)}

TABLES = {
    "reliance": Table("reliance:table", ("trajectories", "reliance"), "reliance", "reliance:findings"),
    "reliance_interventions": Table("reliance:interventions", ("reliance",), "reliance"),
    "reliance_methods": Table("reliance:methods", ("trajectories", "reliance"), "reliance"),
}

FIGURES = {
    "reliance": Figure(
        "reliance:figure",
        "Attention against reliance",
        "At each agent's last checkpoint. Above: what it loses when one object is hidden, recoloured or frozen, or its"
        " features are held at their means, and how far its actions change in the same states. A loss of 100% is all"
        " that it gains over playing without skill. Bars are confidence intervals over paired games, and the widest"
        " run off the axes. Below: each object's largest loss against its share. The dashed lines are the smallest"
        " loss that matters and an even share. A flag needs the object's whole interval inside a shaded corner.",
        ("reliance.csv", "reliance_interventions.csv"),
        requires="reliance",
        shows=_is_tested,
    ),
}
