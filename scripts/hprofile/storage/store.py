"""The store of training runs. Snakemake deletes a job's outputs before rerunning it, so these are not outputs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hprofile.config.imported import Imported
from hprofile.config.training import Training, digest, identity
from hprofile.errors import HProfileError
from hprofile.storage.digests import file_digest
from hprofile.storage.files import PathLike, read_header, read_json, write_json


@dataclass(frozen=True)
class RunFolder:
    """The files in one training run's folder of the store."""

    folder: Path

    @property
    def resume_state(self) -> Path:
        """The file from which interrupted training resumes."""
        return self.folder / "resume.safetensors"

    @property
    def summary(self) -> Path:
        """The file that exists once training is complete."""
        return self.folder / "complete.json"

    @property
    def environment_record(self) -> Path:
        """The file that says what a user's own environment was like when the run began."""
        return self.folder / "environment.json"

    @property
    def divergence(self) -> Path:
        """The file that exists if training ended in NaN."""
        return self.folder / "diverged.json"


@dataclass(frozen=True)
class Run(RunFolder):
    """A run in the store, or the files of an imported one."""

    steps: list[int]  # of its checkpoints, once it is complete
    settings: dict[str, Any]

    @property
    def imported(self) -> bool:
        """Whether it was trained elsewhere."""
        return "paths" in self.settings

    def checkpoint(self, step: int) -> Path:
        """Return the path of the checkpoint at a step."""
        if self.imported:
            return Path(self.settings["paths"][self.steps.index(step)])
        return self.folder / f"step_{step:010d}.safetensors"

    def missing(self) -> list[int]:
        """List the steps whose checkpoints are not on the disk."""
        return [step for step in self.steps if not self.checkpoint(step).is_file()]

    def missing_checkpoint_error(self, step: int, name: str = "this job") -> HProfileError:
        """Return the error for a checkpoint that was thinned or deleted."""
        return HProfileError(
            f"{name} needs {self.checkpoint(step)}, which was thinned or deleted. Restore it, or delete that folder"
            " and the agent's manifest.json to train again."
        )

    def write_manifest(self, path: PathLike, **content: Any) -> None:
        """Write the train rule's output. Its path to the store is relative, so that results can be moved."""
        folder = Path(os.path.relpath(self.folder.resolve(), Path(path).resolve().parent)).as_posix()
        write_json(path, "manifest", self.settings, store=folder, steps=self.steps, **content)

    @classmethod
    def of_files(cls, settings: dict[str, Any]) -> Self:
        """Describe an imported run. Its files stay where they are, and their paths start from the working directory."""
        return cls(Path(), settings["steps"], settings)

    @classmethod
    def from_manifest(cls, path: PathLike) -> Self:
        """Find the run that a manifest points at."""
        manifest = read_json(path, "manifest")
        if "store" not in manifest:
            return cls.of_files(manifest["settings"])
        run = cls((Path(path).resolve().parent / manifest["store"]).resolve(), manifest["steps"], manifest["settings"])
        if not run.folder.is_dir():
            raise HProfileError(
                f"the checkpoints of {path} are missing from {run.folder}. Restore that folder, or delete"
                " the manifest to train again."
            )
        return run


def read_record(folder: Path) -> dict[str, Any] | None:
    """Read a run's summary, or the header of its resume state. A run that has just begun, or is damaged, has none."""
    run = RunFolder(folder)
    try:
        return read_json(run.summary, "run") if run.summary.is_file() else read_header(run.resume_state, "resume state")
    except HProfileError:
        return None


def folder_of(training: Training, store: Path) -> Path:
    """Find a run's folder in the store, or name the one that it will get.

    A folder can also be named by a hash of all of a run's settings, labels included. Such a run is found by its record.
    """
    settings, wanted = training.plain(), identity(training.plain())
    for folder in (store / digest(settings)[:16], store / training.key):
        if folder.is_dir():
            return folder
    if wanted != settings:
        for folder in sorted(store.glob("*")):
            if (record := read_record(folder)) and identity(record["settings"]) == wanted:
                return folder
    return store / training.key


def record_import(imported: Imported, manifest: PathLike) -> None:
    """Write the import rule's output, which says exactly what was profiled."""
    digests = {str(path): file_digest(path) for path in imported.files}
    write_json(manifest, "manifest", imported.plain(), steps=imported.steps, sha256=digests)


def evenly_spaced(steps: list[int], count: int | None) -> list[int]:
    """Choose `count` of the steps at even intervals along the list, ending with the last. None keeps all."""
    if count is None or count >= len(steps):
        return steps
    if count == 1:
        return steps[-1:]
    return [steps[round(i * (len(steps) - 1) / (count - 1))] for i in range(count)]
