"""How the learner's episodes are to begin: what a reset's options ask for, and what a curriculum adds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._play.starts import Curriculum, Starts, one_each, reseeded, starts_of
from .._state.buffers import new_states
from .._util.inputs import shown
from ..engine.records import NOBODY, Array
from ..errors import SorryError
from ..games.rules import Rules, as_first_seat, as_seat
from .common import RESET_OPTIONS, refuse_both


class ResetRequests(NamedTuple):
    """How each of some games is to begin."""

    firsts: Array  # the seat that begins, or NOBODY
    seats: Array  # the learner's, or NOBODY
    starts: Starts

    def of(self, chosen: Array) -> "ResetRequests":
        return ResetRequests(self.firsts[chosen], self.seats[chosen], self.starts.of(chosen))


def requests_in(options: Mapping[str, Any], listed: Sequence[Rules], size: int, rows: Array) -> ResetRequests | None:
    """For these rows of so many games. Each option is one value for all, or a list with an entry for each."""
    if all(options.get(name) is None for name in RESET_OPTIONS):
        return None
    columns = (one_each(options.get(name), size, f'the option "{name}"') for name in RESET_OPTIONS)
    firsts, games, seats = ([column[row] for row in rows.tolist()] for column in columns)
    for first, game in zip(firsts, games, strict=True):
        refuse_both(first, game)
    starts = starts_of(games, listed, 'the option "game"')
    possible = [listed if index == NOBODY else [listed[index]] for index in starts.rules_index.tolist()]
    return ResetRequests(
        np.array([_seat_under(listed, as_first_seat, first) for first in firsts], np.int64),
        np.array([_seat_under(rules, as_seat, seat) for rules, seat in zip(possible, seats, strict=True)], np.int64),
        starts,
    )


def _seat_under(possible: Sequence[Rules], read: Callable[[Rules, Any], int], seat: Any) -> int:
    if seat is None:
        return NOBODY
    first, *others = {read(rules, seat) for rules in possible}
    if others:
        raise SorryError(f"{shown(seat)} is not the same seat under all of the rules; give its number")
    return first


def completed(asked: ResetRequests | None, curriculum: Curriculum | None, rules: Rules, seeds: Array) -> ResetRequests:
    """With the curriculum's choice where a reset leaves it open. All positions draw from the `seeds`."""
    nobody = np.full(len(seeds), NOBODY)
    asked = asked or ResetRequests(nobody, nobody, Starts(new_states(rules, len(seeds)), nobody))
    starts = Starts(reseeded(asked.starts.records, seeds), asked.starts.rules_index.copy())
    if curriculum:
        left = (~starts.given & (asked.firsts == NOBODY)).nonzero()[0]
        starts.records[left], starts.rules_index[left] = curriculum.draw(seeds[left])
    return asked._replace(starts=starts)
