"""Rows of observations and masks, as agents get them, and where each legal action leads."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from .._state.buffers import action_buffer, new_states
from .._util.inputs import as_array
from ..engine import many
from ..engine.records import NO_ROW, Array
from ..errors import PositionError
from ..game import Game
from ..games.rules import Rules, as_rules


def as_choices(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Rows of observations and their masks, as kernels take them."""
    observations = as_array(observations, "observations", np.float32, (None, rules.layout.observation_size))
    return observations, as_array(masks, "masks", np.int8, (len(observations), rules.layout.action_count))


def check_row(rules: Rules, row: int) -> None:
    """Raise for the row, if any, from which a kernel could not rebuild a game."""
    if row != NO_ROW:
        raise PositionError(f"row {row} is not the observation and mask of a seat that is to act under {rules}")


def afterstates(rules: Rules, observations: ArrayLike, masks: ArrayLike) -> Array:
    """What the seat to act would observe after each legal action, before any card is drawn or die rolled.

    A value function of these afterstates is a policy: take the action whose row it rates highest. An answer to the dice
    leaves the observation as it is, for its afterstate would tell whether it is right.

    Args:
        rules: Those under which the observations were made.
        observations: Of seats that are to act, shape (rows, observation_size).
        masks: Shape (rows, action_count). They may leave out legal actions.

    Returns:
        A float32 row of observation_size for each 1 in `masks`, in the order of `numpy.nonzero(masks)`.

    Raises:
        PositionError: A row is no observation under these rules, or its mask allows an illegal action.
        SorryError: A shape is wrong.
    """
    observations, masks = as_choices(as_rules(rules), observations, masks)
    _check_rule_parts(rules, observations)
    out = np.empty((np.count_nonzero(masks), observations.shape[1]), np.float32)
    scratch = new_states(rules, 2)
    check_row(rules, many.write_afterstates(scratch, rules._record, observations, masks, action_buffer(rules), out))
    return out


def _check_rule_parts(rules: Rules, observations: Array) -> None:
    """The kernel only asks whether a position is possible, and most are possible under other rules too."""
    columns, values = _rule_parts(rules)
    differing = (abs(observations[:, columns] - values) > 1e-2).any(axis=1)  # Half precision passes.
    check_row(rules, int(differing.argmax()) if differing.any() else NO_ROW)


@functools.lru_cache(16)
def _rule_parts(rules: Rules) -> tuple[list[int], Array]:
    """Where the board's observations state the rules, and what they hold there."""
    stated = [field for field in rules.layout.observation.fields if field.name in ("rules", "options")]
    columns = [field.start + offset for field in stated if rules._spec.has_board for offset in range(field.size)]
    return columns, Game(rules).observation()[columns]
