"""Steps on one game's record that are the same for all games."""

import numpy as np

from ..core.common import fill
from ..core.jit import jit, jit_inline
from ..core.records import FORFEITED, NOBODY, RUNNING, WON, Array, BaseRules, BaseState
from ..core.streams import below, move_seed, scramble
from . import kernel


@jit_inline
def settle(game: BaseState, rules: BaseRules) -> None:
    """Let chance run until a seat is to act."""
    while game.status == RUNNING and kernel.awaits_chance(game, rules):
        kernel.apply_outcome(game, rules, kernel.random_outcome(game, rules))


@jit
def list_legal(game: BaseState, rules: BaseRules, legal: Array) -> int:
    """As `kernel.list_actions`, at any moment."""
    if game.status != RUNNING or kernel.awaits_chance(game, rules):
        return 0
    return kernel.list_actions(game, rules, legal)


@jit_inline
def run_on(game: BaseState, rules: BaseRules, skip_forced: bool, legal: Array) -> int:
    """Go on to the next decision, or the next real choice. Lists and counts its actions; 0 at the end."""
    while True:
        settle(game, rules)
        if game.status != RUNNING:
            return 0
        count = kernel.list_actions(game, rules, legal)
        if count > 1 or not skip_forced:
            return count
        kernel.act(game, rules, legal[0])


@jit
def write_mask(legal: Array, count: int, mask: Array) -> None:
    fill(mask, 0)
    for index in range(count):
        mask[legal[index]] = 1


@jit
def is_listed(legal: Array, count: int, action: int) -> bool:
    found = False
    for index in range(count):
        found |= legal[index] == action
    return found


@jit
def random_action(game: BaseState, legal: Array, count: int) -> int:
    return int(legal[below(scramble(move_seed(game)), count)])


@jit
def forfeit(game: BaseState, rules: BaseRules) -> None:
    game.status = FORFEITED
    game.decider = rules.side_of_seat[game.player]


@jit
def reward(game: BaseState, rules: BaseRules, seat: int) -> float:
    """What the seat gets for the game; 0 while it runs, or if it was truncated."""
    side = rules.side_of_seat[seat]
    if game.status not in (WON, FORFEITED):
        return 0.0
    if game.status == WON and rules.points:
        mean = 0.0
        for other in range(rules.sides):
            mean += kernel.score(game, rules, other) / rules.sides
        return (kernel.score(game, rules, side) - mean) / 100
    share = 1.0 if side == game.decider else -1 / (rules.sides - 1)
    return share if game.status == WON else -share


@jit
def restore(game: BaseState, rules: BaseRules, seat: int, observation: Array, seed: np.uint64) -> bool:
    """Rebuild a game from an observation by `seat`, or by any seat that fits. False if no game gives it."""
    if seat == NOBODY:
        seat = kernel.guess_seat(game, rules, observation)
        if seat == NOBODY:
            return False
    kernel.rebuild(game, rules, seat, observation, seed)
    return kernel.fault(game, rules) == 0


@jit
def list_allowed(game: BaseState, rules: BaseRules, mask: Array, legal: Array) -> int:
    """List the legal actions that the mask allows, in ascending order, and count them."""
    count = 0
    for index in range(list_legal(game, rules, legal)):
        action = legal[index]
        if mask[action]:
            slot = count
            while slot and legal[slot - 1] > action:
                legal[slot] = legal[slot - 1]
                slot -= 1
            legal[slot] = action
            count += 1
    return count


@jit
def restore_choice(
    game: BaseState, rules: BaseRules, observation: Array, mask: Array, seed: np.uint64, legal: Array
) -> int:
    """Rebuild the game of a seat that is to act, and `list_allowed` in it.

    Returns the count, or -1 if the observation is impossible or the mask allows an illegal action.
    """
    seat = kernel.guess_seat(game, rules, observation)
    if seat == NOBODY or not restore(game, rules, seat, observation, seed):
        return -1
    count = list_allowed(game, rules, mask, legal) if game.player == seat else 0
    allowed = 0
    for action in range(len(mask)):
        allowed += mask[action] != 0
    return count if count == allowed else -1
