"""Finding the checkpoints in a file, a folder or a glob, and what their paths say about them."""

import glob
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hprofile import hub, shipped
from hprofile.errors import HProfileError, HProfileWarning, unknown
from hprofile.importing import zips

_FIELDS = {"seed": r"\d+", "step": r"\d+", "group": r"[^/]+", "environment": r"[^/]+"}
_NATIVE_SUFFIXES = (".zip", ".safetensors", ".onnx")
_LOADER_SUFFIXES = (*_NATIVE_SUFFIXES, ".pt", ".pth", ".ckpt", ".tar", ".npz", ".cleanrl_model")
_NOT_AGENTS = ("resume.safetensors", "evaluations.npz", "train_eval_metrics.zip")
_SIDECAR_SUFFIXES = (".pkl", ".csv", ".json", ".yml", ".yaml", ".txt", ".log")
_COUNT = r"((?<![^\W_])\d+(?:\.\d+)?e\+?0?\d|\d+(?:\.0)?)"  # Python writes a float as 1000000.0, or as 1e+06
_NAMED_STEP = re.compile(rf"{_COUNT}[_-]?steps?$|steps?[_=-]?{_COUNT}$", re.IGNORECASE)
_TOKEN = re.compile(r"(\{\w*\}|\*\*/|\*|\?|\[[^\]]+\])")


class Candidate(NamedTuple):
    """A checkpoint, with what is known so far of its run, seed, step, group and environment."""

    path: Path
    run: str  # what the paths of one run have in common, unless the seed is known
    seed: int | None = None
    step: int | None = None
    group: str | None = None
    environment: str | None = None


def _natural_key(text: str | Path) -> list[Any]:
    """Return a sort key that puts run_2 before run_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(text)))]


def _is_checkpoint(path: Path, suffixes: Sequence[str]) -> bool:
    return path.suffix.lower() in suffixes and path.name not in _NOT_AGENTS and not path.name.startswith(".")


def _in_folder(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """List a folder's checkpoints, or else those of its numbered folders, such as RL Zoo's `Env_1` and `Env_2`."""
    if found := [path for path in folder.glob("*") if _is_checkpoint(path, suffixes) and not path.is_dir()]:
        return found
    found = [path for path in folder.glob("*/*") if _is_checkpoint(path, suffixes) and not path.is_dir()]
    names = sorted({path.parent.name for path in found})
    if len({re.sub(r"\d+$", "", name) for name in names}) > 1:
        raise HProfileError(
            f"the folders in {folder} ({', '.join(names)}) do not look like seeds of one experiment. Name one of"
            f" them, or write {folder / '{group}'} if each is a group, or {folder / '*'} if each is a seed."
        )
    return found


class _Match(NamedTuple):
    path: Path
    fields: dict[str, str]
    fixed: int  # how many of the path's parts come before the pattern's first wildcard
    step_part: int | None = None  # which of them holds {step}


def _matches(pattern: str) -> Iterator[_Match]:
    if Path(pattern).exists():
        yield _Match(Path(pattern), {}, len(Path(pattern).parts))
        return
    tokens = _TOKEN.split(Path(pattern).as_posix())
    wild = exact = ""  # the pattern as a glob, and as a regular expression that captures its fields
    for token in tokens:
        if re.fullmatch(r"\{\w*\}", token):
            if (field := token[1:-1]) not in _FIELDS:
                raise HProfileError(f"{pattern}: {unknown('field', field, _FIELDS)}")
            wild = wild.removesuffix("*") + "*"
            exact += f"(?P={field})" if f"(?P<{field}>" in exact else f"(?P<{field}>{_FIELDS[field]})"
        else:
            wild += "" if token == "*" and wild.endswith("*") else token
            special = {"**/": "(?:.*/)?", "*": "[^/]*?"}.get(token, "[^/]" if token[:1] in ("?", "[") else None)
            exact += special or re.escape(token)
    for path in map(Path, glob.glob(wild, recursive=True)):  # noqa: PTH207
        if match := re.fullmatch(exact, path.as_posix()):
            fields = match.groupdict()
            step_part = match.string.count("/", 0, match.start("step")) if "step" in fields else None
            yield _Match(path, fields, tokens[0].count("/"), step_part)


def _step_of(named: re.Match[str]) -> int:
    return round(float(named[1] or named[2]))


def _candidate(path: Path, match: _Match) -> Candidate:
    """Work out a checkpoint's run. That is its folder, unless each step has one, as in `run/step_100/model.zip`."""
    known: dict[str, Any] = {key: int(text) if key in ("seed", "step") else text for key, text in match.fields.items()}
    folders = dict(enumerate(path.parent.as_posix().split("/")))
    if match.step_part in folders:
        del folders[match.step_part]
    elif not _NAMED_STEP.search(path.stem):
        wild = [part for part, name in folders.items() if part >= match.fixed and name not in match.fields.values()]
        for part in reversed([*wild, len(folders) - 1]):
            if named := _NAMED_STEP.fullmatch(folders[part]):
                known.setdefault("step", _step_of(named))
                del folders[part]
                break
    return Candidate(path, "/".join(folders.values()), **known)


