"""The library's own source, as the workflow needs to know it."""

import functools
import hashlib
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path


def share_this_library() -> None:
    """Have the jobs import this copy of hprofile. Python would otherwise give them another that is installed."""
    here = Path(__file__).resolve().parents[2]
    elsewhere = [entry for entry in sys.path if Path(entry).resolve() != here]
    if PathFinder.find_spec("hprofile", elsewhere):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(here), os.environ.get("PYTHONPATH")]))


@functools.cache
def source_digest() -> str:
    """Digest all of the library's source. Snakemake follows a rule's script and params, but not what that imports."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".j2", ".js", ".css", ".yaml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
