"""Steps on one game's record that are the same for all games, for compiled code. Nothing here checks its arguments."""

import numpy as np

from .._jit import jit, jit_inline
from . import kernel
from .common import fill
from .records import FORFEITED, NOBODY, RUNNING, WON, Array, BaseRules, BaseState
from .streams import below, move_seed, scramble


@jit_inline
def settle(game: BaseState, rules: BaseRules) -> None:
    """Let chance run, from the game's own streams, until a seat is to act or the game is over.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
    """
    while game.status == RUNNING and kernel.awaits_chance(game, rules):
        kernel.apply_outcome(game, rules, kernel.random_outcome(game, rules))


@jit
def list_legal(game: BaseState, rules: BaseRules, legal: Array) -> int:
    """As `kernel.list_actions`, at any moment.

    Args:
        game: The game's record.
        rules: The rules' record.
        legal: From `action_buffer`. The actions are written at its beginning.

    Returns:
        How many there are. It is 0 at the end, and while chance is due.
    """
    if game.status != RUNNING or kernel.awaits_chance(game, rules):
        return 0
    return kernel.list_actions(game, rules, legal)


@jit_inline
def run_on(game: BaseState, rules: BaseRules, skip_forced: bool, legal: Array) -> int:
    """Let chance run until a seat is to act, and list its actions.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
        skip_forced: Whether to play on while a seat has only one legal action.
        legal: From `action_buffer`. The actions are written at its beginning.

    Returns:
        How many there are, or 0 at the end.
    """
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
    """Turn a list of actions into an action mask.

    Args:
        legal: The list.
        count: Its length.
        mask: int8, shape (action_count,). All of it is overwritten.
    """
    fill(mask, 0)
    for index in range(count):
        mask[legal[index]] = 1


@jit
def is_listed(legal: Array, count: int, action: int) -> bool:
    """Whether an action is in a list.

    Args:
        legal: The list.
        count: Its length.
        action: Any whole number.
    """
    found = False
    for index in range(count):
        found |= legal[index] == action
    return found


@jit
def random_action(game: BaseState, legal: Array, count: int) -> int:
    """A listed action, picked by the move's seed. The game's streams do not move on.

    Args:
        game: The game's record.
        legal: The list.
        count: Its length: 1 or more.
    """
    return int(legal[below(scramble(move_seed(game)), count)])


@jit
def forfeit(game: BaseState, rules: BaseRules) -> None:
    """End the game as a loss for the side of the seat to act.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
    """
    game.status = FORFEITED
    game.decider = rules.side_of_seat[game.player]


@jit
def reward(game: BaseState, rules: BaseRules, seat: int) -> float:
    """A seat's reward for the game: 0 while it runs, and if it was truncated.

    Args:
        game: The game's record.
        rules: The rules' record.
        seat: Any seat.
    """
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
    """Rebuild a game from an observation, and check it.

    Args:
        game: The record to overwrite.
        rules: The rules' record.
        seat: The observer, or NOBODY for the first seat that fits.
        observation: float32, shape (observation_size,).
        seed: For what is hidden, and for all later chance.

    Returns:
        False if the rebuilt game is impossible. The record must then not be used.
    """
    if seat == NOBODY:
        seat = kernel.guess_seat(game, rules, observation)
        if seat == NOBODY:
            return False
    kernel.rebuild(game, rules, seat, observation, seed)
    return kernel.fault(game, rules) == 0


@jit
def list_allowed(game: BaseState, rules: BaseRules, mask: Array, legal: Array) -> int:
    """List the legal actions that a mask allows, in ascending order.

    Args:
        game: The game's record.
        rules: The rules' record.
        mask: int8, shape (action_count,).
        legal: From `action_buffer`. The actions are written at its beginning.

    Returns:
        How many there are.
    """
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
    """Rebuild the game of a seat that is to act, and `list_allowed` in it. This is how a compiled agent begins.

    Args:
        game: The record to overwrite.
        rules: The rules' record.
        observation: float32, shape (observation_size,).
        mask: int8, shape (action_count,).
        seed: For what is hidden, and for all later chance.
        legal: From `action_buffer`. The actions are written at its beginning.

    Returns:
        How many actions there are, or -1 if the observation is impossible or the mask allows an illegal action.
    """
    seat = kernel.guess_seat(game, rules, observation)
    if seat == NOBODY or not restore(game, rules, seat, observation, seed):
        return -1
    count = list_allowed(game, rules, mask, legal) if game.player == seat else 0
    allowed = 0
    for action in range(len(mask)):
        allowed += mask[action] != 0
    return count if count == allowed else -1
