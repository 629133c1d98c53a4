"""What every job of the workflow does around its call to the library."""

import io
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any, TextIO

from hprofile.allocator import keep_freed_memory
from hprofile.errors import HProfileError
from hprofile.notices import save_warnings, shown_warnings


class _Tee(io.StringIO):
    def __init__(self, terminal: TextIO, log: io.RawIOBase) -> None:
        super().__init__()
        self._terminal, self._log = terminal, log

    def write(self, text: str) -> int:
        print(text, end="", file=self._terminal, flush=True)
        with suppress(OSError):  # on a full disk, the error that says so must still get out
            self._log.write(text.encode(errors="backslashreplace"))
        return len(text)


@contextmanager
def job(snakemake: Any, threads: int | None = None) -> Iterator[None]:
    """Keep to the job's threads, log its messages, save its warnings, and show a user's error without a traceback.

    `snakemake` is the object that a rule's script is given.
    """
    keep_freed_memory()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads or snakemake.threads)
    if cv2 := sys.modules.get("cv2"):
        cv2.setNumThreads(1)
    log = Path(snakemake.log[0])
    name = "/".join(log.with_suffix("").parts[-5:])
    with log.open("wb", buffering=0) as file, redirect_stderr(_Tee(sys.stderr, file)):
        try:
            with shown_warnings(f"warning in {name}") as messages:
                yield
            save_warnings(snakemake.output[0], messages)
        except HProfileError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(1)
        except Exception:
            file.write(traceback.format_exc().encode(errors="backslashreplace"))
            raise
