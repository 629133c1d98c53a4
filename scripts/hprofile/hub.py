"""Checkpoints on the Hugging Face Hub, which are named `hf://owner/repo[@revision][/file]`."""

import functools
import re
from pathlib import Path
from urllib.parse import unquote

from hprofile.errors import HProfileError

_ADDRESS = re.compile(r"hf:/+(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>[^/]+))?(?:/(?P<file>.*))?")
_SIDECARS = ["*.yml", "*vec*normalize*.pkl"]  # RL Zoo's settings, and VecNormalize's statistics
_IGNORED = ["*.mp4", "*.gif", "*replay_buffer*", "*events.out.*", "train_eval_metrics.zip"]


def is_address(path: object) -> bool:
    """Return whether a path names something on the Hub. `Path` leaves only one of the two slashes."""
    return str(path).startswith("hf:/")


def repository_name(address: str | Path) -> str:
    """Return the name of an address's repository, without its owner."""
    return _parse(str(address))["repo"].partition("/")[2]


def local(path: str | Path) -> str:
    """Download the files at a Hub address, and return their path in the Hub's cache. Other paths pass through.

    The path ends in `snapshots/<commit>/<file>`, so wherever a checkpoint's path is recorded, its revision is too.
    """
    return _download(str(path)) if is_address(path) else str(path)


def _parse(address: str) -> re.Match[str]:
    parts = _ADDRESS.fullmatch(address)
    if not parts or ".." in Path(parts["file"] or "").parts or (parts["file"] or "").startswith("/"):
        raise HProfileError(f"{address} is not of the form hf://owner/repo[@revision][/file].")
    return parts


@functools.cache  # so that a branch which moves meanwhile gives one revision to all that use it
def _download(address: str) -> str:
    parts = _parse(address)
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise HProfileError(f"{address} needs the Hub's client: pip install 'hprofile[hub]'.") from None
    file = (parts["file"] or "").rstrip("/")
    pattern = re.sub(r"\{\w*\}", "*", file)
    try:
        folder = snapshot_download(
            parts["repo"],
            revision=parts["revision"] and unquote(parts["revision"]),
            allow_patterns=[pattern, f"{pattern}/*", *_SIDECARS] if file else None,
            ignore_patterns=_IGNORED,
        )
    except (OSError, ValueError) as error:
        raise HProfileError(f"cannot download {address}: {str(error).strip().splitlines()[0]}") from error
    return str(Path(folder, file))
