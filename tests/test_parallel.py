"""Worker processes: what they are sent, what comes back, and how they end."""

import functools
import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import psutil
import pytest

from hprofile import HProfileError, HProfileWarning, parallel
from hprofile.parallel import in_parallel, using_cores

SETTING = {"value": "as imported"}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def in_a_worker(task, flag):
    """Run a task as the second of two. The first keeps this process busy until a worker has begun that."""

    def begin():
        flag.touch()
        return task()

    with using_cores(2):
        return in_parallel([functools.partial(wait_for, flag.exists), begin], "the test", "tasks")[1]


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(parallel, "START_WORKERS_AFTER", 0)


def test_a_worker_is_no_fork_but_has_the_users_code_as_it_is_now_and_its_warnings_come_back(tmp_path, monkeypatch):
    def task():
        warnings.warn("a caveat", HProfileWarning, stacklevel=1)
        return os.getpid(), SETTING["value"], "torch" in sys.modules

    monkeypatch.setitem(SETTING, "value", "as set since")
    monkeypatch.setenv("PYTHONWARNINGS", "ignore")  # which only a worker reads
    (tmp_path / ("long" * 40)).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / ("long" * 40)))  # too long for a socket
    with pytest.warns(HProfileWarning, match="a caveat"):
        process, value, has_torch = in_a_worker(task, tmp_path / "flag")
    assert process != os.getpid() and value == "as set since" and not has_torch
    assert not psutil.pid_exists(process)


def test_an_error_in_a_worker_arises_here(tmp_path):
    with pytest.raises(ZeroDivisionError):
        in_a_worker(lambda: 1 / 0, tmp_path / "flag")


class Unusual(Exception):
    """It pickles, but cannot be loaded again."""

    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


@pytest.mark.parametrize(("kind", "arguments"), [(SystemExit, [3]), (Unusual, ["one", "two"])])
def test_an_exit_or_an_error_that_cannot_be_sent_back_arises_here_too(tmp_path, kind, arguments):
    def task():
        raise kind(*arguments)

    with pytest.raises(kind):
        in_a_worker(task, tmp_path / "flag")


def test_a_result_that_cannot_be_sent_back_is_made_here(tmp_path):
    assert str(in_a_worker(lambda: Unusual("one", "two"), tmp_path / "flag")) == "one and two"


def test_a_worker_that_dies_gives_a_clear_error(tmp_path):
    with pytest.raises(HProfileError, match=r"a worker process died during the test.*cores=1"):
        in_a_worker(lambda: os.kill(os.getpid(), signal.SIGKILL), tmp_path / "flag")


def test_tasks_that_cannot_be_pickled_are_done_here():
    lock = threading.Lock()
    with using_cores(2):
        found = in_parallel([lambda: time.sleep(0.1) or (os.getpid(), lock.locked())] * 4, "the test", "tasks")
    assert found == [(os.getpid(), False)] * 4


SCRIPT = """
import os, pathlib, time
from hprofile.parallel import in_parallel, using_cores

def task(parent=os.getpid()):
    if os.getpid() != parent:
        pathlib.Path("worker").symlink_to(str(os.getpid()))
    time.sleep(300)

with using_cores(2):
    in_parallel([task] * 2, "sleeping", "tasks")
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_workers_end_with_their_parent_whose_script_needs_no_main_guard(tmp_path, number):
    (tmp_path / "script.py").write_text(SCRIPT)
    allow_interrupts = functools.partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, preexec_fn=allow_interrupts) as parent:
        wait_for((tmp_path / "worker").is_symlink)
        worker = psutil.Process(int(os.readlink(tmp_path / "worker")))  # noqa: PTH115
        parent.send_signal(number)
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_worker_that_grows_is_not_restarted(tmp_path):
    def grow(number):
        os.ballast = getattr(os, "ballast", None) or b"1" * 400_000_000
        time.sleep(1.1)  # loky looks at a worker's memory once a second
        (tmp_path / str(number)).touch()
        return os.getpid()

    waiting = functools.partial(wait_for, (tmp_path / "1").exists)
    with using_cores(2):
        _, first, second = in_parallel([waiting, lambda: grow(0), lambda: grow(1)], "the test", "tasks")
    assert first == second != os.getpid()
