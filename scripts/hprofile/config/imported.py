"""An entry under `imported`: agents that were trained elsewhere. See docs/own-agents.md."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from hprofile.config.base import Natural, Settings, Several
from hprofile.config.discovery import Candidate, by_step, candidates, with_seeds
from hprofile.config.environments import AnyEnvironment
from hprofile.config.sheets import read_sheet
from hprofile.config.user_code import Function, local_file
from hprofile.errors import HProfileError, unknown


class Loading(Settings):
    loader: Function | None = None  # from a path to an Agent
    allow_pickle: bool = False
    vecnormalize: Literal[False] | str | None = None  # by default the statistics beside each zip

    @model_validator(mode="after")
    def _statistics_are_used(self) -> Self:
        if self.vecnormalize and self.loader:
            raise ValueError("'vecnormalize' is for SB3 zips. A loader gives its agent a `preprocess` itself.")
        if self.vecnormalize and not Path(self.vecnormalize).is_file():
            raise ValueError(f"vecnormalize: there is no file {self.vecnormalize}.")
        return self

    @property
    def loading(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Loading.model_fields}


class Checkpoints(Settings):
    """One run, in the order of its steps."""

    environment: str
    seed: Natural
    steps: list[Natural]
    paths: list[str]


class Import(Loading):
    """As the user writes it. `groups` turns it into one for each group, with only `runs`."""

    derived = ("runs",)

    checkpoints: Several[str] | None = None
    sheet: str | None = None
    environment: str | None = None
    seed: Natural | None = None
    step: Natural | None = None
    runs: list[Checkpoints] = []  # noqa: RUF012

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.checkpoints, self.sheet, self.runs))) != 1:
            raise ValueError("give either 'checkpoints' or a 'sheet'.")
        return self

    def _candidates(self) -> Iterator[Candidate]:
        for pattern in self.checkpoints or ():
            yield from candidates(pattern, bool(self.loader), sift=len(self.checkpoints or ()) > 1)
        if self.sheet:
            yield from _listed(Path(self.sheet).expanduser(), bool(self.loader))

    def groups(self, name: str, environments: Sequence[str]) -> dict[str, Self]:
        """Look at the disk. `name` is the group's, unless the sheet or the glob gives others."""
        if self.runs:
            return {name: self}
        default = self.environment or (environments[0] if len(environments) == 1 else None)
        members: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
        for found in self._candidates():
            environment = found.environment or default
            if environment is None:
                raise HProfileError(f"say which 'environment' its agents play: {', '.join(environments)}.")
            if environment not in environments:
                raise HProfileError(unknown("environment", environment, environments))
            given = {key: getattr(self, key) for key in ("seed", "step") if getattr(found, key) is None}
            members[found.group or name, environment].append(found._replace(**given))
        if not members:
            raise HProfileError("none of these files is a checkpoint.")
        names, runs = _file_names([group for group, _ in members]), defaultdict(list)
        for (group, environment), listed in members.items():
            listed = with_seeds(listed)
            for seed in sorted({found.seed or 0 for found in listed}):
                paths = by_step([found for found in listed if found.seed == seed], bool(self.loader))
                run = Checkpoints(environment=environment, seed=seed, steps=[*paths], paths=[*map(str, paths.values())])
                runs[names[group]].append(run)
        return {group: type(self)(runs=runs[group], **self.loading) for group in runs}


def _listed(sheet: Path, own_loader: bool) -> Iterator[Candidate]:
    """A row's path starts from the sheet's folder, or else from the working directory."""
    for row in read_sheet(sheet):
        spellings = dict.fromkeys([row.path, row.path.replace("\\", "/"), unicodedata.normalize("NFC", row.path)])
        places = [folder / Path(path).expanduser() for folder in (sheet.parent, Path()) for path in spellings]
        failures = []
        for place in dict.fromkeys(places):
            try:
                found = candidates(str(place), own_loader)
                break
            except HProfileError as error:
                failures.append(error)
        else:
            raise HProfileError(f"{sheet}, line {row.line}: {failures[0]}")
        given = {key: value for key, value in row._asdict().items() if value is not None}
        del given["line"], given["path"]
        if place.is_file():  # only seeds tell such rows' runs apart
            given["run"] = ""
        yield from (candidate._replace(**given) for candidate in found)


def as_name(text: str) -> str:
    """A group's name becomes a folder's, so `PPO (tuned)` is `PPO_tuned`."""
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", text)).strip("_-")[:64]


def _file_names(groups: Sequence[str]) -> dict[str, str]:
    names = {group: as_name(group) for group in groups}
    taken: dict[str, str] = {}
    for group, name in names.items():
        if not name:
            raise HProfileError(f"the group {group!r} needs a letter or a digit in its name.")
        if taken.setdefault(name.lower(), group) != group:
            raise HProfileError(
                f"the groups {taken[name.lower()]!r} and {group!r} differ only in case or punctuation. Spell them"
                " alike, or further apart."
            )
    return names


def is_sheet(path: Any) -> bool:
    return isinstance(path, str) and path.lower().endswith((".csv", ".tsv", ".txt", ".xlsx"))


def _shorthand(value: Any) -> Any:
    if isinstance(value, Mapping | Import):
        return value
    return {"sheet" if is_sheet(value) else "checkpoints": value}


AnyImport = Annotated[Import, BeforeValidator(_shorthand)]


class Imported(Loading):
    """Everything that decides an imported agent: the counterpart of `Training`."""

    environment: AnyEnvironment
    seed: Natural
    steps: list[Natural]
    paths: list[str]

    @property
    def last_file(self) -> Path:
        return Path(self.paths[-1]).resolve()

    @property
    def files(self) -> list[Path]:
        """Its checkpoints, the statistics that `allow_pickle` reads beside them, and a loader's source."""
        paths = [Path(path) for path in self.paths]
        for folder in dict.fromkeys(path.parent for path in paths if self.allow_pickle):
            paths += sorted([*folder.glob("*.pkl"), *folder.glob("*/vecnormalize.pkl")])
        paths = [path for path in paths if path.suffix != ".pkl" or "replay_buffer" not in path.name]
        return [*paths, *(Path(path) for path in (self.vecnormalize, local_file(self.loader)) if path)]
