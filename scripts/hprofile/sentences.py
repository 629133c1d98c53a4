"""Formatting lists, numbers and names for messages and the report."""

from collections.abc import Iterable

MOST_NAMED = 5


def listed(names: Iterable[str], last_word: str = "and") -> str:
    """Join names as in a sentence, and count those past the first few."""
    *others, last = names
    if len(others) >= MOST_NAMED:
        others, last = others[: MOST_NAMED - 1], f"{len(others) + 2 - MOST_NAMED} more"
    return f"{', '.join(others)} {last_word} {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in `1 agent` and `2 agents`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def three_digits(value: float) -> str:
    """Format a number to three significant digits, with a true minus sign."""
    return f"{value:.3g}".replace("-", "−")


def metric_name(metric: str) -> str:
    """Return the word for an evaluation metric. The result files call the episode's return `score`."""
    return "return" if metric == "score" else metric