def candidates(pattern: str, own_loader: bool, skip_sidecars: bool = False) -> list[Candidate]:
    """Find the checkpoints in a file, a folder or a glob.

    A glob that ends in * takes only files that look like checkpoints. `skip_sidecars` does the same for a path from a
    glob that the shell has expanded.
    """
    if shipped.is_name(pattern):
        return [Candidate(path, path.name) for path in shipped.files(pattern)]
    suffixes = _LOADER_SUFFIXES if own_loader else _NATIVE_SUFFIXES
    found = []
    pattern = str(Path(hub.local(pattern)).expanduser())
    for match in _matches(pattern):
        if match.path.is_dir():
            paths = _in_folder(match.path, suffixes)
            if not paths and Path(f"{pattern}.zip").is_file():  # as in a clone from the Hub, beside its own contents
                paths = [Path(f"{pattern}.zip")]
            found += [_candidate(path, match) for path in paths]
        elif (
            skip_sidecars
            and not own_loader
            and (match.path.suffix in _SIDECAR_SUFFIXES or match.path.name in _NOT_AGENTS)
        ):
            return []
        elif not pattern.endswith(("*", "}")) or _is_checkpoint(match.path, suffixes):
            found.append(_candidate(match.path, match))
    if not found:
        there = Path(pattern).is_dir()
        cure = f"It holds no {' or '.join(_NATIVE_SUFFIXES)} file." if there else f"Paths start from {Path.cwd()}."
        raise HProfileError(f"found no checkpoint at {pattern}. {cure}" + " Other kinds need a loader." * there)
    return sorted(set(found), key=lambda candidate: _natural_key(candidate.path))


def with_seeds(found: Sequence[Candidate]) -> list[Candidate]:
    """Assign seeds to one group's checkpoints.

    A seed comes from `seed_3` in the path. Otherwise each folder is a run, with the last number in its name.
    """
    if all(candidate.seed is not None for candidate in found):
        return list(found)
    if missing := [c.path for c in found if c.seed is None and any(other.seed is not None for other in found)]:
        raise HProfileError(f"{missing[0]} has no seed, though others of its group do. Give one for each.")
    runs = sorted({candidate.run for candidate in found}, key=_natural_key)
    named = [re.findall(r"seed[_=-]?(\d+)", candidate.path.as_posix(), re.IGNORECASE) for candidate in found]
    if all(named):
        seeded = [candidate._replace(seed=int(seeds[-1])) for candidate, seeds in zip(found, named, strict=True)]
        if len({(file.run, file.seed) for file in seeded}) == len({file.seed for file in seeded}):  # one run a seed
            return seeded
    endings = [int(match[1]) for run in runs if (match := re.search(r"(?:^|[_/-]|run)(\d{1,6})$", run))]
    seeds = dict(zip(runs, endings if len(set(endings)) == len(runs) else range(len(runs)), strict=True))
    return [candidate._replace(seed=seeds[candidate.run]) for candidate in found]


def _steps_from_names(paths: Sequence[Path]) -> dict[Path, int]:
    """Read each step from the one number in which otherwise equal file names differ."""
    pieces = [_natural_key(path.name) for path in paths]
    if len(paths) < 2 or len({tuple(parts[::2]) for parts in pieces}) > 1:
        return {}
    varying = [column for column in zip(*(parts[1::2] for parts in pieces), strict=True) if len(set(column)) > 1]
    return dict(zip(paths, varying[0], strict=True)) if len(varying) == 1 else {}


def _recorded_step(path: Path, own_loader: bool) -> int | None:
    try:
        return zips.steps_of(path)
    except HProfileError:
        if own_loader:  # its zips need not be SB3's
            return None
        raise


def by_step(found: Sequence[Candidate], own_loader: bool) -> dict[int, Path]:
    """Order one run's checkpoints. A step is the given one, or else the name's, or else the one in the zip."""
    steps = {candidate.path: candidate.step for candidate in found if candidate.step is not None}
    if len(steps) < len({candidate for candidate in found if candidate.step is not None}):
        raise HProfileError(f"a checkpoint in {found[0].path.parent} is listed with two steps.")
    rest = [path for path in dict.fromkeys(candidate.path for candidate in found) if path not in steps]
    if len(steps) + len(rest) > 1:  # it was picked for its score, so it would bias the curve
        rest = [path for path in rest if path.stem != "best_model"]
    named = {path: match for path in rest if (match := _NAMED_STEP.search(path.stem))}
    if len(prefixes := sorted({path.stem[: match.start()] for path, match in named.items()})) > 1:
        raise HProfileError(
            f"{found[0].path.parent} holds several runs ({'*, '.join(prefixes[:4])}*). Pick one with a glob, or tell"
            " them apart in it with {seed} or {group}."
        )
    steps |= {path: _step_of(match) for path, match in named.items()}
    marked = set(steps.values())
    rest = [path for path in rest if path not in named]
    numbered = _steps_from_names(rest)
    for path in rest:
        step = _recorded_step(path, own_loader)
        step = numbered.get(path) if step is None else step
        if step is None and len({*steps, *rest}) > 1:
            raise HProfileError(f"cannot tell the step of {path}. Mark it in the glob with {{step}}, or use a sheet.")
        if step is None:
            message = f"{path} does not say how long it was trained, so it is filed under step 1. Give its `step`."
            warnings.warn(message, HProfileWarning, stacklevel=2)
        if step not in marked:  # a final model can repeat the last checkpoint's step
            steps[path] = 1 if step is None else step
    ordered: dict[int, Path] = {}
    for path, step in sorted(steps.items(), key=lambda item: item[1]):
        zips.check_file(path)
        if ordered.setdefault(step, path) != path:
            raise HProfileError(
                f"{ordered[step]} and {path} are both at step {step:,} of one run. Tell them apart with a seed, a"
                " group or a step: as {seed}, {group} or {step} in the glob, or in a sheet."
            )
    if 0 in ordered and (trained := _recorded_step(ordered[0], own_loader)):
        raise HProfileError(
            f"{ordered[0]} is at step 0, and so would stand for the untrained agent, but it has been trained for"
            f" {trained:,} steps. Give its true step, as `step` for a lone file, or else in a sheet."
        )
    return ordered
