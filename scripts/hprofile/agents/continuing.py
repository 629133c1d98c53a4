"""Starting a run from another in the store that differs only in its length or its checkpoints."""

import os
import shutil
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from hprofile.config.training import Training
from hprofile.errors import HProfileError
from hprofile.storage.files import atomic, read_json, write_json
from hprofile.storage.store import Run
from hprofile.storage.tensors import read_header, read_tensors, write_tensors


class _Earlier(NamedTuple):
    run: Run  # with the steps that it has reached
    record: dict[str, Any]


def _alike(training: Training, run: Run) -> Iterator[_Earlier]:
    """The store's other runs that pass through the same weights, as far as both go."""
    for folder in sorted(run.folder.parent.iterdir()):
        other = Run(folder, [], {})
        try:
            if other.summary.is_file():
                record = read_json(other.summary, "run")
                reached = record["steps"]
            else:
                record = read_header(other.resume_state, "resume state")
                reached = [step for step in record["steps"] if step <= record["counters"]["num_timesteps"]]
        except HProfileError:  # just begun, or damaged, which its own job reports
            continue
        if training.passes_through(record["settings"]):
            yield _Earlier(Run(folder, reached, record["settings"]), record)


def take_over(training: Training, run: Run, name: str) -> None:
    """Give the run the checkpoints of an earlier one, and either its state to resume from or a finished summary."""
    earlier = sorted(_alike(training, run), key=lambda each: (not each.run.missing(), each.run.steps[-1]), reverse=True)
    for source, record in earlier:
        if set(run.steps) <= set(source.steps):
            _link(source, run, run.steps, name)
            resumed_at = [step for step in record["resumed_at"] if step < run.steps[-1]]
            history = {"steps": run.steps, "resumed_at": resumed_at, "continues": source.folder.name}
            return write_json(run.summary, "run", run.settings, device=record["device"], **history)
    for source, record in earlier:
        if source.steps[-1] < run.steps[-1] and (source.resume_state.is_file() or source.missing()):
            return _continue(source, record, run, name)
    return None


def _continue(source: Run, record: dict[str, Any], run: Run, name: str) -> None:
    if not source.resume_state.is_file():
        raise source.lacking(source.missing()[-1], name)
    arrays, state = read_tensors(source.resume_state, "resume state")
    reached = state["counters"]["num_timesteps"]  # it may have moved on since it was found
    kept, wanted = ([step for step in steps if step <= reached] for steps in (record["steps"], run.steps))
    # The past cannot be checkpointed again. Where the new grid asks for other steps there, the old ones stand in.
    kept = wanted if set(wanted) <= set(kept) else kept
    _link(source, run, kept, name)
    history = {key: state[key] for key in ("counters", "resumed_at", "device")}
    history |= {"steps": kept + run.steps[len(wanted) :], "continues": source.folder.name}
    write_tensors(run.resume_state, "resume state", run.settings, arrays, **history)


def _link(source: Run, run: Run, steps: list[int], name: str) -> None:
    if missing := [step for step in source.missing() if step in steps]:
        raise source.lacking(missing[0], name)
    print(f"{name}: taking {len(steps)} checkpoints from the run in {source.folder}", file=sys.stderr)
    for step in steps:
        with atomic(run.checkpoint(step)) as temporary:
            try:
                os.link(source.checkpoint(step), temporary)
            except OSError:  # a file system without hard links
                shutil.copyfile(source.checkpoint(step), temporary)
