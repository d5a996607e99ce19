"""Lists and counts, as a sentence has them."""

from collections.abc import Iterable

_SMALL_COUNTS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def list_words(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    *others, last = [*map(str, items)] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted_words(count: int, noun: str) -> str:
    """Small counts are words, so that they are not taken for squares or cards."""
    number = _SMALL_COUNTS[count] if count < len(_SMALL_COUNTS) else f"{count:,}"
    return f"{number} {noun}{'' if count == 1 else 's'}"
