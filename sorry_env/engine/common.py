"""Small steps that all kernels take."""

import numpy as np

from .._jit import jit
from .records import MAX_SEATS, NOBODY, RUNNING, TRUNCATED, Array, BaseRules, BaseState
from .streams import below, seed_streams


@jit
def clear_base(game: BaseState, seed: np.uint64) -> None:
    """Set the fields of `BaseState` for a new game, all but `player`. A kernel's `set_up` begins with this.

    Args:
        game: The game's record, which is changed.
        seed: Seeds its random streams.
    """
    seed_streams(game, seed)
    game.turns = game.moves = 0
    game.status = RUNNING
    game.decider = NOBODY
    for seat in range(MAX_SEATS):
        game.asked[seat] = game.right[seat] = 0


@jit
def count_turn(game: BaseState, rules: BaseRules) -> None:
    """Count a finished turn, and truncate the game at `max_turns`. Do not call it for a turn that wins.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
    """
    game.turns += 1
    if game.turns >= rules.max_turns:
        game.status = TRUNCATED


@jit
def pick(counts: Array, size: int, word: np.uint64) -> int:
    """A random card from a heap of `size`, kept as a count per kind. No order exists for anyone to peek at."""
    position = below(word, size)
    card = passed = 0
    for kind in range(len(counts)):  # No early exit: a mispredicted branch costs more than the rest.
        passed += counts[kind]
        card += passed <= position
    return card


@jit
def total(counts: Array) -> int:
    result = 0
    for index in range(len(counts)):
        result += counts[index]
    return result


@jit
def fill(values: Array, value: int) -> None:
    for index in range(len(values)):
        values[index] = value


@jit
def all_between(values: Array, low: int, high: int) -> bool:
    inside = True
    for index in range(len(values)):
        inside &= (low <= values[index]) & (values[index] <= high)
    return inside


@jit
def nearest_count(value: float) -> int:
    """The count nearest to an observed number; -1, which no state allows, for NaN and wild values."""
    return int(value + 0.5) if 0 <= value < 1000 else -1


@jit
def hot(observation: Array, start: int, size: int) -> int:
    """The position of the 1 in a one-hot field, or -1."""
    found = -1
    for index in range(size):
        if observation[start + index] > 0.5:
            found = index
    return found
