"""Running the afterstate net: sparse features, two hidden layers, and a few outputs.

Every row is computed alone, so a choice never depends on the size of the batch.
"""

from typing import NamedTuple

import numpy as np

from sorry_env import CardRevenge, Rules
from sorry_env.board.encoding import DICE
from sorry_env.core.common import hot
from sorry_env.core.jit import jit, jit_math
from sorry_env.core.records import MAX_SEATS, WON, Array, BaseRules, BaseState
from sorry_env.core.streams import fraction, scramble
from sorry_env.engine import flow, kernel
from sorry_env.engine.many import FINE

from . import board_features, revenge_features
from .sparse import FEATURE, MOST_ACTIVE, embed

ROLLS = 13 * 13


class Net(NamedTuple):
    embedding: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array


class Room(NamedTuple):
    """Working memory, for compiled code allocates none."""

    features: Array
    first: Array
    second: Array
    outputs: Array
    chances: Array  # by side
    legal: Array
    scores: Array  # by position in `legal`


def room_for(net: Net) -> Room:
    second, first = net.hidden.shape
    floats = (np.zeros(size, np.float32) for size in (first, second, len(net.output)))
    most = kernel.MOST_ACTIONS
    return Room(np.zeros(MOST_ACTIVE, FEATURE), *floats, np.zeros(MAX_SEATS), np.zeros(most, np.int16), np.zeros(most))  # type: ignore[call-arg]


def feature_shape(rules: Rules) -> tuple[int, int]:
    """How many features the game has, and how many ways of places they begin with."""
    features = revenge_features if isinstance(rules, CardRevenge) else board_features
    return features.COUNT, features.WAYS_OF_PLACES


@kernel.by_game(board_features.write, revenge_features.write)
def write_features(game: BaseState, rules: BaseRules, seat: int, out: Array) -> int:
    """List and count the features of the game as `seat` sees it. Open questions get answered rightly in `game`."""


@kernel.by_game(board_features.slot, revenge_features.slot)
def slot(game: BaseState, rules: BaseRules, seat: int, side: int) -> int:
    """Which output of a value net, seen from `seat`, stands for `side`."""


@jit_math
def dense(weights: Array, bias: Array, inputs: Array, out: Array) -> None:
    for unit in range(len(out)):
        row, total = weights[unit], bias[unit]
        for index in range(len(inputs)):
            total += row[index] * inputs[index]
        out[unit] = total


@jit
def _rectify(values: Array) -> None:
    for unit in range(len(values)):
        values[unit] = max(values[unit], np.float32(0))


@jit
def _forward(game: BaseState, rules: BaseRules, seat: int, net: Net, room: Room) -> None:
    embed(net.embedding, room.features[: write_features(game, rules, seat, room.features)], room.first)
    _rectify(room.first)
    dense(net.hidden, net.hidden_bias, room.first, room.second)
    _rectify(room.second)
    dense(net.output, net.output_bias, room.second, room.outputs)


@jit
def judge(game: BaseState, rules: BaseRules, seat: int, net: Net, room: Room) -> None:
    """Write each side's chance of winning, as `seat` sees it, into `room.chances`. `game` must be a spare copy."""
    if game.status == WON:
        for side in range(rules.sides):
            room.chances[side] = side == game.decider
        return
    _forward(game, rules, seat, net, room)
    total = 0.0
    for side in range(rules.sides):
        room.chances[side] = np.exp(min(max(room.outputs[slot(game, rules, seat, side)], -50.0), 50.0))
        total += room.chances[side]
    for side in range(rules.sides):
        room.chances[side] /= total


@jit
def rank(game: BaseState, rules: BaseRules, count: int, net: Net, room: Room, spare: Array, chances: Array) -> int:
    """Judge each action in `room.legal` by its afterstate, into `room.scores`. `spare` is room for one game.

    Returns the position of the best, and leaves every side's chance after it in `chances`.
    """
    best, seat = 0, game.player
    for index in range(count):
        spare[0] = game
        kernel.act(spare[0], rules, room.legal[index])
        judge(spare[0], rules, seat, net, room)
        room.scores[index] = room.chances[rules.side_of_seat[seat]]
        if index == 0 or room.scores[index] > room.scores[best]:
            best = index
            for side in range(rules.sides):
                chances[side] = room.chances[side]
    return best


