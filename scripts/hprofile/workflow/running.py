"""What every job of the workflow does around its call to the library."""

import gc
import io
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from hprofile.allocator import keep_freed_memory
from hprofile.errors import HProfileError
from hprofile.notices import save_warnings, shown_warnings
from hprofile.storage.ownership import mark_as_ours, unmark
from hprofile.workflow.freshness import write_records

if TYPE_CHECKING:
    from snakemake.script import Snakemake


class _Tee(io.StringIO):
    def __init__(self, terminal: TextIO, log: io.RawIOBase) -> None:
        super().__init__()
        self._terminal = terminal
        self._log = log

    def write(self, text: str) -> int:
        print(text, end="", file=self._terminal, flush=True)
        with suppress(OSError):  # on a full disk, the error that says so must still get out
            self._log.write(text.encode(errors="backslashreplace"))
        return len(text)


@contextmanager
def job(snakemake: "Snakemake", threads: int | None = None) -> Iterator[None]:
    """Keep to the job's threads, record its recipe and its outputs, log its messages, and show a user's error plainly.

    `snakemake` is the object that a rule's script is given.
    """
    keep_freed_memory()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads or snakemake.threads)
    if cv2 := sys.modules.get("cv2"):
        cv2.setNumThreads(1)
    with Path(snakemake.log[0]).open("wb", buffering=0) as log, redirect_stderr(_Tee(sys.stderr, log)):
        try:
            # Snakemake has deleted the old outputs. Recording first leaves no moment with new ones and an old record.
            write_records(snakemake.params.records)
            for output in snakemake.output:
                unmark(output)
            with warnings_beside(snakemake.output[0]):
                yield
            for output in snakemake.output:
                mark_as_ours(output)
        except HProfileError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(1)
        except Exception:
            log.write(traceback.format_exc().encode(errors="backslashreplace"))
            raise
    gc.freeze()  # at its exit, Python would search all that torch has imported for garbage, for half a second


@contextmanager
def warnings_beside(output: str) -> Iterator[None]:
    """Show the block's warnings as those of one output, and save them for the report. Blocks can be nested."""
    save_warnings(output, [])  # removes those of an earlier run
    with shown_warnings(f"warning in {output}") as messages:
        yield
    if messages:
        save_warnings(output, messages)
