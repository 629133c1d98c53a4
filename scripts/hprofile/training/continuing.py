"""Starting a run from another in the store that differs only in its length or its checkpoints."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hprofile.config.training import Training
from hprofile.storage.files import atomic, read_json, write_json
from hprofile.storage.store import Run, folder_of, read_record
from hprofile.storage.tensors import read_tensors, write_tensors
from hprofile.training.resume import History, initial_seed


class _StoredRun(NamedTuple):
    run: Run  # with the steps that it has reached
    record: dict[str, Any]
    reached: int  # the step of its resume state


def _runs_with_same_weights(training: Training, run: Run) -> Iterator[_StoredRun]:
    """Yield the store's other runs that pass through the same weights, as far as both go."""
    for folder in sorted(run.folder.parent.glob("*")):
        record = read_record(folder)
        if record and training.shares_weights_with(record["settings"]):
            reached = record["counters"]["num_timesteps"] if "counters" in record else record["steps"][-1]
            steps = [step for step in record["steps"] if step <= reached]
            yield _StoredRun(Run(folder, steps, record["settings"]), record, reached)


def _has_every_checkpoint(source: Run, run: Run) -> bool:
    return set(run.steps) <= set(source.steps) - set(source.missing())


def is_trained(training: Training, store: Path) -> bool:
    """Return whether the store holds this run, or another from which it takes all of its checkpoints."""
    run = Run(folder_of(training, store), training.algorithm.grid(), training.plain())
    if run.summary.exists() or run.resume_state.exists():
        return run.summary.exists()
    return any(_has_every_checkpoint(other.run, run) for other in _runs_with_same_weights(training, run))


def reuse_stored_run(training: Training, run: Run, name: str) -> None:
    """Link the checkpoints of an earlier run into this one, and write either a resume state or a finished summary."""
    earlier = sorted(_runs_with_same_weights(training, run), key=lambda other: other.reached, reverse=True)
    end = run.steps[-1]
    for source, record, _ in earlier:
        if _has_every_checkpoint(source, run):
            _link(source, run, run.steps, name)
            resumed_at = [step for step in record["resumed_at"] if step < end]
            history = History(run.steps, record["device"], resumed_at, initial_seed(record), source.folder.name)
            return write_json(run.summary, "run", run.settings, **history._asdict())
    for source, record, reached in earlier:
        if source.divergence.exists() and (step := read_json(source.divergence, "divergence")["step"]) <= end:
            return write_json(run.divergence, "divergence", run.settings, step=step)
        if reached < end and source.resume_state.is_file():
            return _continue(source, record, run, name)
        if source.missing():  # continuing from a shorter run, or from none, would train those steps again
            raise source.missing_checkpoint_error(source.missing()[0], name)
    return None


def _continue(source: Run, record: dict[str, Any], run: Run, name: str) -> None:
    arrays, state = read_tensors(source.resume_state, "resume state")
    reached = state["counters"]["num_timesteps"]
    if reached >= run.steps[-1]:  # it is still training, and has passed this run's end since it was found
        return
    kept = [step for step in record["steps"] if step <= reached]
    wanted = [step for step in run.steps if step <= reached]
    # The past cannot be checkpointed again. Where the new grid asks for other steps there, the old ones stand in.
    kept = wanted if set(wanted) <= set(kept) else kept
    _link(source, run, kept, name)
    history = {key: state[key] for key in ("counters", "resumed_at", "device")} | {
        "generator_seed": initial_seed(state)
    }
    history |= {"steps": kept + run.steps[len(wanted) :], "continues": source.folder.name}
    write_tensors(run.resume_state, "resume state", run.settings, arrays, **history)


def _link(source: Run, run: Run, steps: list[int], name: str) -> None:
    if missing := [step for step in source.missing() if step in steps]:
        raise source.missing_checkpoint_error(missing[0], name)
    print(f"{name}: taking {len(steps)} checkpoints from the run in {source.folder}", file=sys.stderr)
    if source.environment_record.is_file():
        with atomic(run.environment_record) as temporary:
            shutil.copyfile(source.environment_record, temporary)
    for step in steps:
        with atomic(run.checkpoint(step)) as temporary:
            try:
                os.link(source.checkpoint(step), temporary)
            except OSError:  # a file system without hard links
                shutil.copyfile(source.checkpoint(step), temporary)
