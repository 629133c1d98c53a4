"""Lists as they stand in a sentence."""

from collections.abc import Iterable

MOST_NAMED = 5


def listed(names: Iterable[str], last_word: str = "and") -> str:
    """Join names as in a sentence, and count those past the first few."""
    *others, last = names
    if len(others) >= MOST_NAMED:
        others, last = others[: MOST_NAMED - 1], f"{len(others) + 2 - MOST_NAMED} more"
    return f"{', '.join(others)} {last_word} {last}" if others else last
