"""What `Game` calls. Records come in arrays of one, which Python passes faster than a bare record."""

import numpy as np

from .._jit import jit
from . import flow, kernel
from .records import RUNNING, Array
from .streams import move_seed

NO_OUTCOME = -1


@jit
def set_up(games: Array, rules: Array, seed: np.uint64, first: int) -> None:
    kernel.set_up(games[0], rules[0], seed, first)


@jit
def list_in_order(games: Array, rules: Array, legal: Array) -> int:
    """The legal actions, ascending. They are few, or in order already."""
    count = flow.list_legal(games[0], rules[0], legal)
    for index in range(1, count):
        while index and legal[index - 1] > legal[index]:
            legal[index - 1], legal[index] = legal[index], legal[index - 1]
            index -= 1
    return count


@jit
def show(games: Array, rules: Array, seat: int, legal: Array, observation: Array, mask: Array) -> None:
    kernel.observe(games[0], rules[0], seat, observation)
    count = flow.list_legal(games[0], rules[0], legal) if games[0].player == seat else 0
    flow.write_mask(legal, count, mask)


@jit
def act(games: Array, rules: Array, action: int, resolve_chance: bool, legal: Array) -> bool:
    """False, with the game untouched, if the action is illegal."""
    if not flow.is_listed(legal, flow.list_legal(games[0], rules[0], legal), action):
        return False
    kernel.act(games[0], rules[0], action)
    if resolve_chance:
        settle(games, rules)
    return True


@jit
def settle(games: Array, rules: Array) -> bool:
    """Returns whether any chance was due."""
    due = awaits_chance(games, rules)
    flow.settle(games[0], rules[0])
    return due


@jit
def awaits_chance(games: Array, rules: Array) -> bool:
    return games[0].status == RUNNING and kernel.awaits_chance(games[0], rules[0])


@jit
def random_outcome(games: Array, rules: Array) -> int:
    return kernel.random_outcome(games[0], rules[0]) if awaits_chance(games, rules) else NO_OUTCOME


@jit
def chance_odds(games: Array, rules: Array, out: Array) -> None:
    if awaits_chance(games, rules):
        kernel.chance_odds(games[0], rules[0], out)


@jit
def apply_outcome(games: Array, rules: Array, outcome: int) -> None:
    kernel.apply_outcome(games[0], rules[0], outcome)


@jit
def observe(games: Array, rules: Array, seat: int, out: Array) -> None:
    kernel.observe(games[0], rules[0], seat, out)


@jit
def lead(games: Array, rules: Array, side: int) -> float:
    return kernel.lead(games[0], rules[0], side)


@jit
def agent_seed(games: Array) -> np.uint64:
    return move_seed(games[0])


@jit
def random_action(games: Array, rules: Array, legal: Array) -> int:
    return flow.random_action(games[0], legal, flow.list_legal(games[0], rules[0], legal))


@jit
def forfeit(games: Array, rules: Array) -> None:
    flow.forfeit(games[0], rules[0])


@jit
def guess_seat(games: Array, rules: Array, observation: Array) -> int:
    return kernel.guess_seat(games[0], rules[0], observation)


@jit
def rebuild(games: Array, rules: Array, seat: int, observation: Array, seed: np.uint64) -> None:
    kernel.rebuild(games[0], rules[0], seat, observation, seed)


@jit
def fault(games: Array, rules: Array) -> int:
    return kernel.fault(games[0], rules[0])
