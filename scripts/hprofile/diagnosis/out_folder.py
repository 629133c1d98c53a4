"""The folder of a profile or a diagnosis, which holds the results of one run and whatever the user has put there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.files import reading

_STAGING = ".hprofile.partial"
_LIST = ".hprofile-files.json"  # of what the last run wrote


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """Yield an empty folder for results. Once the block has succeeded, they take the place of an earlier run's.

    Raises:
        HProfileError: Before the block, if the folder cannot be written, or a page of the user's would be lost.
    """
    staging = folder / _STAGING
    emptied: list[Path] = []  # folders that are removed in the end, if nothing is in them
    shutil.rmtree(staging, ignore_errors=True)  # which a killed run has left
    try:
        with _writing_in(folder):
            earlier = _earlier_files(folder)
            emptied = [path for path in staging.parents if not path.exists()]
            staging.mkdir(parents=True)
        yield staging
        with _writing_in(folder):
            _move_results(staging, folder, earlier)
        emptied = [parent for path in earlier for parent in path.parents if folder in parent.parents]
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        for path in sorted(set(emptied), reverse=True):
            with suppress(OSError):  # it is not empty
                path.rmdir()


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HProfileError(f"cannot write in {folder}: {error.strerror or error}. Choose another folder.") from error


def _move_results(staging: Path, folder: Path, earlier: list[Path]) -> None:
    names = [path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()]
    (staging / _LIST).write_text(json.dumps(names))
    for path in earlier:
        path.unlink(missing_ok=True)
    for name in [*names, _LIST]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)


def _earlier_files(folder: Path) -> list[Path]:
    """List the files that the last run wrote."""
    if (folder / _LIST).exists():
        with reading(folder / _LIST, "list of results"):
            listed = [folder / name for name in json.loads((folder / _LIST).read_bytes())]
        return [path for path in listed if folder.resolve() in path.resolve().parents]
    if (folder / "index.html").exists() and not (folder / "trajectories.nc").exists():
        raise HProfileError(f"{folder / 'index.html'} is not from hprofile, and would be lost. Choose another --out.")
    return []
