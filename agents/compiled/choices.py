"""The rows that an agent is asked about, as compiled code takes them, and picking among scored actions."""

from typing import NamedTuple

import numpy as np

from sorry_env.internal import NO_ROW
from sorry_env.lowlevel import Array, flow, jit, kernel, streams

_ROUNDING = 1e-2  # Half precision passes.


class Choices(NamedTuple):
    rules: Array  # one record, except for `tell_rules`
    observations: Array
    masks: Array
    seeds: Array
    games: Array  # two: a row's game as it is rebuilt, and a spare


@jit
def restore(choices: Choices, row: int, legal: Array) -> int:
    """Rebuild the row's game in `choices.games[0]` and list its actions. Returns their count, or -1 for a bad row."""
    observation, mask = choices.observations[row], choices.masks[row]
    return flow.restore_choice(choices.games[0], choices.rules[0], observation, mask, choices.seeds[row], legal)


@jit
def first_unsound(choices: Choices, legal: Array) -> int:
    for row in range(len(choices.masks)):
        if restore(choices, row, legal) <= 0:
            return row
    return NO_ROW


@jit
def tell_rules(choices: Choices, legal: Array, again: Array, out: Array) -> int:
    """For each row, the first of the rules under which a game gives its observation and allows its mask.

    Returns the first row for which there are none, or NO_ROW. `again` has room for an observation.
    """
    for row in range(len(out)):
        out[row] = 0
        while not _fits(choices, row, out[row], legal, again):
            out[row] += 1
            if out[row] == len(choices.rules):
                return row
    return NO_ROW


@jit
def _fits(choices: Choices, row: int, index: int, legal: Array, again: Array) -> bool:
    game, rules, observation = choices.games[0], choices.rules[index], choices.observations[row]
    if flow.restore_choice(game, rules, observation, choices.masks[row], choices.seeds[row], legal) < 0:
        return False
    kernel.observe(game, rules, kernel.guess_seat(game, rules, observation), again)
    differs = False
    for column in range(len(again)):
        differs |= abs(again[column] - observation[column]) > _ROUNDING
    return not differs


@jit
def _sample(scores: Array, legal: Array, best: int, temperature: float, seed: np.uint64) -> int:
    total = 0.0
    for action in legal:
        total += np.exp((scores[action] - scores[best]) / temperature)
    left = streams.fraction(streams.scramble(seed)) * total
    for action in legal:
        left -= np.exp((scores[action] - scores[best]) / temperature)
        if left < 0:
            return int(action)
    return best


@jit
def pick(scores: Array, legal: Array, temperature: float, seed: np.uint64) -> int:
    """The listed action with the best score or, above temperature 0, one drawn by their softmax."""
    best = int(legal[0])
    for action in legal:
        if scores[action] > scores[best]:
            best = action
    return _sample(scores, legal, best, temperature, seed) if temperature else best


@jit
def select(scores: Array, masks: Array, seeds: Array, temperature: float, legal: Array, out: Array) -> int:
    """`pick` for each row."""
    for row in range(len(out)):
        mask, own, count = masks[row], scores[row], 0
        for action in range(len(mask)):
            if mask[action]:
                legal[count] = action
                count += 1
        if count == 0:
            return row
        out[row] = pick(own, legal[:count], temperature, seeds[row])
    return NO_ROW
