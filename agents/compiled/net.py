"""Running the nets: the afterstate nets, and a stock multilayer perceptron on observations.

An afterstate net has sparse features, two hidden layers, and a few outputs. The tactical one has more features, squares
its first layer so that it can multiply them, and judges a position only after the seat's forced actions.

Every row is computed alone, so a choice never depends on the size of the batch.
"""

import math
from typing import NamedTuple

import numpy as np

from sorry_env import AgentError, Rules
from sorry_env.internal import MAX_SEATS, NO_ROW, board, jit_math, questions_of, revenge, spec_of
from sorry_env.lowlevel import RUNNING, WON, Array, BaseRules, BaseState, action_buffer, flow, jit, kernel, new_states

from . import board_features, board_tactics, revenge_features
from .choices import Choices, restore
from .sparse import FEATURE, MAX_ACTIVE, FeatureRows, aligned, embed, slot, viewer, write_features, write_tactics

# By game, and by whether the net is tactical.
_SHAPES = {
    (board.STATE, False): (board_features.COUNT, board_features.WAYS_OF_PLACES),
    (board.STATE, True): (board_tactics.COUNT, board_tactics.WAYS_OF_PLACES),
    (revenge.STATE, False): (revenge_features.COUNT, 0),
    (revenge.STATE, True): (revenge_features.TACTICAL_COUNT, 0),
}


class Net(NamedTuple):
    embedding: Array
    hidden: Array  # by output and input; if `tactical`, by input and output
    hidden_bias: Array
    output: Array
    output_bias: Array
    tactical: bool = False


class Workspace(NamedTuple):
    """Working memory, for compiled code allocates none."""

    features: Array
    first: Array  # the activations of each layer
    firing: Array  # those of the first that are not 0, as features
    second: Array
    outputs: Array
    chances: Array  # by side, from `judge`
    legal: Array
    later_legal: Array  # of an afterstate
    scores: Array  # by position in `legal`, from `rank`
    best_chances: Array  # by side, from `rank`
    afterstate: Array  # one game


def workspace_for(net: Net, rules: Rules) -> Workspace:
    first, second, legal = net.embedding.shape[1], len(net.hidden_bias), action_buffer(rules)
    return Workspace(
        features=np.zeros(MAX_ACTIVE, FEATURE),
        first=aligned(np.zeros(first, np.float32)),
        firing=np.zeros(first, FEATURE),
        second=aligned(np.zeros(second, np.float32)),
        outputs=np.zeros(len(net.output), np.float32),
        chances=np.zeros(MAX_SEATS),
        legal=legal,
        later_legal=legal.copy(),
        scores=np.zeros(len(legal)),
        best_chances=np.zeros(MAX_SEATS),
        afterstate=new_states(rules, 1),
    )


def feature_shape(rules: Rules, tactical: bool = False) -> tuple[int, int]:
    """How many features the game has, and how many ways of places they begin with."""
    if not (shape := _SHAPES.get((spec_of(rules).kernel.STATE, tactical))):
        raise AgentError(f"the afterstate net has no features for {rules.name}; train with net.policy=mlp")
    if tactical and questions_of(rules):
        raise AgentError(f"the tactical net has no features for {rules.name}; train with net.policy=afterstate")
    return shape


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
def forward(features: Array, net: Net, work: Workspace) -> None:
    embed(net.embedding, features, work.first)
    if net.tactical:
        _sparse_layer(net, work)
    else:
        _rectify(work.first)
        dense(net.hidden, net.hidden_bias, work.first, work.second)
    _rectify(work.second)
    dense(net.output, net.output_bias, work.second, work.outputs)


@jit
def _sparse_layer(net: Net, work: Workspace) -> None:
    """Most units of the wide first layer are 0, so the others go on as features."""
    first, firing, second, count = work.first, work.firing, work.second, 0
    for unit in range(len(first)):
        firing[count].number, firing[count].strength = unit, first[unit] * first[unit]
        count += first[unit] > 0
    embed(net.hidden, firing[:count], second)
    for unit in range(len(second)):
        second[unit] += net.hidden_bias[unit]


@jit
def value_features(
    game: BaseState, rules: BaseRules, seat: int, tactical: bool, legal: Array, out: Array
) -> tuple[int, int]:
    """List a value net's features of a spare copy of a game. Returns their count, and the seat for `slot`."""
    if not tactical:
        return write_features(game, rules, seat, out), seat
    while game.status == RUNNING and game.player == seat and flow.list_legal(game, rules, legal) == 1:
        kernel.act(game, rules, legal[0])
    return write_tactics(game, rules, seat, out), viewer(game, rules, seat)


