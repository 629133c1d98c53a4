"""From the ways in which a user can give groups of agents to entries as under a config's `imported`."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from hprofile import hub, shipped
from hprofile.config.imported import as_name, is_sheet
from hprofile.errors import HProfileError
from hprofile.importing.discovery import candidates
from hprofile.policies.agent import Agent
from hprofile.policies.loading import load_agent


class Groups(NamedTuple):
    """The entries of some groups, and the agents that are in memory, by the made-up paths that stand for them."""

    entries: dict[str, dict[str, Any]]
    in_memory: dict[str, Agent]


def groups_of(given: Any, environment: str, loading: Mapping[str, Any]) -> Groups:
    """Read a mapping from names to groups, or one bare group. `loading` is as in a config."""
    if not isinstance(given, Mapping) or _is_run(given):
        given = {_bare_name(given): given}
    groups = Groups({}, {})
    for title, group in given.items():
        name = as_name(str(title))
        if not name or name in groups.entries:
            raise HProfileError(f"the group {title!r} needs a name whose letters or digits set it apart.")
        members = list(group) if isinstance(group, list | tuple) else [group]
        if not members:
            raise HProfileError(f"the group {title!r} has no agents.")
        if all(map(_is_path, members)):
            paths = list(dict.fromkeys(map(os.fspath, members)))
            source = {"sheet": paths[0]} if len(paths) == 1 and is_sheet(paths[0]) else {"checkpoints": paths}
            groups.entries[name] = source | dict(loading)
            continue
        runs = [_run(run, f"{name}/{seed}", groups.in_memory, loading) for seed, run in enumerate(members)]
        groups.entries[name] = {"runs": [run | {"environment": environment, "seed": i} for i, run in enumerate(runs)]}
    return groups


def first_file(given: Any) -> Path | None:
    """Find the first checkpoint of the first group, if that is given as paths."""
    while isinstance(given, Mapping | list | tuple) and given:
        given = next(iter(given.values() if isinstance(given, Mapping) else given))
    is_files = _is_path(given) and not is_sheet(os.fspath(given))
    return candidates(os.fspath(given), own_loader=True)[0].path if is_files else None


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_run(value: Mapping[Any, Any]) -> bool:
    return bool(value) and all(isinstance(step, Integral) for step in value)


def _bare_name(group: Any) -> str:
    """Name a group after its sheet, or else after the nearest folder."""
    first = group[0] if isinstance(group, Sequence) and not isinstance(group, str) and group else group
    if not _is_path(first):
        return "agent"
    if shipped.is_name(first):
        return as_name(str(first).removeprefix(shipped.PREFIX).partition("/")[0])
    if hub.is_address(first):
        return as_name(hub.repository_name(first))
    path = Path(first).expanduser().resolve()
    folder = next(place for place in (path, *path.parents) if place.is_dir())
    return as_name(path.stem if is_sheet(path.name) else folder.name) or "agent"


def _run(run: Any, name: str, in_memory: dict[str, Agent], loading: Mapping[str, Any]) -> dict[str, Any]:
    """Give the steps and the made-up paths of one `{step: agent}`. A lone agent is filed under step 1."""
    run = run if isinstance(run, Mapping) else {1: run}
    if not _is_run(run):
        raise HProfileError(f"a run must be a dict from whole steps to agents, but {name} has the keys {list(run)}.")
    paths = {int(step): f"<memory>/{name}/{step}" for step in sorted(run)}
    for step, path in paths.items():
        in_memory[path] = load_agent(
            run[step], loading.get("allow_pickle", False), loading.get("vecnormalize")
        ).frozen()
    return {"steps": list(paths), "paths": list(paths.values())}
