"""Which objects, and groups of objects, are ablated in turn."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hprofile.config.environments import Environment

MOST_OBJECTS = 12  # with more, vector features are tested in their groups

Members = dict[str, list[str]]  # of each object or group, by its name


class Ablation(NamedTuple):
    """An object or a group, and how it is taken away: "hide", "recolour", "freeze", or in a vector "hold"."""

    object: str
    members: list[str]
    intervention: str


def _groups(environment: Environment, group_of: Mapping[str, str]) -> Members:
    groups: Members = {}
    for name in environment.objects:
        groups.setdefault(group_of.get(name, name), []).append(name)
    return groups


def objects_and_groups(environment: Environment, group_of: Mapping[str, str]) -> Members:
    """Return the members of whatever `objects` can name. A group goes before a member that has its name."""
    return {name: [name] for name in environment.objects} | _groups(environment, group_of)


def chosen_objects(environment: Environment, group_of: Mapping[str, str], asked: Sequence[str] | None) -> Members:
    """Return the objects and groups that are ablated in turn. By default each object is, alone or in its group."""
    if asked is not None:
        named = objects_and_groups(environment, group_of)
        everything = {name: [name] for name in environment.objects} if "all" in asked else {}
        return everything | {name: named[name] for name in asked if name in named and name not in everything}
    found: Members = {}
    groups = _groups(environment, group_of)
    for name in environment.objects:
        group = group_of.get(name, name)
        is_in_vector = not set(groups[group]) & set(environment.paintable)
        together = len(environment.objects) > MOST_OBJECTS and len(groups[group]) > 1 and is_in_vector
        found |= {group: groups[group]} if together else {name: [name]}
    return found


def ablations_of(environment: Environment, objects: Members, interventions: Sequence[str]) -> list[Ablation]:
    """Pair each object with each of the interventions that suit it."""
    on_screen = [name for name in interventions if name != "recolour" or environment.has_colours] or ["hide"]
    return [
        Ablation(name, members, intervention)
        for name, members in objects.items()
        for intervention in (on_screen if set(members) & set(environment.paintable) else ["hold"])
    ]
