"""Which objects, and groups of objects, are taken away in turn."""

from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.root import Config
from hprofile.config.study import Study

MOST_OBJECTS = 12  # with more, vector features are tested in their groups


def _groups(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    group_of = config.object_groups(study)
    for name in config.environments[environment].objects:
        groups.setdefault(group_of[name], []).append(name)
    return groups


def objects_and_groups(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    """Give the members of whatever `objects` can name. A group goes before a member that has its name."""
    return {name: [name] for name in config.environments[environment].objects} | _groups(config, study, environment)


def default_objects(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    """Give every object once, alone or in its group."""
    settings, group_of = config.environments[environment], config.object_groups(study)
    groups, found = _groups(config, study, environment), dict[str, list[str]]()
    for name in settings.objects:
        members = groups[group_of[name]]
        together = (
            len(settings.objects) > MOST_OBJECTS and len(members) > 1 and not set(members) & {*settings.paintable}
        )
        found |= {group_of[name]: members} if together else {name: [name]}
    return found


def chosen_objects(config: Config, study: Study, environment: str) -> dict[str, list[str]]:
    """Give the objects and groups that are taken away in turn, each with its members."""
    asked, named = study.options(Reliance).objects, objects_and_groups(config, study, environment)
    if asked is None:
        return default_objects(config, study, environment)
    everything = {name: [name] for name in config.environments[environment].objects} if "all" in asked else {}
    return everything | {name: named[name] for name in asked if name in named and name not in everything}
