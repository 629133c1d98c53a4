"""Whether an output was made by its job's present recipe."""

import json
import mmap
from contextlib import suppress
from pathlib import Path
from typing import Any

from hprofile.errors import HProfileError
from hprofile.storage.files import atomic
from hprofile.workflow.recipes import Recipe, record_path


def record(recipe: Recipe, output: str) -> None:
    """Note that the output has just been made by this recipe."""
    with atomic(record_path(output)) as temporary:
        temporary.write_text(recipe.digest(), encoding="ascii")


def is_stale(recipe: Recipe, output: str) -> bool:
    """Tell whether an output exists and was made in another way. One that fits but has no record is given one."""
    if not Path(output).is_file():
        return False
    if record_path(output).is_file():
        return record_path(output).read_bytes() != recipe.digest().encode()
    if not _fits_header(recipe, Path(output)):
        return True
    with suppress(HProfileError):  # the results may be read-only
        record(recipe, output)
    return False


def _fits_header(recipe: Recipe, output: Path) -> bool:
    """Judge an output that has no record by the settings in its header. Its code counts as version 1 of each stage."""
    edited = any(path.stat().st_mtime_ns > output.stat().st_mtime_ns for path in recipe.files)
    if recipe.raised_versions or edited:
        return False
    if "sampling" in recipe.settings:
        return _fits_dataset(recipe.settings, _header_settings(output, "environments"))
    found = _header_settings(output, next(iter(recipe.settings)))
    return all(found.get(key) == value for key, value in recipe.settings.items())


def _fits_dataset(wanted: dict[str, Any], found: dict[str, Any]) -> bool:
    """Compare a dataset's header, which names the source of each sample, with the settings that ask for it."""
    sampling, sources = wanted["sampling"], found.get("sources", [])
    agents = {source.partition(" at step ")[0] for source in sources}
    return (
        len(sources) == sampling["samples"]
        and all(found.get(key, sampling[key]) == sampling[key] for key in ("seed", "span", "max_steps"))
        and all(environment in wanted["environments"] for environment in found["environments"])
        and (not wanted["sources"] or agents <= set(wanted["sources"]))
    )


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
