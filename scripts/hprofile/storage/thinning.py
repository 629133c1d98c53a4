"""Deleting checkpoints that have been profiled, and guarding the results that then cannot be made again."""

import sys
from collections.abc import Iterable
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, read_json, write_json
from hprofile.storage.store import Run, spread


def thin(manifest: PathLike, keep: int, record: PathLike) -> None:
    """Keep that many checkpoints, ending with the last. The run's summary stays, so that it never trains again."""
    run = Run.from_manifest(manifest)
    kept = spread(run.steps, keep) if keep else []
    doomed = [run.checkpoint(step) for step in run.steps if step not in kept] + [run.resume_state] * (not keep)
    for path in doomed:
        path.unlink(missing_ok=True)
    left = [step for step in kept if run.checkpoint(step).is_file()]
    print(f"kept {len(left)} of the {len(run.steps)} checkpoints in {run.folder}", file=sys.stderr)
    write_json(record, "thinning", run.settings, kept=left)


def is_lost(manifest: PathLike, key: str) -> bool:
    """Whether the manifest stands for the run with that key, and any of its checkpoints is gone."""
    try:
        content = read_json(manifest, "manifest")
    except HProfileError:
        return False
    run = Run(Path(manifest).parent / content["store"], content["steps"], content["settings"])
    return run.folder.name == key and bool(run.missing())


def refuse_to_redo(outputs: Iterable[PathLike]) -> None:
    """Snakemake deletes a job's outputs before it starts, and without their checkpoints these would stay deleted."""
    if existing := sorted(str(path) for path in outputs if Path(path).exists()):
        others = f" and {len(existing) - 1:,} more files" * (len(existing) > 1)
        raise HProfileError(
            f"{existing[0]}{others} would be made again, from checkpoints that were thinned or deleted. Nothing was"
            " changed. Undo the change, or accept the results as they are with `--touch`. To train such an agent"
            " again, delete its folder in the store and its manifest.json."
        )
