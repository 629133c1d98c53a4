"""Progress of long work: a bar in a terminal or a notebook, and plain lines in a log."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

BAR_DELAY = 2  # seconds, so that short work prints nothing
LINE_INTERVAL = 15  # seconds


class _Lines(tqdm):
    """Progress as whole lines, which stay readable in a log and when jobs share a terminal."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None:  # tqdm passes "" to erase a bar
            print(self, file=sys.stderr, flush=True)
        return False


def progress(
    iterable: Iterable[Any] | None = None, *, description: str, unit: str, total: int | None = None, initial: int = 0
) -> tqdm:
    """Return a tqdm bar. Iterate over it, or call its `update` inside a `with` block. `unit` is a plural noun."""
    options = {"desc": description, "unit": unit, "total": total, "initial": initial, "leave": False, "smoothing": 0}
    counts = "{n:,} of {total:,} {unit}, about {remaining} left"
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        return tqdm(iterable, bar_format="{desc}: {bar} " + counts, delay=BAR_DELAY, **options)
    timing = {"delay": LINE_INTERVAL, "mininterval": LINE_INTERVAL, "miniters": 1}
    return _Lines(iterable, bar_format="{desc}: " + counts, **timing, **options)
