"""Loops for games whose seats belong to agents. Forced moves are played here, so agents only meet choices."""

from typing import NamedTuple

from .._jit import jit
from . import flow, kernel
from .records import NO_ROW, NOBODY, Array
from .streams import move_seed

RAISE, FORFEIT, RANDOM = range(3)


class SeatedArrays(NamedTuple):
    games: Array
    rules: Array  # one record
    owners: Array  # by game and seat: the number of the agent there
    due: Array  # by game: the agent to act, or NOBODY at the end
    masks: Array
    legal: Array  # a buffer for a list of actions


@jit
def run_on(table: SeatedArrays, row: int) -> None:
    count = flow.run_on(table.games[row], table.rules[0], True, table.legal)
    flow.write_mask(table.legal, count, table.masks[row])
    table.due[row] = table.owners[row, table.games[row].player] if count else NOBODY


@jit
def start(table: SeatedArrays, rows: Array, seeds: Array, firsts: Array) -> None:
    for index, row in enumerate(rows):
        kernel.set_up(table.games[row], table.rules[0], seeds[index], firsts[index])
        run_on(table, row)


@jit
def take_over(table: SeatedArrays) -> None:
    for row in range(len(table.games)):
        run_on(table, row)


@jit
def show(games: Array, rules: Array, rows: Array, observations: Array, seeds: Array) -> None:
    for index, row in enumerate(rows):
        kernel.observe(games[row], rules[0], games[row].player, observations[index])
        seeds[index] = move_seed(games[row])


@jit
def find_illegal(masks: Array, rows: Array, actions: Array, illegal: Array) -> int:
    """Flag the illegal actions. Returns the index of the first, or NO_ROW."""
    first = NO_ROW
    for index in range(len(rows) - 1, -1, -1):
        illegal[index] = not (0 <= actions[index] < masks.shape[1] and masks[rows[index], actions[index]])
        first = index if illegal[index] else first
    return first


@jit
def play(table: SeatedArrays, rows: Array, actions: Array, on_illegal: int, illegal: Array) -> None:
    games, rules, legal = table.games, table.rules, table.legal
    for index, row in enumerate(rows):
        game = games[row]
        if illegal[index] and on_illegal == FORFEIT:
            flow.forfeit(game, rules[0])
        else:
            action = actions[index]
            if illegal[index]:
                action = flow.random_action(game, legal, flow.list_legal(game, rules[0], legal))
            kernel.act(game, rules[0], action)
        run_on(table, row)


@jit
def write_leads(games: Array, rules: Array, seats: Array, out: Array) -> None:
    for row in range(len(games)):
        out[row] = kernel.lead(games[row], rules[0], rules[0].side_of_seat[seats[row]])
