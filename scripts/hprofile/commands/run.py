"""`hprofile run`: the workflow, from any folder."""

import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hprofile.config.reading import read_config
from hprofile.errors import HProfileError
from hprofile.shipped import installed

_SETS_CORES = re.compile(r"-[a-zA-Z]*[cj]\w*|--(cores|jobs|profile|workflow-profile|executor)(=.*)?")
_SPECIAL_TO_A_SHELL = re.compile(r"[^\w@%+=:,.~/-]")
# As in profiles/default, which Snakemake does not read if the working directory has a profile of that name.
_DEFAULTS = ("--rerun-triggers", "mtime", "--rerun-incomplete", "--nolock")


def _prepared(arguments: Sequence[str]) -> Iterator[str]:
    """Read the config files first, since Snakemake's reader has no limits, and find our profiles by name."""
    option = ""
    for argument in arguments:
        start = ""
        value = argument
        if argument.startswith("-"):
            option, equals, value = argument.partition("=")
            start = option + equals
        if value and option in ("--configfile", "--configfiles"):
            read_config(value)
        ours = installed("profiles") / value.removeprefix("profiles/")
        if option == "--profile" and not Path(value).exists() and (ours / "config.yaml").is_file():
            value = str(ours)
        yield start + value


@contextmanager
def _python() -> Iterator[str]:
    """Yield a path of this Python that needs no quotes, since Snakemake hands it to a shell without any."""
    executable = Path(sys.executable)
    if not _SPECIAL_TO_A_SHELL.search(executable.as_posix()) or not executable.is_relative_to(sys.prefix):
        yield sys.executable
        return
    temporary = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(dir="/tmp" if _SPECIAL_TO_A_SHELL.search(temporary) else temporary) as folder:
        link = Path(folder, "python")
        link.symlink_to(sys.prefix)
        yield str(link / executable.relative_to(sys.prefix))


def run(arguments: Sequence[str]) -> int:
    """Run Snakemake, and return its exit status. It uses every core, unless the arguments say otherwise."""
    elsewhere = any(
        argument.startswith(("--configfile", "--directory", "-d", "-h", "--help")) for argument in arguments
    )
    if not elsewhere and not Path("config.yaml").is_file():
        raise HProfileError("there is no config.yaml here. Write one with `hprofile init`, or give --configfile FILE.")
    if not elsewhere:
        read_config("config.yaml")
    cores = [] if any(map(_SETS_CORES.fullmatch, arguments)) else ["--cores", "all"]
    options = [*cores, *_DEFAULTS, "--snakefile", str(installed("Snakefile")), *_prepared(arguments)]
    with _python() as python, subprocess.Popen([python, "-m", "snakemake", *options]) as snakemake:
        # Ctrl-C reaches Snakemake from the terminal, and it needs time to clean up.
        handlers = {signal.SIGINT: signal.SIG_IGN, signal.SIGTERM: lambda *_: snakemake.terminate()}
        before = {number: signal.signal(number, handler) for number, handler in handlers.items()}  # type: ignore[arg-type]
        try:
            status = snakemake.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status
