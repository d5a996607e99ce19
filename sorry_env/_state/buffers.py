"""The arrays that kernels work on: records and buffers, whose sizes follow from the rules' game, and seeds."""

from __future__ import annotations

import numpy as np

from .._util.inputs import as_seed
from ..engine import many, single
from ..engine.records import NOBODY, Array
from ..games.rules import Rules


def new_states(rules: Rules, count: int) -> Array:
    """An array of blank records, for a kernel to set up or to copy games into.

    Args:
        rules: Their game gives the dtype.
        count: The array's length.
    """
    return np.zeros(count, rules._spec.kernel.STATE)


def action_buffer(rules: Rules) -> Array:
    """An int16 array of action_count + 1, in which a kernel can list the legal actions.

    Args:
        rules: Their layout gives the size.
    """
    return rules.layout._action_buffer()


def odds_buffer(rules: Rules) -> Array:
    """A float64 array with a zero for each outcome of chance, for `kernel.chance_odds`.

    Args:
        rules: Their game gives the size.
    """
    return np.zeros(len(rules._spec.outcomes))


def undealt_state(rules: Rules, seed: int | None = 0, first: int = NOBODY) -> Array:
    """One game before its deal. A field that is newer than a stored game takes its value from here."""
    state = new_states(rules, 1)
    single.set_up(state, rules._record, as_seed(seed), first)
    return state


def upgraded(states: Array, rules: Rules) -> Array:
    """Records from a pickle, with the fields that the kernel has today."""
    if states.dtype == rules._spec.kernel.STATE:
        return states
    current = undealt_state(rules).repeat(len(states))
    for name in states.dtype.names or ():
        current[name] = states[name]
    return current


def spread_seed(seed: int | None, count: int, first: int = 0) -> Array:
    """Seeds for games `first` and on of a run. Game i is the same whatever the count."""
    seeds = np.empty(count, np.uint64)
    many.derive_seeds(as_seed(seed), first, seeds)
    return seeds


def derived(seeds: Array, purpose: int) -> Array:
    """For each seed, another that serves this purpose alone."""
    out = np.empty(len(seeds), np.uint64)
    many.derive_each(np.ascontiguousarray(seeds), purpose, out)
    return out
