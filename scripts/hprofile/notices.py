"""Showing each warning once as plain text, and keeping it for the report."""

import json
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hprofile.errors import HProfileWarning

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # Gymnasium colours its warnings even in a pipe
# The filter that lets every caveat through. Its pattern matches all, and tells it from a filter of the user's.
_GATHER = ("always", re.compile("(?#for the report)", re.IGNORECASE), HProfileWarning, None, 0)


@contextmanager
def shown_warnings(heading: str | None = "warning") -> Iterator[list[str]]:
    """Gather each distinct warning of the block in the list that this yields, and print it after the heading.

    hprofile's own are gathered whatever the user's filters say. Those still decide what is printed or raised. Without
    a heading, each is shown in whatever way it would have been.
    """
    messages: list[str] = []
    show_as_before = warnings.showwarning

    def print_plainly(message: Warning | str, *where: object, **keywords: object) -> None:
        print(f"{heading}: {_COLOUR_CODE.sub('', str(message))}", file=sys.stderr)

    def gather(message: Warning | str, category: type[Warning], filename: str, lineno: int, *rest: Any) -> None:
        text = _COLOUR_CODE.sub("", str(message))
        if text in messages:
            return
        messages.append(text)
        show = print_plainly if heading else show_as_before
        if not issubclass(category, HProfileWarning):  # it has passed the user's filters
            show(message, category, filename, lineno, *rest)
            return
        with warnings.catch_warnings():
            # Without a heading, an outer block has to gather it too.
            outer = [_GATHER] if _GATHER in filters_before and not heading else []
            warnings.filters[:] = outer + [entry for entry in warnings.filters if entry != _GATHER]  # type: ignore[index]
            warnings.showwarning = show
            warnings.warn_explicit(message, category, filename, lineno, _module_at(filename))

    filters_before = list(warnings.filters)
    with warnings.catch_warnings():
        warnings.filterwarnings("always", _GATHER[1].pattern, HProfileWarning)
        warnings.showwarning = gather  # type: ignore[assignment]
        yield messages


def _module_at(filename: str) -> str:
    """Name the module that a warning is ascribed to, since a filter can ask for it."""
    frames = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_filename == filename)
    return next((frame.f_globals.get("__name__", filename) for frame in frames), filename)


def _file_beside(output: str) -> Path:
    return Path(output).with_name(f".{Path(output).name}.warnings")


def save_warnings(output: str, messages: list[str]) -> None:
    """Keep a job's warnings beside its output, in place of any that an earlier run left there."""
    _file_beside(output).unlink(missing_ok=True)
    if messages:
        _file_beside(output).write_text(json.dumps(messages), encoding="utf-8")


def read_warnings(outputs: Iterable[str]) -> dict[str, list[str]]:
    """Map each warning to those of the outputs whose jobs gave it."""
    found: dict[str, list[str]] = {}
    for output in outputs:
        if _file_beside(output).is_file():
            for message in json.loads(_file_beside(output).read_bytes()):
                found.setdefault(message, []).append(output)
    return found
