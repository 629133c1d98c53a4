"""The library's own source, as the workflow needs to know it."""

import hashlib
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path


def share_this_library() -> None:
    """Have the jobs import this copy of hprofile. Python would otherwise give them another that is installed."""
    here = Path(__file__).resolve().parents[1]
    elsewhere = [entry for entry in sys.path if Path(entry).resolve() != here]
    if PathFinder.find_spec("hprofile", elsewhere):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(here), os.environ.get("PYTHONPATH")]))


def source_digest(*parts: str) -> str:
    """Changes with the code of these packages or modules.

    Snakemake follows a rule's script and params, but not what the script imports.
    """
    digest = hashlib.sha256()
    for part in (Path(__file__).parent / name for name in parts):
        for path in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if path.suffix in (".py", ".j2", ".js", ".css", ".yaml"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
