"""Atomic writes, and the header that every stored file carries."""

import functools
import importlib.metadata
import json
import os
import platform
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import Any

from hprofile.errors import LFS_POINTER, HProfileError, lfs_pointer
from hprofile.version import __version__

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
_PACKAGES = "numpy torch stable-baselines3 sb3-contrib gymnasium ale-py zennit xarray scipy scikit-bio".split()  # noqa: SIM905


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has succeeded."""
    path = Path(path)
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise HProfileError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove_partial(folder: Path) -> None:
    """Remove what `atomic` leaves when its process is killed. No other process may be writing there."""
    for path in folder.glob(f".{'[0-9a-f]' * 8}.partial*"):
        path.unlink()


@contextmanager
def reading(path: PathLike, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a reader's failure into an error that names the file."""
    if not Path(path).is_file():
        raise HProfileError(f"cannot read the {kind} {path}: there is no such file.")
    failures: tuple[type[Exception], ...] = (OSError, ValueError, *errors)
    try:
        yield
    except failures as error:
        with suppress(OSError), Path(path).open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise lfs_pointer(path, kind) from error
        raise HProfileError(f"cannot read {path}: it is damaged, or not an hprofile {kind} file ({error}).") from error


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"hprofile": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


def header(kind: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the header of a stored file: its kind, format version and settings, and the packages' versions."""
    return {
        "format": kind,
        "format_version": FORMAT_VERSION,
        "settings": dict(settings),
        "versions": _versions(),
    }


def check_header(found: object, kind: str, path: PathLike) -> None:
    """Refuse a file of another kind, or of a format that is newer than this hprofile."""
    if not isinstance(found, Mapping) or found.get("format") != kind:
        raise HProfileError(f"{path} is not an hprofile {kind} file.")
    if not isinstance(found.get("format_version"), Integral):
        raise HProfileError(f"cannot read {path}: it is damaged, and has no format version.")
    if found["format_version"] > FORMAT_VERSION:
        raise HProfileError(
            f"{path} has format version {found['format_version']}, and this hprofile reads up to"
            f" {FORMAT_VERSION}. Upgrade hprofile."
        )


def write_json(path: PathLike, kind: str, settings: Mapping[str, Any], **content: Any) -> None:
    """Write a header and some content as JSON."""
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(header(kind, settings) | content, indent=1) + "\n", encoding="utf-8")


def read_json(path: PathLike, kind: str) -> dict[str, Any]:
    """Read what `write_json` wrote."""
    with reading(path, kind):
        content = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    check_header(content, kind, path)
    return content


def read_header(path: PathLike, kind: str) -> dict[str, Any]:
    """Read our header from a safetensors file with the standard library alone, as a bare Snakemake has to."""
    with reading(path, kind), Path(path).open("rb") as file:
        length = int.from_bytes(file.read(8), "little")  # of the JSON that follows
        metadata = json.loads(file.read(min(length, 2**27))).get("__metadata__") or {}
        content = json.loads(metadata.get("hprofile", "{}"))
    check_header(content, kind, path)
    return content
