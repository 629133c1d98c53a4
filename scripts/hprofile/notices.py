"""Showing each warning once as plain text, and keeping it for the report."""

import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hprofile.errors import HProfileWarning

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # Gymnasium colours its warnings even in a pipe


@contextmanager
def shown_warnings(heading: str | None = "warning") -> Iterator[list[str]]:
    """Print each distinct warning of the block after the heading, and gather them in the list that this yields.

    Without a heading, each is shown in whatever way it would have been.
    """
    messages: list[str] = []
    show_as_before = warnings.showwarning

    def show(message: Warning | str, *where: Any, **keywords: Any) -> None:
        text = _COLOUR_CODE.sub("", str(message))
        if text not in messages:
            messages.append(text)
            if heading:
                print(f"{heading}: {text}", file=sys.stderr)
            else:
                show_as_before(message, *where, **keywords)

    with warnings.catch_warnings():
        warnings.simplefilter("always", HProfileWarning, append=not heading)
        warnings.showwarning = show
        yield messages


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
