"""Counting what happens to each seat, such as bumps. Rewards, infos and the arena's means all read these counts.

Without a tally, the functions here are compiled as if they did not count, and cost nothing.
"""

from typing import TypeAlias

from .._jit import jit
from .._jit.dispatch import implements, per_game
from . import kernel
from .records import RUNNING, Array, BaseRules, BaseState

CHANCE = -1  # in place of an action

# By game: the counts, by seat and kind; the pending ones, of a move whose questions are still open; and a spare record.
Tally: TypeAlias = tuple[Array, Array, Array]


@per_game
def note(before: BaseState, game: BaseState, rules: BaseRules, action: int, counts: Array, pending: Array) -> None:
    """Add what one action, or one outcome of CHANCE, has done to the `game`. It may overwrite `before`."""


@implements(note)
@jit
def _nothing(before: BaseState, game: BaseState, rules: BaseRules, action: int, counts: Array, pending: Array) -> None:
    pass


@jit
def act(game: BaseState, rules: BaseRules, action: int, tally: Tally | None, row: int) -> None:
    if tally is not None:
        _, _, spares = tally
        spares[row] = game
    kernel.act(game, rules, action)
    if tally is not None:
        counts, pending, spares = tally
        note(spares[row], game, rules, action, counts[row], pending[row])


@jit
def up_to_choice(game: BaseState, rules: BaseRules, legal: Array, tally: Tally | None, row: int) -> None:
    """With a tally, play and count all that `flow.run_on` would play unseen."""
    if tally is not None:
        counts, pending, spares = tally
        while game.status == RUNNING:
            if kernel.awaits_chance(game, rules):
                spares[row] = game
                kernel.apply_outcome(game, rules, kernel.random_outcome(game, rules))
                note(spares[row], game, rules, CHANCE, counts[row], pending[row])
            elif kernel.list_actions(game, rules, legal) == 1:
                act(game, rules, int(legal[0]), tally, row)
            else:
                return


@jit
def clear(counts: Array) -> None:
    """Those of one game."""
    for seat in range(counts.shape[0]):
        for kind in range(counts.shape[1]):
            counts[seat, kind] = 0


@jit
def begin(tally: Tally | None, row: int) -> None:
    if tally is not None:
        counts, pending, _ = tally
        clear(counts[row])
        clear(pending[row])