@jit
def select(scores: Array, count: int, temperature: float, seed: np.uint64) -> int:
    """The position of the best score or, above temperature 0, one drawn by their softmax."""
    best = 0
    for index in range(count):
        if scores[index] > scores[best]:
            best = index
    if temperature == 0:
        return best
    total = 0.0
    for index in range(count):
        total += np.exp((scores[index] - scores[best]) / temperature)
    left = fraction(scramble(seed)) * total
    for index in range(count):
        left -= np.exp((scores[index] - scores[best]) / temperature)
        if left < 0:
            return index
    return best


@jit
def roll_of(observation: Array) -> int:
    """The observed dice as one number below ROLLS."""
    return 13 * max(hot(observation, DICE, 13), 0) + max(hot(observation, DICE + 13, 13), 0)


@jit
def choose_by_value(
    scratch: Array, rules: Array, observations: Array, masks: Array, seeds: Array, net: Net, room: Room,
    temperature: float, chances: Array, out: Array,
) -> int:  # fmt: skip
    for row in range(len(out)):
        count = flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], seeds[row], room.legal)
        if count <= 0:
            return row
        rank(scratch[0], rules[0], count, net, room, scratch[1:], chances)
        out[row] = room.legal[select(room.scores, count, temperature, seeds[row])]
    return FINE


@jit
def choose_by_policy(
    scratch: Array, rules: Array, observations: Array, masks: Array, seeds: Array, net: Net, room: Room,
    temperature: float, answers: Array, out: Array,
) -> int:  # fmt: skip
    """`answers` has a row of scores for each roll, with a column for each of the last actions."""
    for row in range(len(out)):
        count = flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], seeds[row], room.legal)
        if count <= 0:
            return row
        answering = kernel.right_action(scratch[0], rules[0]) >= 0
        roll = roll_of(observations[row]) if answering else 0
        for index in range(count):
            if answering:
                room.scores[index] = answers[roll, room.legal[index] - masks.shape[1]]
            else:
                scratch[1] = scratch[0]
                kernel.act(scratch[1], rules[0], room.legal[index])
                _forward(scratch[1], rules[0], scratch[0].player, net, room)
                room.scores[index] = room.outputs[0]
        out[row] = room.legal[select(room.scores, count, temperature, seeds[row])]
    return FINE


@jit
def list_choices(
    scratch: Array, rules: Array, observations: Array, masks: Array, legal: Array, features: Array, spans: Array,
    choices: Array,
) -> int:  # fmt: skip
    """The inputs for training a policy. Row i of `spans` delimits observation i's features; afterstates' follow.

    `choices` gets a row for each legal action: its observation, the action, and where its score is found:
    a row of `spans` or, for an answer, -1 minus the roll.
    """
    used, states, listed = 0, len(observations), 0
    for row in range(len(observations)):
        count = flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], np.uint64(0), legal)
        if count < 0:
            return row
        seat = kernel.guess_seat(scratch[0], rules[0], observations[row])
        answering = kernel.right_action(scratch[0], rules[0]) >= 0
        roll = roll_of(observations[row]) if answering else 0
        for index in range(count):
            choices[listed, 0], choices[listed, 1] = row, legal[index]
            choices[listed, 2] = -1 - roll if answering else states
            listed += 1
            if not answering:
                scratch[1] = scratch[0]
                kernel.act(scratch[1], rules[0], legal[index])
                used = note_features(scratch[1], rules[0], seat, features, used, spans[states])
                states += 1
        used = note_features(scratch[0], rules[0], seat, features, used, spans[row])
    return FINE


@jit
def note_features(game: BaseState, rules: BaseRules, seat: int, features: Array, used: int, span: Array) -> int:
    """Append the game's features to the `used` ones, and note where they lie. Returns how many are used now."""
    end = used + write_features(game, rules, seat, features[used : used + MOST_ACTIVE])
    span[0], span[1] = used, end
    return end
