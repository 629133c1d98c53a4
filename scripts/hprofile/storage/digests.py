"""The SHA-256 of users' files. It is kept between runs, since a study can import many gigabytes."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from hprofile.storage.files import reading

CACHE = Path(".snakemake/hprofile/digests")
_SMALL = 2**20  # bytes, up to which hashing is as quick as the cache
_SETTLED = 3  # seconds; a file system with a coarse clock would not show another change within them


def file_digest(path: Path) -> str:
    """Hash a file's content."""
    with reading(path, "file"):
        status = path.stat()
        # Unlike the time of modification, that of the last change of status cannot be copied or set back.
        state = f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        with suppress(OSError):
            return (CACHE / state).readlink().name
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    if status.st_size > _SMALL and time.time() > status.st_ctime + _SETTLED:
        with suppress(OSError):
            CACHE.mkdir(parents=True, exist_ok=True)
            (CACHE / state).symlink_to(digest)  # a link is written whole or not at all
    return digest
