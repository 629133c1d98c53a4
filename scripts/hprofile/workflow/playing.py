"""The wrapper of a job that plays episodes, which goes on from the finished ones after an interruption."""

import glob
import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hprofile.rollout.resume import keeping_episodes
from hprofile.workflow.changed_environments import check_code
from hprofile.workflow.running import job

if TYPE_CHECKING:
    from snakemake.script import Snakemake


@contextmanager
def playing_job(snakemake: "Snakemake") -> Iterator[None]:
    """Do as `job` does, and keep finished episodes in a hidden folder beside the first output."""
    with job(snakemake):
        output = snakemake.output[0]
        inputs = [path for path in snakemake.input if path != snakemake.input.trigger]
        for path in inputs:
            if Path(path).name == "manifest.json":
                check_code(path)
        with keeping_episodes(episode_folder(Path(output), snakemake.params.records[output], inputs)):
            yield


def episode_folder(output: Path, recipe_digest: str, inputs: list[str]) -> Path:
    """Return the folder for the episodes of this recipe and these inputs, and remove those of any others.

    A recipe does not cover the results of earlier jobs, such as a checkpoint that was imported again.
    """
    times = [Path(path).stat().st_mtime_ns for path in inputs]
    key = hashlib.sha256(json.dumps([recipe_digest, times]).encode()).hexdigest()[:16]
    prefix = f".{output.name}.episodes-"
    folder = output.with_name(prefix + key)
    for other in output.parent.glob(f"{glob.escape(prefix)}*"):
        if other != folder:
            shutil.rmtree(other)
    return folder
