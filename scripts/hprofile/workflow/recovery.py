"""Going on after a run was killed, with nothing for the user to unlock or to delete."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from hprofile.storage.files import remove_partial

_SNAKEMAKES_LOCKS = Path(".snakemake/locks")
_ALIVE = Path(".snakemake/hprofile/alive")


def clear_after_a_kill(results: Path) -> None:
    """Remove the locks and the unfinished files that a killed Snakemake left, unless another one is alive here.

    Snakemake's locks are files, which outlive it. So each run also holds a shared lock of the operating system's,
    which ends with the process. Where the system offers none, Snakemake asks for `--unlock` as it always does.
    """
    with suppress(ImportError, OSError):
        import fcntl

        _ALIVE.parent.mkdir(parents=True, exist_ok=True)
        held_until_exit = os.open(_ALIVE, os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(BlockingIOError):
            fcntl.flock(held_until_exit, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if any(_SNAKEMAKES_LOCKS.glob("*.lock")):
                _remove_partial_files(results)
                shutil.rmtree(_SNAKEMAKES_LOCKS)
        fcntl.flock(held_until_exit, fcntl.LOCK_SH)


def _remove_partial_files(results: Path) -> None:
    """Leave out the store, in which a training job that outlived its Snakemake may be writing. It clears its own."""
    for folder, subfolders, _ in os.walk(results):
        subfolders[:] = [name for name in subfolders if name != "store"]
        remove_partial(Path(folder))
