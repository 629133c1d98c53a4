"""`rollout`: any policies, under any interventions, with any seeds, on all cores."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from hprofile.parallel import cores_in_use, in_parallel, single_threaded
from hprofile.policies.policy import Policy
from hprofile.rollout.episode import Episode, MakeRecorder, Recorder, Recording, RunningEpisode
from hprofile.rollout.independence import Reuse
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.resume import EpisodeStore

MOST_BATCHES_IN_A_TASK = 8
_RECORDED = "recorded_"  # starts the names of a recording's arrays, among those of an episode's outcome


class Condition(NamedTuple):
    """A policy, and some episodes for it to play.

    Attributes:
        load_policy: Returns the policy. It is called where the episodes are played, so that few are in memory at once.
            Conditions that have the same function share their batches.
        episodes: Their seeds and interventions.
        record: Makes the recorder of each episode. Its `repr` has to say all that it records.
    """

    load_policy: Callable[[], Policy]
    episodes: Sequence[Episode]
    record: MakeRecorder = Recorder


class _Job(NamedTuple):
    """One episode of one condition."""

    load_policy: Callable[[], Policy]
    episode: Episode
    record: MakeRecorder


def rollout(envs: EnvPool, conditions: Sequence[Condition], description: str = "playing") -> list[xr.Dataset]:
    """Play each condition's episodes. The results depend neither on the cores nor on what else is played.

    `parallel.using_cores` gives it more cores, and `resume.keeping_episodes` lets it go on after an interruption.

    Returns:
        For each condition, along `episode`: `score`, which is the unclipped return; `cut_off`; `steps`; each of the
        task's own metrics; and `recording`, which holds what the recorder returned.
    """
    jobs = [_Job(one.load_policy, episode, one.record) for one in conditions for episode in one.episodes]
    in_turn = envs.reuse in (Reuse.IN_TURN, Reuse.IN_BATCHES)
    store = None if in_turn else EpisodeStore.current(envs)
    results = _take_up(envs, jobs, store) if store else {}
    left = [index for index in range(len(jobs)) if index not in results]
    groups = list(_tasks(left, jobs, envs.rows, 1 if in_turn else cores_in_use()))
    tasks = [functools.partial(_play, envs, [jobs[index] for index in group], store) for group in groups]
    played = in_parallel(tasks, description, "episodes", list(map(len, groups)), in_order_here=in_turn)
    for group, found in zip(groups, played, strict=True):
        results.update(zip(group, found, strict=True))
    in_order = (results[index] for index in range(len(jobs)))
    return [_as_dataset([next(in_order) for _ in condition.episodes]) for condition in conditions]


def _tasks(indices: Sequence[int], jobs: Sequence[_Job], rows: int, cores: int) -> Iterator[list[int]]:
    """Split jobs into tasks of one policy each. They get smaller towards the end, so that all cores finish together."""
    by_policy: dict[int, list[int]] = {}
    for index in indices:
        by_policy.setdefault(id(jobs[index].load_policy), []).append(index)
    left = len(indices)
    least = min(rows, math.ceil(left / cores))
    for waiting in by_policy.values():
        while waiting:
            size = min(max(left // (2 * cores), least) if cores > 1 else left, MOST_BATCHES_IN_A_TASK * rows)
            size = math.ceil(len(waiting) / math.ceil(len(waiting) / size))  # in equal parts
            yield waiting[:size]
            waiting = waiting[size:]
            left -= size


def _play(envs: EnvPool, jobs: Sequence[_Job], store: EpisodeStore | None) -> list[Recording]:
    """Play some episodes of one policy, and keep each in the store as soon as it has ended."""
    policy = jobs[0].load_policy()
    digest = policy.digest() if store else ""
    started = 0
    recorders: dict[RunningEpisode, tuple[int, Recorder]] = {}
    results: dict[int, Recording] = {}
    every_step = any(_watches_steps(job.record) for job in jobs)
    for run in envs.play(policy, [job.episode for job in jobs], every_step):
        if not run.steps:
            recorders[run] = started, jobs[started].record(run)
            started += 1
        index, recorder = recorders[run]
        recorder.observe()
        if not run.done:
            continue
        episode_return, cut_off, metrics = run.env.raw.outcome()
        outcome = {"score": episode_return, "cut_off": cut_off, "steps": run.steps, **metrics}
        recorded = {_RECORDED + name: values for name, values in recorder.result().items()}
        results[index] = {name: np.array(value) for name, value in outcome.items()} | recorded
        del recorders[run]
        if store:
            store.save((digest, *jobs[index][1:]), results[index])
    return [results[index] for index in range(len(jobs))]


def _watches_steps(record: MakeRecorder) -> bool:
    """Return whether a recorder may look at steps. In a cheap environment, not stopping for each saves a tenth."""
    return getattr(record, "observe", None) is not Recorder.observe


def _take_up(envs: EnvPool, jobs: Sequence[_Job], store: EpisodeStore) -> dict[int, Recording]:
    """Load the episodes that an interrupted run has finished.

    One of them is played again, to notice a change that the store cannot see, such as one in a notebook's cell.
    """
    if store.is_empty():
        return {}
    digest = functools.cache(lambda load_policy: load_policy().digest())
    loaded = {index: store.load((digest(job.load_policy), *job[1:])) for index, job in enumerate(jobs)}
    kept: dict[int, Recording] = {index: result for index, result in loaded.items() if result is not None}
    if kept:
        index = max(kept, key=lambda index: kept[index]["score"])  # which has seen most of the environment
        with single_threaded():
            (again,) = _play(envs, [jobs[index]], None)
        if (again["score"], again["steps"]) != (kept[index]["score"], kept[index]["steps"]):
            store.clear()
            return {}
    return kept


def _as_dataset(results: Sequence[Recording]) -> xr.Dataset:
    recordings = np.empty(len(results), object)
    for index, result in enumerate(results):
        recordings[index] = {key.removeprefix(_RECORDED): result[key] for key in result if key.startswith(_RECORDED)}
    names = [name for name in results[0] if not name.startswith(_RECORDED)] if results else []
    variables = {name: ("episode", np.array([result[name] for result in results])) for name in names}
    return xr.Dataset(variables | {"recording": ("episode", recordings)})
