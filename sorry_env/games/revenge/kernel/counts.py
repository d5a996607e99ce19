"""What is counted in Card Revenge."""

from ...._jit import jit
from ...._jit.dispatch import implements
from ....engine.counts import CHANCE, note
from ....engine.records import Array
from .state import AIM, FIRST_GIFT, STATE, STOP, SWAP, TAP, Rules, State

NAMES = ("plays", "taps", "sorries", "swaps", "home")
_PLAYS, _TAPS, _SORRIES, _SWAPS, _HOME = range(len(NAMES))


@implements(note, STATE)
@jit
def _note(before: State, game: State, rules: Rules, action: int, counts: Array, pending: Array) -> None:
    for seat in range(rules.seats):
        counts[seat, _HOME] += game.home[seat] - before.home[seat]
    if action != CHANCE:
        own = counts[before.player]
        own[_PLAYS] += action < FIRST_GIFT
        own[_TAPS] += action == TAP
        own[_SORRIES] += before.phase == AIM
        own[_SWAPS] += before.phase == SWAP and action != STOP
