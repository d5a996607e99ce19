"""Rows of observations and masks, as agents get them, and where each legal action leads."""

from typing import Any

import numpy as np

from ._inputs import as_array
from .core.records import Array
from .engine import many
from .engine.kernel import action_list
from .errors import PositionError
from .rules import Rules, as_rules


def as_choices(rules: Rules, observations: Any, masks: Any) -> tuple[Array, Array]:
    """Rows of observations and their masks, as kernels take them."""
    observations = as_array(observations, "observations", np.float32, (None, rules.layout.observation_size))
    return observations, as_array(masks, "masks", np.int8, (len(observations), rules.layout.action_count))


def check_row(rules: Rules, row: int) -> None:
    """Raise for the row, if any, from which a kernel could not rebuild a game."""
    if row != many.FINE:
        raise PositionError(f"row {row} is not the observation and mask of a seat that is to act under {rules}")


def afterstates(rules: Rules, observations: Any, masks: Any) -> Array:
    """What the mover would observe after each legal action, before any chance.

    There is one row for each 1 in `masks`, in the order of `numpy.nonzero(masks)`. An answer to the dice leaves
    the observation as it is, for its afterstate would tell whether it is right.
    """
    observations, masks = as_choices(as_rules(rules), observations, masks)
    out = np.empty((np.count_nonzero(masks), observations.shape[1]), np.float32)
    scratch = np.zeros(2, rules._family.state)
    check_row(rules, many.write_afterstates(scratch, rules._record, observations, masks, action_list(), out))
    return out
