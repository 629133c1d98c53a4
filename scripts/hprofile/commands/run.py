"""`hprofile init` and `hprofile run`: the workflow, from any folder."""

import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hprofile.config.reading import read_config
from hprofile.errors import HProfileError
from hprofile.shipped import installed

_SETS_CORES = re.compile(r"-[a-zA-Z]*[cj]\w*|--(cores|jobs|profile|workflow-profile|executor)(=.*)?")


def _prepared(arguments: Sequence[str]) -> Iterator[str]:
    """Read the config files first, since Snakemake's reader has no limits, and find our profiles by name."""
    option = ""
    for argument in arguments:
        start, value = "", argument
        if argument.startswith("-"):
            option, equals, value = argument.partition("=")
            start = option + equals
        if value and option in ("--configfile", "--configfiles"):
            read_config(value)
        ours = installed("profiles") / value.removeprefix("profiles/")
        if option == "--profile" and not Path(value).exists() and (ours / "config.yaml").is_file():
            value = str(ours)
        yield start + value


def run(arguments: Sequence[str]) -> int:
    """Run Snakemake, and give its exit status. It uses every core, unless the arguments say otherwise."""
    elsewhere = any(
        argument.startswith(("--configfile", "--directory", "-d", "-h", "--help")) for argument in arguments
    )
    if not elsewhere and not Path("config.yaml").is_file():
        raise HProfileError("there is no config.yaml here. Write one with `hprofile init`, or give --configfile FILE.")
    if not elsewhere:
        read_config("config.yaml")
    cores = [] if any(map(_SETS_CORES.fullmatch, arguments)) else ["--cores", "all"]
    command = [
        sys.executable,
        "-m",
        "snakemake",
        *cores,
        "--snakefile",
        str(installed("Snakefile")),
        *_prepared(arguments),
    ]
    with subprocess.Popen(command) as snakemake:
        # Ctrl-C reaches Snakemake from the terminal, and it needs time to clean up.
        handlers = {signal.SIGINT: signal.SIG_IGN, signal.SIGTERM: lambda *_: snakemake.terminate()}
        before = {number: signal.signal(number, handler) for number, handler in handlers.items()}  # type: ignore[arg-type]
        try:
            status = snakemake.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status
