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
    `name` stands for `name.zip` if there is one, and `name/` always for the folder.
    """
    if not is_address(path):
        return str(path)
    found = _download(str(path).rstrip("/"))
    # SB3 adds the suffix to a name, and its uploads hold the zip's contents in a folder of that name too.
    is_zip = not str(path).endswith("/") and not Path(found).is_file() and Path(f"{found}.zip").is_file()
    return f"{found}.zip" if is_zip else found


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
    file = parts["file"] or ""
    pattern = re.sub(r"\{\w*\}", "*", file)
    try:
        folder = snapshot_download(
            parts["repo"],
            revision=parts["revision"] and unquote(parts["revision"]),
            allow_patterns=[pattern, f"{pattern}.zip", f"{pattern}.data", f"{pattern}/*", *_SIDECARS] if file else None,
            ignore_patterns=_IGNORED,
        )
    except Exception as error:  # each of the client's ways to download has errors of its own
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise HProfileError(f"cannot download {address}: {reason}") from error
    return str(Path(folder, file))
