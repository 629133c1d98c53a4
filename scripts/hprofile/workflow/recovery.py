"""Going on after a run was killed, with nothing for the user to unlock or to delete."""

import os
from contextlib import suppress
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.files import remove_partial


def take_over(results: Path) -> None:
    """Lock a results folder until this process ends, however it ends, and remove what a killed run left unfinished.

    Some network file systems have no locks. There, nothing keeps two runs apart, so nothing is removed either.
    """
    with suppress(ImportError, OSError):
        _lock(results)
        _remove_partial_files(results)


def _lock(results: Path) -> None:
    import fcntl

    results.mkdir(parents=True, exist_ok=True)
    held_until_exit = os.open(results / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(held_until_exit, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise HProfileError(
            f"{results} cannot be locked, because another run is writing to it. Wait for that run, or stop it."
        ) from None


def _remove_partial_files(results: Path) -> None:
    """Leave out the store, in which a training job that outlived its Snakemake may be writing. It clears its own."""
    for folder, subfolders, _ in os.walk(results):
        subfolders[:] = [name for name in subfolders if name != "store"]
        remove_partial(Path(folder))
