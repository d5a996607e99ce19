"""The arrays that kernels work on. Their sizes follow from the rules' game."""

import numpy as np

from .core.records import NOBODY, Array
from .engine import single
from .rules import Rules


def new_states(rules: Rules, count: int) -> Array:
    """Blank records, for a kernel to set up or to copy games into.

    Args:
        rules: Their game gives the dtype.
        count: How many.
    """
    return np.zeros(count, rules._spec.kernel.STATE)


def action_buffer(rules: Rules) -> Array:
    """An int16 array in which a kernel can list the legal actions.

    Args:
        rules: Their layout gives the size.
    """
    # One more, because a candidate is written before it is known to be legal.
    return np.empty(rules.layout.action_count + 1, np.int16)


def odds_buffer(rules: Rules) -> Array:
    """Zeros, one for each outcome of chance, for `kernel.chance_odds`.

    Args:
        rules: Their game gives the size.
    """
    return np.zeros(len(rules._spec.outcomes))


def default_state(rules: Rules) -> Array:
    """One game before its deal. A field that is newer than a stored game takes its value from here."""
    state = new_states(rules, 1)
    single.set_up(state, rules._record, np.uint64(0), NOBODY)
    return state


def upgraded(states: Array, rules: Rules) -> Array:
    """Records from a pickle, with the fields that the kernel has today."""
    if states.dtype == rules._spec.kernel.STATE:
        return states
    current = default_state(rules).repeat(len(states))
    for name in states.dtype.names or ():
        current[name] = states[name]
    return current
