"""Formatting lists, numbers and names for messages and the report."""

from collections.abc import Iterable

MOST_NAMED = 5


def listed(names: Iterable[str], last_word: str = "and", most: int = MOST_NAMED) -> str:
    """Join names as in a sentence, and count those past the first few."""
    *others, last = names
    if len(others) >= most:
        others, last = others[: most - 1], f"{len(others) + 2 - most} more"
    return f"{', '.join(others)} {last_word} {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in `1 agent` and `2 agents`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def three_digits(value: float) -> str:
    """Format a number to three significant digits, with a true minus sign."""
    return f"{value:.3g}".replace("-", "−")


def exact_percent(part: float) -> str:
    """Format a tick or a threshold, which must not be rounded: 0.025 is 2.5%."""
    return f"{round(100 * part, 8):z,.10g}%".replace("-", "−")


def mean_return(value: float) -> str:
    """Format a return to three significant digits, or as a whole number if it is larger."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def metric_name(metric: str) -> str:
    """Return the word for an evaluation metric. The result files call the episode's return `score`."""
    return "return" if metric == "score" else metric
