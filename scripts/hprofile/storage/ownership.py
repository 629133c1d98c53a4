"""Telling the files that hprofile may replace from the user's: it wrote them, and they are still as it wrote them."""

import hashlib
import mmap
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, atomic

# What each kind of hprofile's files holds, in every release.
_SIGNATURES = {
    ".nc": b'{"hprofile": "',
    ".json": b'"hprofile": "',
    ".csv": b",format_version",
    ".html": b"<title>hprofile: ",
}


def content_digest(path: Path) -> str:
    """Hash a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_signature(path: Path) -> bool:
    """Return whether a file is in one of hprofile's formats. A figure and a summary go by the file beside them."""
    if path.suffix in (".png", ".pdf"):
        path = path.with_suffix(".csv")
    elif path.name == "summary.txt":
        path = path.with_name("index.html")
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(_SIGNATURES.get(path.suffix, _SIGNATURES[".nc"])) >= 0  # a dataset may have any name
    return False


def _digest_file(path: PathLike) -> Path:
    return Path(path).with_name(f".{Path(path).name}.sha256")


def mark_as_ours(path: PathLike) -> None:
    """Keep the digest of a file that has just been written beside it, so that a later edit shows."""
    with atomic(_digest_file(path)) as temporary:
        temporary.write_text(content_digest(Path(path)), encoding="ascii")


def unmark(path: PathLike) -> None:
    """Forget a file's digest before it is written anew. If that is interrupted, it is known by its format."""
    with suppress(OSError):
        _digest_file(path).unlink()


def is_ours(path: Path) -> bool:
    """Return whether a file has the digest that is kept beside it, or without one, whether it has our format."""
    with suppress(OSError):
        if _digest_file(path).is_file():
            return _digest_file(path).read_bytes() == content_digest(path).encode()
    return has_signature(path)


def refuse_to_replace(paths: Iterable[Path], cure: str) -> None:
    """Raise an error if any of these paths, none of which is hprofile's to replace, exists."""
    if existing := [path for path in paths if os.path.lexists(path)]:
        others = f" The same holds for {len(existing) - 1:,} more, such as {existing[-1]}." * (len(existing) > 1)
        raise HProfileError(
            f"{existing[0]} would be lost: it is not from hprofile, or has been edited since.{others} Move it away,"
            f" or {cure}."
        )


def check_writable(path: Path) -> None:
    """Raise an error if the file's folder cannot be made or written. Nothing is made."""
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if not nearest.is_dir():
        raise HProfileError(f"cannot write {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise HProfileError(f"cannot write {path}: {nearest} is read-only.")


def check_replaceable(paths: Iterable[Path], cure: str) -> None:
    """Raise an error unless each file can be written without loss. `cure` says how to write elsewhere."""
    paths = list(paths)
    for path in paths:
        check_writable(path)
    refuse_to_replace((path for path in paths if not is_ours(path)), cure)
