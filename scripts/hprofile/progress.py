"""Progress as plain lines, which stay readable when jobs share a terminal or write to a log."""

import sys
import time
from datetime import timedelta


class Progress:
    """A counter that prints nothing for short work, and for long work a line with the time left every so often."""

    def __init__(self, task: str, total: int, unit: str, done: int = 0, interval: float = 15) -> None:
        self.task, self.total, self.unit, self.interval = task, total, unit, interval
        self._first = done
        self._start = self._printed = time.monotonic()

    def update(self, done: int) -> None:
        """Note how much of the total is done."""
        now = time.monotonic()
        if now - self._printed < self.interval:
            return
        self._printed = now
        line = f"{self.task}: {done:,} of {self.total:,} {self.unit}"
        if done > self._first:
            seconds = (self.total - done) * (now - self._start) / (done - self._first)
            line += f", about {timedelta(seconds=round(seconds))} left"
        print(line, file=sys.stderr, flush=True)