@jit
def judge(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    """Write each side's chance of winning, as `seat` sees it, into `work.chances`. `game` must be a spare copy."""
    count, won = 0, game.status == WON
    if not won:
        count, seat = value_features(game, rules, seat, net.tactical, work.later_legal, work.features)
    if won or (net.tactical and game.status == WON):
        for side in range(rules.sides):
            work.chances[side] = side == game.decider
        return
    forward(work.features[:count], net, work)
    total = 0.0
    for side in range(rules.sides):
        work.chances[side] = np.exp(min(max(work.outputs[slot(game, rules, seat, side)], -50.0), 50.0))
        total += work.chances[side]
    for side in range(rules.sides):
        work.chances[side] /= total


@jit
def rank(game: BaseState, rules: BaseRules, count: int, net: Net, work: Workspace) -> int:
    """Judge each action in `work.legal` by its afterstate, into `work.scores`.

    Returns the position of the best, and leaves every side's chance after it in `work.best_chances`.
    """
    best, seat = 0, game.player
    for index in range(count):
        work.afterstate[0] = game
        kernel.act(work.afterstate[0], rules, work.legal[index])
        judge(work.afterstate[0], rules, seat, net, work)
        work.scores[index] = work.chances[rules.side_of_seat[seat]]
        if index == 0 or work.scores[index] > work.scores[best]:
            best = index
            for side in range(rules.sides):
                work.best_chances[side] = work.chances[side]
    return best


@jit
def score_by_value(choices: Choices, net: Net, work: Workspace, scores: Array) -> int:
    """The mover's chance after each legal action."""
    for row in range(len(scores)):
        count = restore(choices, row, work.legal)
        if count <= 0:
            return row
        rank(choices.games[0], choices.rules[0], count, net, work)
        for index in range(count):
            scores[row, work.legal[index]] = work.scores[index]
    return NO_ROW


@jit
def list_afterstates(choices: Choices, tactical: bool, lists: Array, inputs: FeatureRows, listed: Array) -> int:
    """A value net's inputs for each legal action. `lists` are two buffers for actions.

    `listed` gets a row for each: its observation, the action, and the net's outputs for the sides, counted on from the
    mover's.
    """
    game, afterstate, rules, used, count = choices.games[0], choices.games[1], choices.rules[0], 0, 0
    for row in range(len(choices.masks)):
        legal = restore(choices, row, lists[0])
        if legal < 0:
            return row
        for action in lists[0, :legal]:
            choices.games[1] = game
            kernel.act(afterstate, rules, action)
            out = inputs.features[used : used + MAX_ACTIVE]
            size, seat = value_features(afterstate, rules, game.player, tactical, lists[1], out)
            inputs.spans[count, 0], inputs.spans[count, 1] = used, used + size
            listed[count, 0], listed[count, 1] = row, action
            for steps in range(rules.sides):
                side = (rules.side_of_seat[game.player] + steps) % rules.sides
                listed[count, 2 + steps] = slot(afterstate, rules, seat, side)
            used, count = used + size, count + 1
    return NO_ROW


# The multilayer perceptron

ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "SiLU", "GELU")
_TANH, _RELU, _LEAKY_RELU, _ELU, _SILU, _GELU = range(len(ACTIVATIONS))


@jit
def _activated(value: float, activation: int) -> float:
    if activation == _TANH:
        return 1 - 2 / (math.exp(2 * value) + 1)
    if activation == _SILU:
        return value / (1 + math.exp(-value))
    if activation == _GELU:
        return value * (1 + math.erf(value / math.sqrt(2))) / 2
    if value > 0:
        return value
    if activation == _ELU:
        return math.expm1(value)
    return 0.01 * value if activation == _LEAKY_RELU else 0.0


@jit
def run_layer(weights: Array, bias: Array, activation: int, inputs: Array, out: Array) -> None:
    for row in range(len(out)):
        dense(weights, bias, inputs[row], out[row])
        for unit in range(out.shape[1]):
            out[row, unit] = _activated(out[row, unit], activation)


@jit
def score_actions(weights: Array, bias: Array, inputs: Array, masks: Array, scores: Array) -> None:
    """The last layer, for the legal actions only."""
    for row in range(len(masks)):
        for action in range(masks.shape[1]):
            if masks[row, action]:
                dense(weights[action:], bias[action:], inputs[row], scores[row, action : action + 1])
