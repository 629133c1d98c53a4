"""From the ways in which a user can give groups of agents to entries as under a config's `imported`."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from hprofile import hub, shipped
from hprofile.config.imported import as_name, is_sheet
from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.errors import HProfileError
from hprofile.importing.discovery import candidates
from hprofile.policies.agent import Agent, AnyAgent
from hprofile.policies.loading import AgentLike, load_agent
from hprofile.policies.runs import LiveRun, import_agent
from hprofile.storage.files import PathLike

RunLike = AgentLike | Mapping[int, AgentLike]  # a path may hold several runs
GroupLike = RunLike | Sequence[RunLike]
GroupsLike = GroupLike | Mapping[str, GroupLike]


class Groups(NamedTuple):
    """Groups of runs: their entries under a config's `imported`, and the agents of the runs that are in memory."""

    entries: dict[str, dict[str, object]]
    in_memory: dict[AgentName, dict[int, AnyAgent]]

    def run(self, config: Config, agent: AgentName) -> LiveRun:
        """Return one of the runs, from the config that was made of the entries."""
        imported = config.imported_run(agent)
        settings = imported.plain()
        if agent in self.in_memory:
            del settings["paths"]
            return LiveRun(Path(), imported.steps, settings, imported.environment, self.in_memory[agent].__getitem__)
        paths = dict(zip(imported.steps, imported.paths, strict=True))
        return LiveRun(
            Path(), imported.steps, settings, imported.environment, lambda step: import_agent(paths[step], imported)
        )


def groups_of(given: GroupsLike, environment: str, loading: Mapping[str, Any]) -> Groups:
    """Read a mapping from names to groups, or one bare group. `loading` is as in a config."""
    named: Mapping[Any, object]
    named = given if isinstance(given, Mapping) and not _is_run(given) else {_bare_name(given): given}
    groups = Groups({}, {})
    for title, group in named.items():
        name = as_name(str(title))
        if not name or name in groups.entries:
            raise HProfileError(f"the group {title!r} needs a name whose letters or digits set it apart.")
        members = list(group) if isinstance(group, list | tuple) else [group]
        if not members:
            raise HProfileError(f"the group {title!r} has no agents.")
        paths = [os.fspath(member) for member in members if _is_path(member)]
        if len(paths) == len(members):
            paths = list(dict.fromkeys(paths))
            source = {"sheet": paths[0]} if len(paths) == 1 and is_sheet(paths[0]) else {"checkpoints": paths}
            groups.entries[name] = {**source, **loading}
            continue
        runs = []
        for seed, run in enumerate(members):
            agents = _agents_by_step(run, f"{name}/{seed}", loading)
            groups.in_memory[AgentName(environment, name, seed)] = agents
            runs.append({"environment": environment, "seed": seed, "steps": list(agents), "paths": []})
        groups.entries[name] = {"runs": runs}
    return groups


def first_file(given: object) -> Path | None:
    """Find the first checkpoint of the first group, if that is given as paths."""
    while isinstance(given, Mapping | list | tuple) and given:
        given = next(iter(given.values() if isinstance(given, Mapping) else given))
    if not _is_path(given) or is_sheet(os.fspath(given)):
        return None
    return candidates(os.fspath(given), own_loader=True)[0].path


def _is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _is_run(value: Mapping[Any, object]) -> bool:
    return bool(value) and all(isinstance(step, Integral) for step in value)


def _bare_name(group: object) -> str:
    """Name a group after its sheet, or else after the nearest folder."""
    first = group[0] if isinstance(group, Sequence) and not isinstance(group, str) and group else group
    if not _is_path(first):
        return "agent"
    if shipped.is_name(first):
        return as_name(str(first).removeprefix(shipped.PREFIX).partition("/")[0])
    if hub.is_address(first):
        return as_name(hub.repository_name(os.fspath(first)))
    path = Path(first).expanduser().resolve()
    folder = next(place for place in (path, *path.parents) if place.is_dir())
    return as_name(path.stem if is_sheet(path.name) else folder.name) or "agent"


def _agents_by_step(run: Any, name: str, loading: Mapping[str, Any]) -> dict[int, AnyAgent]:
    """Load the agents of one `{step: agent}`. A lone agent is filed under step 1."""
    by_step = run if isinstance(run, Mapping) else {1: run}
    if not _is_run(by_step):
        raise HProfileError(
            f"a run must be a dict from whole steps to agents, but {name} has the keys {list(by_step)}."
        )
    how = {key: value for key, value in loading.items() if key not in ("loader", "step")}
    agents = {int(step): load_agent(by_step[step], **how) for step in sorted(by_step)}
    _refuse_shared_weights(agents, name)
    return {step: agent.frozen() for step, agent in agents.items()}


def _refuse_shared_weights(agents: Mapping[int, AnyAgent], name: str) -> None:
    """Stop a run that was gathered during training without copies, whose checkpoints would all be the last."""
    steps: dict[tuple[int, ...], int] = {}
    for step, agent in agents.items():
        memory = tuple(one.data_ptr() for one in agent.modules().parameters()) if isinstance(agent, Agent) else ()
        earlier = steps.setdefault(memory, step)
        if memory and agents[earlier] is not agent:
            raise HProfileError(
                f"steps {earlier} and {step} of {name} are one network, whose weights are now those of its last update."
                " Keep `copy.deepcopy(hprofile.load_agent(model))` at each step, or save checkpoints."
            )
