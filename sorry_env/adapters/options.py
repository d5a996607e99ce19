"""The `options` of a reset, which every view reads alike."""

import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._play.starts import one_each, records_of
from .._util.inputs import shown, suggest
from ..engine.records import NOBODY, Array
from ..errors import SorryError
from ..games.rules import Rules, as_first_seat, as_seat

RESET_OPTIONS = ("first", "game", "seat")


def checked_options(options: object, known: Collection[str]) -> Mapping[str, Any]:
    """Wrappers pass their own options down, so an unknown one only warns."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise SorryError(f"options must be a dict, not {shown(options)}")
    for name in options:
        if name not in known and name != "options":  # PettingZoo's checkers pass {"options": 1}.
            warnings.warn(f"reset ignores the unknown option {shown(name)}; {suggest(name, known)}", stacklevel=4)
    return options


def refuse_both(first: object, game: object) -> None:
    if first is not None and game is not None:
        raise SorryError('give either the option "game" or "first", not both: a position says who is to act')


class ResetRequests(NamedTuple):
    """How each of some games is to begin."""

    firsts: Array  # the seat that begins, or NOBODY
    seats: Array  # the learner's, or NOBODY
    records: Array
    given: Array  # whether the record is a position to begin from

    def of(self, chosen: Array) -> "ResetRequests":
        return ResetRequests(*(column[chosen] for column in self))


def reset_requests(options: Mapping[str, Any], rules: Rules, size: int, rows: Array) -> ResetRequests | None:
    """For `rows` of `size` games. Each option is one value for all, or a list with an entry for each game."""
    if all(options.get(name) is None for name in RESET_OPTIONS):
        return None
    columns = (one_each(options.get(name), size, f'the option "{name}"') for name in RESET_OPTIONS)
    firsts, games, seats = ([column[row] for row in rows.tolist()] for column in columns)
    for first, game in zip(firsts, games, strict=True):
        refuse_both(first, game)
    return ResetRequests(
        _seats(firsts, rules, as_first_seat),
        _seats(seats, rules, as_seat),
        *records_of(games, rules, 'the option "game"'),
    )


def _seats(seats: list[Any], rules: Rules, number_of: Callable[[Rules, Any], int]) -> Array:
    return np.array([NOBODY if seat is None else number_of(rules, seat) for seat in seats], np.int64)
