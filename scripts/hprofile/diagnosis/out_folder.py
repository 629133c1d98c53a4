"""The folder of a profile or a diagnosis, which holds the results of one run and whatever the user has put there."""

import json
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from hprofile.errors import HProfileError
from hprofile.rollout.resume import keeping_episodes
from hprofile.storage.files import reading
from hprofile.storage.ownership import check_writable, content_digest, has_signature, refuse_to_replace

_STAGING = ".hprofile.partial"
_LOCK = ".hprofile.lock"
_EPISODES = ".hprofile-episodes"  # while the work is under way, or after it was interrupted
_LIST = ".hprofile-files.json"  # the digest of each file that the last run wrote


@contextmanager
def replacing_results(folder: Path, planned: Collection[str] = (), keep_episodes: bool = False) -> Iterator[Path]:
    """Yield an empty folder for results. Once the block has succeeded, they take the place of an earlier run's.

    Args:
        folder: Where the results go. If another run is writing there, this one waits for it.
        planned: The paths within it that the block will write, to be checked before the work.
        keep_episodes: Whether the block's finished episodes are kept there until it has succeeded.

    Raises:
        HProfileError: If the folder cannot be written, or a file of the user's would be lost.
    """
    staging = folder / _STAGING
    with _locked(folder), keeping_episodes(folder / _EPISODES if keep_episodes else None):
        try:
            with _writing_in(folder):
                if planned:
                    _files_to_replace(folder, planned)
                shutil.rmtree(staging, ignore_errors=True)  # which a killed run has left
                staging.mkdir()
            yield staging
            with _writing_in(folder):
                _move_results(staging, folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Make the folder and lock it. If it is still empty after the block, it is removed again."""
    lock = filelock.FileLock(folder / _LOCK)
    with _writing_in(folder):
        new = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            print(f"waiting for another run that is writing in {folder}", file=sys.stderr)
            lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()  # a waiting run opens it anew for each attempt
        lock.release()
        _remove_if_empty(new)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HProfileError(f"cannot write in {folder}: {error.strerror or error}. Choose another folder.") from error


def _remove_if_empty(folders: Collection[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _move_results(staging: Path, folder: Path) -> None:
    written = [path for path in staging.rglob("*") if path.is_file()]
    digests = {path.relative_to(staging).as_posix(): content_digest(path) for path in written}
    (staging / _LIST).write_text(json.dumps(digests))
    earlier = _files_to_replace(folder, digests)
    for path in earlier:
        path.unlink()
    for name in [_LIST, *digests]:  # the list first, so that an interruption leaves no file that it lacks
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging / name, folder / name)
    _remove_if_empty({parent for path in earlier for parent in path.parents if folder in parent.parents})


def _files_to_replace(folder: Path, names: Collection[str]) -> set[Path]:
    """Return an earlier run's files that are as it left them. Refuse to write any of `names` over another file."""
    targets = [folder / name for name in names]
    for path in targets:
        check_writable(path)
    if (folder / _LIST).exists():
        earlier = set(_unedited(folder))
    elif has_signature(folder / "trajectories.nc"):  # results that have lost their list
        earlier = {path for path in targets if path.is_file() and has_signature(path)}
    else:
        earlier = set()
    refuse_to_replace((path for path in targets if path not in earlier), "save into another folder")
    return earlier


def _unedited(folder: Path) -> Iterator[Path]:
    """Yield the listed files that still have their digests. A list of bare names is held against their times."""
    with reading(folder / _LIST, "list of results"):
        listed = json.loads((folder / _LIST).read_bytes())
    for name in listed:
        path = folder / name
        if ".." in Path(name).parts or Path(name).is_absolute() or path.is_symlink() or not path.is_file():
            continue
        if isinstance(listed, dict):
            if content_digest(path) == listed[name]:
                yield path
        elif has_signature(path) and not _is_newer_than_list(path, folder):
            yield path


def _is_newer_than_list(path: Path, folder: Path) -> bool:
    """Return whether a file was written after the list. In a copy that has not kept the times, nothing can tell."""
    with suppress(FileNotFoundError):
        status = (folder / "trajectories.nc").stat()
        if status.st_ctime_ns == status.st_mtime_ns:  # the original was moved into place after it was written
            return False
    return path.stat().st_mtime_ns > (folder / _LIST).stat().st_mtime_ns
