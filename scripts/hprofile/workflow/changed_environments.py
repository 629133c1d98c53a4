"""Noticing that an environment has changed since the agents in the store were trained in it.

A run's name in the store covers an environment's settings, but not the user's code behind them. So each run has a
record of that code, without its comments, and of some random play, which also shows a change in a data file or a
package. Either can tell that the environment has changed. Neither can tell that a change is harmless, so the user does.
"""

import itertools
import json
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hprofile.config.custom import CustomEnvironment, without_labels
from hprofile.config.environments import Environment
from hprofile.config.training import Training
from hprofile.errors import HProfileError
from hprofile.storage.files import read_json, write_json
from hprofile.storage.store import Run, folder_of, read_record
from hprofile.user_code import resolve
from hprofile.user_sources import code_digest, source_files

_KIND = "environment"
_REPLACED = "replaced"  # in the store: the runs whose place new ones have taken


class _Change(NamedTuple):
    """How an environment differs from the one that a stored run was trained in."""

    run: Run
    edited: list[str]  # the files whose code differs
    plays_differently: bool


class EnvironmentRecords:
    """The records of the runs in one store. Each environment is compared with them once.

    Args:
        store: The store's folder.
        on_change: The config's `on_environment_change`.
    """

    def __init__(self, store: Path, on_change: str) -> None:
        self._store = store
        self._on_change = on_change
        self._changes: dict[str, list[_Change]] = {}  # both by environment
        self._traces: dict[str, list[float]] = {}
        self._completed: set[str] = set()

    def has_changed(self, training: Training, name: str) -> bool:
        """Return whether the environment has changed for this run, or for one that it would start from.

        Raises:
            HProfileError: If it has, and the config does not say what to do.
        """
        changes = self._changes_for(training)
        if changes and self._on_change == "stop":
            raise self._refusal(changes[0], name)
        return bool(changes)

    def retrains(self, training: Training, name: str) -> bool:
        """Return whether a new run will take the place of the stored one."""
        return self.has_changed(training, name) and self._on_change == "retrain"

    def before_training(self, training: Training, name: str) -> None:
        """Keep the runs of an earlier environment or move them aside, and record the present one for a new run."""
        if not _can_change(training.environment):
            return
        import filelock  # which a bare Snakemake lacks

        self._trace(training.environment)  # before the lock, since it can take a while
        with filelock.FileLock(self._store / ".lock"):  # agents that differ only in their labels share a run
            if self.retrains(training, name):
                for change in self._changes_for(training):
                    self._move_aside(change.run.folder, name)
            else:
                self.keep(training, name)
            run = Run(folder_of(training, self._store), [], training.plain())
            if read_record(run.folder) is None:
                self._record(run, training.environment)

    def keep(self, training: Training, name: str) -> None:
        """Take a run to belong to the environment as it is now. The report will say that it has changed."""
        for change in self._changes_for(training):
            what = "plays differently" if change.plays_differently else "has other code"
            caveat = (
                f"{training.environment.title} {what} than when these agents were trained in it. They were kept, and"
                " their results are for the environment as it is now."
            )
            self._record(change.run, training.environment, caveat)
            print(f"{name}: {caveat}", file=sys.stderr)

    def add_missing(self, environment: Environment) -> None:
        """Record the present environment for the runs that have no record, with a caveat if its code is newer."""
        if _key(environment.plain()) in self._completed:
            return
        self._completed.add(_key(environment.plain()))
        for run in self._runs_in(environment):
            if run.environment_record.is_file():
                continue
            trained = min((path.stat().st_mtime for path in run.folder.glob("*.safetensors")), default=math.inf)
            caveat = ""
            if newer := [path for path in _sources(run.settings) if path.stat().st_mtime > trained]:
                caveat = (
                    f"{newer[0]} was saved after these agents were trained, and their runs have no record of its code"
                    f" then. If {environment.title} has changed, give the config another `name` to train new agents."
                )
                print(f"warning in {run.folder}: {caveat}", file=sys.stderr)
            with suppress(HProfileError):  # the results may be read-only
                self._record(run, environment, caveat)

    def _runs_in(self, environment: Environment) -> Iterator[Run]:
        """Yield the runs that have learned something in an environment with these settings."""
        wanted = _key(environment.plain())
        for folder in sorted(self._store.glob("*")) if _can_change(environment) else ():
            if (record := read_record(folder)) and _key(record["settings"]["environment"]) == wanted:
                yield Run(folder, record["steps"], record["settings"])

    def _changes_for(self, training: Training) -> list[_Change]:
        key = _key(training.environment.plain())
        if key not in self._changes:
            self._changes[key] = list(self._changes_in(training.environment))
        return [change for change in self._changes[key] if training.shares_weights_with(change.run.settings)]

    def _changes_in(self, environment: Environment) -> Iterator[_Change]:
        for run in self._runs_in(environment):
            if run.environment_record.is_file():
                record = read_json(run.environment_record, _KIND)
                change = _Change(run, _edited(record), _differ(record["trace"], self._trace(environment)))
                if change.edited or change.plays_differently:
                    yield change

    def _trace(self, environment: Environment) -> list[float]:
        key = _key(environment.plain())
        # A bare Snakemake can be given an environment of the user's that it cannot make, but never a custom one.
        if key not in self._traces and isinstance(environment, CustomEnvironment):
            self._traces[key] = resolve("hprofile.workflow.random_play:repeatable_trace")(environment)
        return self._traces.get(key, [])

    def _record(self, run: Run, environment: Environment, caveat: str = "") -> None:
        code = {str(path): code_digest(path) for path in _sources(run.settings)}
        write_json(
            run.environment_record, _KIND, run.settings, code=code, caveat=caveat, trace=self._trace(environment)
        )

    def _move_aside(self, folder: Path, name: str) -> None:
        places = (self._store / _REPLACED / f"{folder.name}-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        folder.rename(place)
        print(f"{name}: its environment has changed, so the earlier run is now in {place}", file=sys.stderr)

    def _refusal(self, change: _Change, name: str) -> HProfileError:
        signs = [f"the code in {path} has been edited" for path in change.edited[:3]]
        signs += ["the same random actions give other observations or rewards"] * change.plays_differently
        return HProfileError(
            f"the environment of {name} has changed since it was trained: {', and '.join(signs)}. To train new agents,"
            " run once with `--config on_environment_change=retrain`, which moves the old ones to"
            f" {self._store / _REPLACED}. To keep the old ones, run once with `--config on_environment_change=keep`."
        )


def check_code(manifest: str) -> None:
    """Refuse to play an agent whose environment's code was edited while the workflow was running."""
    run = Run.from_manifest(manifest)
    if run.imported or not run.environment_record.is_file():
        return
    if edited := _edited(read_json(run.environment_record, _KIND)):
        raise HProfileError(
            f"{edited[0]} was edited while the workflow ran, so the environment may differ from the one that the agent"
            f" of {manifest} was trained in. Run the same command again."
        )


def caveats(manifests: Iterable[str]) -> dict[str, list[str]]:
    """Map each caveat about an environment to the manifests of the agents that it applies to."""
    found: dict[str, list[str]] = {}
    for manifest in manifests:
        with suppress(HProfileError):  # a run in a built-in environment has no record
            run = Run.from_manifest(manifest)
            if not run.imported and (caveat := read_json(run.environment_record, _KIND)["caveat"]):
                found.setdefault(caveat, []).append(manifest)
    return found


def _can_change(environment: Environment) -> bool:
    return isinstance(environment, CustomEnvironment) or ":" in environment.id


def _key(environment: dict[str, Any]) -> str:
    return json.dumps(without_labels(environment), sort_keys=True)


def _sources(settings: dict[str, Any]) -> list[Path]:
    """List the user's files behind a run's environment. Its labeling function does not affect training."""
    return source_files(_texts_in(without_labels(settings["environment"])))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)


def _edited(record: dict[str, Any]) -> list[str]:
    """List the recorded files whose code differs. One that has moved with its project is found by its digest."""
    elsewhere = {code_digest(path) for path in _sources(record["settings"]) if str(path) not in record["code"]}
    return [
        name
        for name, digest in record["code"].items()
        if digest not in elsewhere and not (Path(name).is_file() and code_digest(Path(name)) == digest)
    ]


def _differ(then: list[float], now: list[float]) -> bool:
    """Compare two traces, apart from the rounding of another CPU. An empty one tells nothing."""
    return not all(math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-4) for a, b in zip(then, now, strict=False))
