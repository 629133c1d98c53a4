"""Which objects, and groups of objects, are ablated in turn."""

from collections.abc import Mapping, Sequence

from hprofile.config.environments import Environment

MOST_OBJECTS = 12  # with more, vector features are tested in their groups

Members = dict[str, list[str]]  # of each object or group, by its name. The background has none

BACKGROUND = "background"


def _groups(environment: Environment, group_of: Mapping[str, str]) -> Members:
    groups: Members = {}
    for name in environment.objects:
        groups.setdefault(group_of.get(name, name), []).append(name)
    return groups


def _background(environment: Environment) -> Members:
    """Return what stands for all unlabeled features, under another name if an object has its own."""
    return {"unlabeled" if BACKGROUND in environment.objects else BACKGROUND: []}


def objects_and_groups(environment: Environment, group_of: Mapping[str, str]) -> Members:
    """Return the members of whatever `objects` can name. A group goes before a member that has its name."""
    return {name: [name] for name in environment.objects} | _groups(environment, group_of) | _background(environment)


def chosen_objects(environment: Environment, group_of: Mapping[str, str], asked: Sequence[str] | None) -> Members:
    """Return the objects and groups that are ablated in turn. By default each object is, alone or in its group."""
    if asked is not None:
        named = objects_and_groups(environment, group_of)
        singles = {name: [name] for name in environment.objects} | _background(environment)
        everything = singles if "all" in asked else {}
        return everything | {name: named[name] for name in asked if name in named and name not in everything}
    found: Members = {}
    groups = _groups(environment, group_of)
    for name in environment.objects:
        group = group_of.get(name, name)
        is_in_vector = not set(groups[group]) & set(environment.paintable)
        together = len(environment.objects) > MOST_OBJECTS and len(groups[group]) > 1 and is_in_vector
        found |= {group: groups[group]} if together else {name: [name]}
    return found | _background(environment)
