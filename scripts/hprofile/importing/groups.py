"""From an entry under `imported` to its groups of runs."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hprofile import hub
from hprofile.config.imported import CheckpointFiles, Import, as_name
from hprofile.errors import HProfileError, unknown
from hprofile.importing.discovery import Candidate, by_step, candidates, with_seeds
from hprofile.importing.sheets import read_sheet


def _candidates(entry: Import) -> Iterator[Candidate]:
    for pattern in entry.checkpoints or ():
        yield from candidates(pattern, bool(entry.loader), skip_sidecars=len(entry.checkpoints or ()) > 1)
    if entry.sheet:
        yield from _sheet_candidates(Path(entry.sheet).expanduser(), bool(entry.loader))


def find_groups(entry: Import, name: str, environments: Sequence[str]) -> dict[str, Import]:
    """Find an entry's checkpoints on the disk. They are one group, `name`, unless a sheet or a glob names others."""
    if entry.runs:
        return {name: entry}
    default = entry.environment or (environments[0] if len(environments) == 1 else None)
    members: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for found in _candidates(entry):
        environment = found.environment or default
        if environment is None:
            raise HProfileError(f"say which 'environment' its agents play: {', '.join(environments)}.")
        if environment not in environments:
            raise HProfileError(unknown("environment", environment, environments))
        given = {key: getattr(entry, key) for key in ("seed", "step") if getattr(found, key) is None}
        members[found.group or name, environment].append(found._replace(**given))
    if not members:
        raise HProfileError("none of these files is a checkpoint.")
    names = _file_names([group for group, _ in members])
    runs = defaultdict(list)
    for (group, environment), listed in members.items():
        listed = with_seeds(listed)
        for seed in sorted({found.seed or 0 for found in listed}):
            paths = by_step([found for found in listed if found.seed == seed], bool(entry.loader))
            run = CheckpointFiles(environment=environment, seed=seed, steps=[*paths], paths=[*map(str, paths.values())])
            runs[names[group]].append(run)
    return {group: Import(runs=runs[group], **entry.loading) for group in runs}


def _sheet_candidates(sheet: Path, own_loader: bool) -> Iterator[Candidate]:
    """Yield a sheet's checkpoints. A row's path starts from the sheet's folder, or else from the working directory."""
    for row in read_sheet(sheet):
        path = hub.local(row.path)
        spellings = dict.fromkeys([path, path.replace("\\", "/"), unicodedata.normalize("NFC", path)])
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
