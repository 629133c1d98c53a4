"""Starting local jobs as forks of one process that has imported the libraries already.

Importing torch, pandas and Matplotlib takes seconds, and most jobs then work for a fraction of one.
"""

import functools
import multiprocessing
import multiprocessing.connection
import multiprocessing.forkserver
import os
import runpy
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

_PRELOADED = (
    "hprofile.analyses.outputs",
    "hprofile.analyses.subject",
    "hprofile.profiling.runs",
    "hprofile.report",
    "hprofile.stats.anosim",
    "hprofile.training.train",
    "netCDF4",
    "torch._dynamo",  # every optimiser imports it
)
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS")
# Starting a process also collects the exit codes of the others, which their own threads would then not find.
_ONE_AT_A_TIME = threading.Lock()


def run_forked(script: str, also_preloaded: Sequence[str]) -> int:
    """Run a Python script that needs one thread, and give its exit code. Any thread may call this."""
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(script,))
    with _ONE_AT_A_TIME:
        context.set_forkserver_preload([*also_preloaded, *_PRELOADED])  # it passes over any that is not installed
        _start_server()
        process.start()
    multiprocessing.connection.wait([process.sentinel])
    with _ONE_AT_A_TIME:
        process.join()
    return process.exitcode or 0


@functools.cache
def _start_server() -> None:
    """Give the server this copy of the library, and keep it from starting threads or CUDA, which no fork survives."""
    search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    variables = dict.fromkeys(_THREAD_LIMITS, "1") | {"PYTHONPATH": search_path, "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
    ours = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    multiprocessing.forkserver.ensure_running()
    for name in variables.keys() - ours.keys():
        del os.environ[name]
    os.environ.update(ours)


def _run(script: str) -> None:
    """Run the script with global random streams of its own, as a new Python would have."""
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
    runpy.run_path(script, run_name="__main__")
