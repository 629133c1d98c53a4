"""Spreading games over the cores of one machine. Under Snakemake each job has one core, and nothing here forks."""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from hprofile.progress import Progress

T = TypeVar("T")

_CORES = ContextVar("cores", default=1)
_inherited: Sequence[Callable[[], Any]] = ()  # a worker's tasks


@contextmanager
def using_cores(cores: int | None) -> Iterator[None]:
    """Let `in_parallel` use so many cores within the block. None stands for all that this process may use.

    The workers are forks, so that they have the user's live agents and functions without pickling them. A fork is safe
    only on Linux and before CUDA has started. Elsewhere the work is done in turn.
    """
    torch = sys.modules.get("torch")
    can_fork = sys.platform == "linux" and not (torch and torch.cuda.is_initialized())
    token = _CORES.set((cores or len(os.sched_getaffinity(0))) if can_fork else 1)
    try:
        yield
    finally:
        _CORES.reset(token)


def in_parallel(tasks: Sequence[Callable[[], T]], name: str, unit: str) -> list[T]:
    """Call each task, and list their results in order. Their warnings and errors arise here."""
    workers, progress, results = min(_CORES.get(), len(tasks)), Progress(name, len(tasks), unit), []
    for result in _forked(tasks, workers) if workers > 1 else (task() for task in tasks):
        results.append(result)
        progress.update(len(results))
    return results


def _forked(tasks: Sequence[Callable[[], T]], workers: int) -> Iterator[T]:
    start = tasks, _CORES.get() // workers
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, start) as pool:
        for result, caught in pool.map(_call, range(len(tasks))):
            for message in caught:
                warnings.warn(message, stacklevel=2)
            yield result


def _start_worker(tasks: Sequence[Callable[[], Any]], cores: int) -> None:
    global _inherited
    _inherited = tasks
    _CORES.set(cores)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its pool of threads does not survive a fork


def _call(index: int) -> tuple[Any, list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        return _inherited[index](), [warning.message for warning in caught]
