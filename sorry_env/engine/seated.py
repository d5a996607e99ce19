"""Loops for games whose seats belong to agents. Forced moves are played here, so agents only meet choices.

`owners[row, seat]` numbers the agent in each seat, and `due[row]` is the one to act, or NOBODY at the end.
"""

from ..core.jit import jit
from ..core.records import NOBODY, Array
from ..core.streams import move_seed
from . import flow, kernel
from .many import FINE

RAISE, FORFEIT, RANDOM = range(3)


@jit
def run_on(games: Array, rules: Array, row: int, owners: Array, due: Array, masks: Array, legal: Array) -> None:
    count = flow.run_on(games[row], rules[0], True, legal)
    flow.write_mask(legal, count, masks[row])
    due[row] = owners[row, games[row].player] if count else NOBODY


@jit
def start(
    games: Array, rules: Array, rows: Array, seeds: Array, firsts: Array, owners: Array, due: Array, masks: Array,
    legal: Array,
) -> None:  # fmt: skip
    for index, row in enumerate(rows):
        kernel.set_up(games[row], rules[0], seeds[index], firsts[index])
        run_on(games, rules, row, owners, due, masks, legal)


@jit
def take_over(games: Array, rules: Array, owners: Array, due: Array, masks: Array, legal: Array) -> None:
    for row in range(len(games)):
        run_on(games, rules, row, owners, due, masks, legal)


@jit
def show(games: Array, rules: Array, rows: Array, observations: Array, seeds: Array) -> None:
    for index, row in enumerate(rows):
        kernel.observe(games[row], rules[0], games[row].player, observations[index])
        seeds[index] = move_seed(games[row])


@jit
def play(
    games: Array, rules: Array, rows: Array, actions: Array, on_illegal: int, owners: Array, due: Array,
    masks: Array, legal: Array, illegal: Array,
) -> int:  # fmt: skip
    """Flags illegal actions in `illegal`. With RAISE, returns the index of the first and changes no game."""
    for index, row in enumerate(rows):
        illegal[index] = not (0 <= actions[index] < masks.shape[1] and masks[row, actions[index]])
        if illegal[index] and on_illegal == RAISE:
            return index
    for index, row in enumerate(rows):
        game = games[row]
        if not illegal[index]:
            kernel.act(game, rules[0], actions[index])
        elif on_illegal == FORFEIT:
            flow.forfeit(game, rules[0])
        else:
            kernel.act(game, rules[0], flow.random_action(game, legal, kernel.list_actions(game, rules[0], legal)))
        run_on(games, rules, row, owners, due, masks, legal)
    return FINE


@jit
def write_leads(games: Array, rules: Array, seats: Array, out: Array) -> None:
    for row in range(len(games)):
        out[row] = kernel.lead(games[row], rules[0], rules[0].side_of_seat[seats[row]])
