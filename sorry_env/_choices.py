"""Rows of observations and masks, as agents get them, and where each legal action leads."""

import numpy as np
from numpy.typing import ArrayLike

from ._buffers import action_buffer, new_states
from ._inputs import as_array
from .core.records import NO_ROW, Array
from .engine import many
from .errors import PositionError
from .rules import Rules, as_rules


def as_choices(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Rows of observations and their masks, as kernels take them."""
    observations = as_array(observations, "observations", np.float32, (None, rules.layout.observation_size))
    return observations, as_array(masks, "masks", np.int8, (len(observations), rules.layout.action_count))


def check_row(rules: Rules, row: int) -> None:
    """Raise for the row, if any, from which a kernel could not rebuild a game."""
    if row != NO_ROW:
        raise PositionError(f"row {row} is not the observation and mask of a seat that is to act under {rules}")


def afterstates(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> Array:
    """What the mover would observe after each legal action, before any chance.

    There is one row for each 1 in `masks`, in the order of `numpy.nonzero(masks)`. An answer to the dice leaves
    the observation as it is, for its afterstate would tell whether it is right.
    """
    observations, masks = as_choices(as_rules(rules), observations, masks)
    out = np.empty((np.count_nonzero(masks), observations.shape[1]), np.float32)
    scratch = new_states(rules, 2)
    check_row(rules, many.write_afterstates(scratch, rules._record, observations, masks, action_buffer(rules), out))
    return out
