"""Loops for games whose seats belong to agents. Forced moves are played here, so agents only meet choices."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._jit import jit
from .._jit.dispatch import per_game
from . import counts, flow, kernel
from .bits import contains
from .records import NO_ROW, NOBODY, Array, BaseRules
from .streams import move_seed

RAISE, FORFEIT, RANDOM = range(3)
# As sets. A team has one of the first seats, and one of the second.
ALL_SEATS, FIRST_SEATS, SECOND_SEATS = 0b1111, 0b0011, 0b1100


class SeatedArrays(NamedTuple):
    games: Array
    rules: Array  # a record for each of the rules that are played here
    owners: Array  # by game and seat: the number of the agent there
    due: Array  # by game: the agent to act, or NOBODY at the end
    masks: Array
    legal: Array  # a buffer for a list of actions
    # An older pickle lacks these two.
    rules_index: Array = np.empty(0, np.int64)  # by game
    tally: counts.Tally | None = None


# An agent as compiled code takes it: an array of one record whose dtype picks its version of `choose`, and all that
# this version needs. Those parts are plain tuples, since numba takes a microsecond to look at each named one.
Player: TypeAlias = tuple[Array, tuple[Any, ...]]


@per_game
def choose(kind: Any, parts: Any, table: SeatedArrays, row: int) -> int:
    """A player's action for the seat to act in this row. It may overwrite `table.legal`."""


@jit
def rules_of(table: SeatedArrays, row: int) -> BaseRules:
    return table.rules[table.rules_index[row]]


@jit
def run_on(table: SeatedArrays, row: int) -> None:
    game, rules = table.games[row], rules_of(table, row)
    counts.up_to_choice(game, rules, table.legal, table.tally, row)
    count = flow.run_on(game, rules, True, table.legal)
    flow.write_mask(table.legal, count, table.masks[row])
    table.due[row] = table.owners[row, game.player] if count else NOBODY


@jit
def start(table: SeatedArrays, rows: Array, seeds: Array, firsts: Array) -> None:
    for index, row in enumerate(rows):
        kernel.set_up(table.games[row], rules_of(table, row), seeds[index], firsts[index])
        counts.begin(table.tally, row)
        run_on(table, row)


@jit
def take_over(table: SeatedArrays, rows: Array) -> None:
    for row in rows:
        counts.begin(table.tally, row)
        run_on(table, row)


@jit
def show(games: Array, rules: Array, rules_index: Array, rows: Array, observations: Array, seeds: Array) -> None:
    for index, row in enumerate(rows):
        kernel.observe(games[row], rules[rules_index[row]], games[row].player, observations[index])
        seeds[index] = move_seed(games[row])


@jit
def observe(table: SeatedArrays, rows: Array, seats: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        kernel.observe(table.games[row], rules_of(table, row), seats[index], out[index])


@jit
def is_legal(masks: Array, row: int, action: int) -> bool:
    return bool(0 <= action < masks.shape[1] and masks[row, action])


@jit
def first_illegal(masks: Array, rows: Array, actions: Array) -> int:
    """Its index, or NO_ROW."""
    for index, row in enumerate(rows):
        if not is_legal(masks, row, actions[index]):
            return index
    return NO_ROW


@jit
def act(table: SeatedArrays, row: int, action: int, illegal: bool, on_illegal: int) -> None:
    """And run on to the next choice."""
    game, rules = table.games[row], rules_of(table, row)
    if illegal and on_illegal == FORFEIT:
        flow.forfeit(game, rules)
    else:
        if illegal:
            action = flow.random_action(game, table.legal, flow.list_legal(game, rules, table.legal))
        counts.act(game, rules, action, table.tally, row)
    run_on(table, row)


@jit
def play(table: SeatedArrays, rows: Array, actions: Array) -> None:
    for index, row in enumerate(rows):
        act(table, row, actions[index], False, RAISE)


@jit
def play_while_due(table: SeatedArrays, row: int, number: int, seats: int, player: Player) -> int:
    """Let the player choose in one game, in that set of `seats` where the agent with this number sits.

    Returns how often it did.
    """
    (kind, parts), choices = player, 0
    while table.due[row] == number and contains(seats, table.games[row].player):
        act(table, row, choose(kind[0], parts, table, row), False, RAISE)
        choices += 1
    return choices


@jit
def play_on(table: SeatedArrays, first_row: int, end_row: int, number: int, seats: int, player: Player) -> int:
    """The same in a range of games."""
    choices = 0
    for row in range(first_row, end_row):
        choices += play_while_due(table, row, number, seats, player)
    return choices


@jit
def write_leads(table: SeatedArrays, rows: Array, seats: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        rules = rules_of(table, row)
        out[index] = kernel.lead(table.games[row], rules, rules.side_of_seat[seats[index]])
