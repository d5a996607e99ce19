"""Lists and counts, as a sentence has them."""

from collections.abc import Iterable


def list_words(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    *others, last = [*map(str, items)] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted_words(count: int, noun: str) -> str:
    """Small counts are words, so that they are not taken for squares or cards."""
    return f"{number_words(count)} {noun}{'' if count == 1 else 's'}"


def number_words(count: int) -> str:
    return (
        ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")[count]
        if count < 10
        else f"{count:,}"
    )
