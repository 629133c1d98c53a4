"""Whether an output was made by its job's present recipe, and how Snakemake is told that it was not."""

import json
import mmap
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hprofile.errors import HProfileError
from hprofile.storage.files import atomic
from hprofile.workflow.recipes import Recipe

_COARSEST_CLOCK = 2  # seconds, of any file system


class Trigger:
    """A file that every job has as an input. Snakemake reruns a job whose outputs are older than it.

    It lies outside the results, and only stale jobs look at its time. So planning a run changes no result.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._renewed = False

    def create(self) -> None:
        """Write the file, unless it exists."""
        if not self.path.is_file():
            self._renew()

    def make_newer_than(self, outputs: Sequence[str]) -> None:
        """Renew the file, unless this run has done so since the outputs were written."""
        newest = max(map(Path, outputs), key=lambda path: path.stat().st_mtime)
        if self._renewed and self._is_newer_than(newest):
            return
        for delay in (0, _COARSEST_CLOCK):
            time.sleep(delay)
            self._renew()
            if self._is_newer_than(newest):
                return
        raise HProfileError(
            f"{newest} has to be made again, but it is dated in the future, so Snakemake would keep it."
            " Set this machine's clock right, or delete that file."
        )

    def _is_newer_than(self, output: Path) -> bool:
        return self.path.stat().st_mtime > output.stat().st_mtime

    def _renew(self) -> None:
        with atomic(self.path) as temporary:
            # Snakemake passes over a newer input whose checksum is the same as in the job's last run.
            temporary.write_text(uuid.uuid4().hex, encoding="ascii")
        self._renewed = True


def _record_path(output: str) -> Path:
    return Path(output).with_name(f".{Path(output).name}.recipe")


def write_records(digests: Mapping[str, str]) -> None:
    """Write beside each of the outputs the digest of the recipe that it is made by."""
    for output, digest in digests.items():
        with atomic(_record_path(output)) as temporary:
            temporary.write_text(digest, encoding="ascii")


def has_record(output: str, digest: str) -> bool:
    """Return whether the record beside an output holds this digest."""
    return _record_path(output).is_file() and _record_path(output).read_bytes() == digest.encode()


def is_stale(recipe: Recipe, output: str) -> bool:
    """Return whether an output that exists was made by another recipe. One that fits but has no record gets one."""
    if _record_path(output).is_file():
        return not has_record(output, recipe.digest())
    if not _fits_header(recipe, Path(output)):
        return True
    with suppress(HProfileError):  # the results may be read-only
        write_records({output: recipe.digest()})
    return False


def _fits_header(recipe: Recipe, output: Path) -> bool:
    """Judge an output that has no record by the settings in its header. Its code counts as version 1 of each stage."""
    edited = any(path.stat().st_mtime_ns > output.stat().st_mtime_ns for path in recipe.files)
    if recipe.raised_versions or edited:
        return False
    found = _header_settings(output, next(iter(recipe.settings)))
    return all(found.get(key) == value for key, value in recipe.settings.items())


def _header_settings(path: Path, first_key: str) -> dict[str, Any]:
    """Read the settings of a manifest or a netCDF file, or nothing if that fails.

    A bare Snakemake has no netCDF library, but the file holds them as plain JSON text, which starts with `first_key`.
    """
    with suppress(OSError, ValueError, KeyError), path.open("rb") as file:
        if path.suffix == ".json":
            return json.load(file)["settings"]
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if (start := content.find(f'{{"{first_key}": '.encode())) >= 0:
                return json.JSONDecoder().raw_decode(content[start : start + 2**20].decode("latin-1"))[0]
    return {}
