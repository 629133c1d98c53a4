"""Running tasks on the cores of one machine: this process works too, beside one loky worker for each further core.

Workers are new interpreters and not forks, so they are safe beside CUDA and on macOS. Each needs seconds for its
imports, so none is started for short work, and none is given a task before it is ready.
"""

import io
import logging
import os
import pickle
import queue
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import gymnasium as gym
import loky
from tqdm import tqdm

from hprofile.allocator import keep_freed_memory
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.progress import progress
from hprofile.user_code import user_modules

T = TypeVar("T")

START_WORKERS_AFTER = 1.0  # seconds of work
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take a worker's emulators and late imports for a leak, and restart it.
_WORKER_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_IS_WORKER = threading.Event()
_PICKLING = threading.Lock()  # cloudpickle's list of modules to send by value is global


class _Reply(NamedTuple):
    """What came back for one task from a worker."""

    task: int
    result: Any = None
    warnings: Sequence[Warning] = ()
    error: Exception | None = None


class _Workers:
    """The worker processes of one `using_cores` block, which start on first use."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._start_time = time.monotonic() + START_WORKERS_AFTER
        self._executor: loky.ProcessPoolExecutor | None = None
        self._closed = threading.Event()
        self._lock = threading.Lock()

    def feed(self, tasks: Sequence[Callable[[], Any]], waiting: deque[int], replies: queue.SimpleQueue) -> None:
        """Keep one worker busy with the waiting tasks, until none is left or one fails."""
        self._closed.wait(max(self._start_time - time.monotonic(), 0))
        with suppress(Exception):  # a fault here comes again with the first task, and is reported then
            self._call(_import_for, tasks[waiting[0]])
        while (index := _take(waiting)) is not None:
            try:
                replies.put(_Reply(index, *pickle.loads(self._call(_run, tasks[index]))))
            except Exception as error:
                replies.put(_Reply(index, error=error))
                return

    def _call(self, function: Callable[[bytes], T], task: Callable[[], Any]) -> T:
        payload = _pickled(task)
        with self._lock:
            if self._closed.is_set():
                raise HProfileError("the workers have been stopped.")
            if self._executor is None:
                self._executor = loky.ProcessPoolExecutor(
                    self.count, initializer=_start_worker, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
                )
            future = self._executor.submit(function, payload)
        return future.result()

    def close(self) -> None:
        """Stop the workers, even in the middle of a task."""
        with self._lock:
            self._closed.set()
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)


_WORKERS = ContextVar[_Workers | None]("workers", default=None)


@contextmanager
def using_cores(cores: int | None) -> Iterator[None]:
    """Let `in_parallel` use so many cores within the block. None stands for all that this process may use."""
    if cores is not None and cores < 1:
        raise HProfileError(f"cores must be at least 1, not {cores}.")
    workers = _Workers((cores or loky.cpu_count()) - 1)
    token = _WORKERS.set(workers)
    try:
        yield
    finally:
        _WORKERS.reset(token)
        workers.close()


def cores_in_use() -> int:
    """Return the number of tasks that `in_parallel` would run at once."""
    workers = _WORKERS.get()
    return 1 + (workers.count if workers else 0)


def is_worker() -> bool:
    """Return whether this process is one of the workers."""
    return _IS_WORKER.is_set()


def in_parallel(
    tasks: Sequence[Callable[[], T]],
    description: str,
    unit: str,
    sizes: Sequence[int] | None = None,
    in_order_here: bool = False,
) -> list[T]:
    """Call each task, and return their results in order. Their warnings and errors arise here.

    A task that fails in a worker is run again in this process. So a real error comes with its own traceback, and a
    task that cannot be sent to another process still gets done.

    Args:
        tasks: Functions without arguments. Each runs on one thread, so that its rounding is the same everywhere.
        description: The name of the work, for the progress bar.
        unit: What the bar counts.
        sizes: How many of those units each task is. The default is one.
        in_order_here: Whether this process has to run them all, one after another.

    Raises:
        HProfileError: If a worker dies.
    """
    sizes = sizes or [1] * len(tasks)
    waiting, replies = deque(range(len(tasks))), queue.SimpleQueue[_Reply]()
    if (workers := _WORKERS.get()) and not in_order_here:
        for _ in range(min(workers.count, len(tasks) - 1)):
            threading.Thread(target=workers.feed, args=(tasks, waiting, replies), daemon=True).start()
    results: dict[int, T] = {}
    nested = using_cores(1) if len(tasks) > 1 else nullcontext()  # a lone task may spread its own work
    try:
        with progress(description=description, unit=unit, total=sum(sizes)) as bar, nested, single_threaded():
            while len(results) < len(tasks):
                if replies.empty() and (index := _take(waiting)) is not None:
                    results[index] = tasks[index]()
                else:
                    reply = replies.get()
                    index = reply.task
                    results[index] = _result_of(reply, tasks[index], description)
                bar.update(sizes[index])
    finally:
        waiting.clear()
    return [results[index] for index in range(len(tasks))]


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep torch to one thread within the block, if it is in use."""
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    if torch and threads > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if torch and threads > 1:
            torch.set_num_threads(threads)


def _take(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _result_of(reply: _Reply, task: Callable[[], T], description: str) -> T:
    if isinstance(reply.error, BrokenExecutor):
        raise HProfileError(
            f"a worker process died during {description}. The system may have killed it for lack of memory, or the"
            " environment may have crashed. Try again with cores=1 (--cores 1), which shows a crash where it happens."
        ) from reply.error
    if reply.error is not None:
        result = task()
        logging.getLogger(__name__).warning("%s runs on one core, since a worker failed: %s", description, reply.error)
        return result
    for warning in reply.warnings:
        warnings.warn(warning, stacklevel=3)
    return reply.result


def _pickled(task: Callable[[], Any]) -> bytes:
    """Pickle a task with Gymnasium's registry, and with the user's code as it is now in this process.

    A worker that imported that code again would miss whatever the user has set in it since.
    """
    with _PICKLING:
        modules = [module for module in user_modules() if module.__name__ != "__main__"]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            stream = io.BytesIO()
            pickler = cloudpickle.Pickler(stream)
            pickler.dump(dict(gym.registry))  # first, since loading a task may make an environment
            pickler.dump(task)
            return stream.getvalue()
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    _IS_WORKER.set()
    keep_freed_memory()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a worker that is killed would leak
    # An import may register an environment that has already come with a task.
    warnings.filterwarnings("ignore", ".*Overriding environment")


def _unpickled(payload: bytes) -> Callable[[], Any]:
    unpickler = pickle.Unpickler(io.BytesIO(payload))
    gym.registry.update(unpickler.load())
    return unpickler.load()


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Raise only what can be sent back. To loky, a reply that it cannot load looks like a worker's death."""
    try:
        yield
    except BaseException as error:  # an environment may also call sys.exit
        raise RuntimeError(f"{type(error).__name__}: {error}") from None


def _import_for(payload: bytes) -> None:
    with _plain_errors():
        _unpickled(payload)


def _run(payload: bytes) -> bytes:
    """Return a task's result and its warnings, pickled."""
    with _plain_errors(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HProfileWarning)  # the calling process applies the user's filters
        result = _unpickled(payload)()
        return cloudpickle.dumps((result, [warning.message for warning in caught]))
