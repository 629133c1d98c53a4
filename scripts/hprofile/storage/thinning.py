"""Deleting checkpoints that have been profiled, and guarding the results that then cannot be made again."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, read_json, write_json
from hprofile.storage.store import Run, RunFolder, evenly_spaced


def thin(manifest: PathLike, keep: int, record: PathLike) -> None:
    """Keep that many checkpoints, ending with the last. The run's summary stays, so that it never trains again."""
    run = Run.from_manifest(manifest)
    kept = evenly_spaced(sorted({*run.steps} - {*run.missing()}), keep) if keep else []
    for step in set(run.steps) - set(kept):
        run.checkpoint(step).unlink(missing_ok=True)
    if not keep:
        run.resume_state.unlink(missing_ok=True)
    print(f"kept {len(kept)} of the {len(run.steps)} checkpoints in {run.folder}", file=sys.stderr)
    write_json(record, "thinning", run.settings, kept=kept)


def is_lost(manifest: PathLike, folder: Path) -> bool:
    """Return whether a finished run lacks checkpoints: the one in that folder, or the one that the manifest names."""
    runs = []
    with suppress(HProfileError):
        runs.append(Run(folder, read_json(RunFolder(folder).summary, "run")["steps"], {}))
    with suppress(HProfileError):
        content = read_json(manifest, "manifest")
        if "store" in content:
            runs.append(Run(Path(manifest).parent / content["store"], content["steps"], {}))
    return any(run.missing() for run in runs)


def refuse_to_redo(outputs: Iterable[PathLike]) -> None:
    """Refuse a run that would delete these outputs, since without their checkpoints they would stay deleted."""
    if existing := sorted(str(path) for path in outputs if Path(path).exists()):
        others = f" and {len(existing) - 1:,} more files" * (len(existing) > 1)
        raise HProfileError(
            f"{existing[0]}{others} would be overwritten, and come from checkpoints that were thinned or deleted."
            " Nothing was changed. If a setting changed, undo that or give the config another `name`. If only the"
            " code did, `--touch` keeps the results as they are. To train such an agent again, delete its folder in"
            " the store and its manifest.json."
        )
