"""Running the afterstate net: sparse features, two hidden layers, and a few outputs.

Every row is computed alone, so a choice never depends on the size of the batch.
"""

from typing import NamedTuple

import numpy as np

from sorry_env import AgentError, Rules, lowlevel
from sorry_env.lowlevel import (
    MAX_SEATS,
    NO_ROW,
    WON,
    Array,
    BaseRules,
    BaseState,
    board,
    hot,
    implements,
    jit,
    jit_math,
    kernel,
    per_game,
    revenge,
)

from . import board_features, revenge_features
from .choices import Choices, restore
from .sparse import FEATURE, MAX_ACTIVE, FeatureRows, embed

_DIE = 13  # the numbers that a die can show
ROLLS = _DIE * _DIE
_FEATURES = {board.STATE: board_features, revenge.STATE: revenge_features}


class Net(NamedTuple):
    embedding: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array


class Workspace(NamedTuple):
    """Working memory, for compiled code allocates none."""

    features: Array
    first: Array  # the activations of each layer
    second: Array
    outputs: Array
    chances: Array  # by side, from `judge`
    legal: Array
    scores: Array  # by position in `legal`, from `rank`
    best_chances: Array  # by side, from `rank`
    afterstate: Array  # one game


def workspace_for(net: Net, rules: Rules) -> Workspace:
    (second, first), legal = net.hidden.shape, lowlevel.action_buffer(rules)
    return Workspace(
        features=np.zeros(MAX_ACTIVE, FEATURE),
        first=np.zeros(first, np.float32),
        second=np.zeros(second, np.float32),
        outputs=np.zeros(len(net.output), np.float32),
        chances=np.zeros(MAX_SEATS),
        legal=legal,
        scores=np.zeros(len(legal)),
        best_chances=np.zeros(MAX_SEATS),
        afterstate=lowlevel.new_states(rules, 1),
    )


def feature_shape(rules: Rules) -> tuple[int, int]:
    """How many features the game has, and how many ways of places they begin with."""
    if not (features := _FEATURES.get(lowlevel.spec_of(rules).kernel.STATE)):
        raise AgentError(f"the afterstate net has no features for {rules.name}; train with net.policy=mlp")
    return features.COUNT, features.WAYS_OF_PLACES


@per_game
def write_features(game: BaseState, rules: BaseRules, seat: int, out: Array) -> int:
    """List and count the features of the game as `seat` sees it. Open questions get answered rightly in `game`."""


@per_game
def slot(game: BaseState, rules: BaseRules, seat: int, side: int) -> int:
    """Which output of a value net, seen from `seat`, stands for `side`."""


for _state, _features in _FEATURES.items():
    implements(write_features, _state)(_features.write)
    implements(slot, _state)(_features.slot)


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
def _forward(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    embed(net.embedding, work.features[: write_features(game, rules, seat, work.features)], work.first)
    _rectify(work.first)
    dense(net.hidden, net.hidden_bias, work.first, work.second)
    _rectify(work.second)
    dense(net.output, net.output_bias, work.second, work.outputs)


@jit
def judge(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    """Write each side's chance of winning, as `seat` sees it, into `work.chances`. `game` must be a spare copy."""
    if game.status == WON:
        for side in range(rules.sides):
            work.chances[side] = side == game.decider
        return
    _forward(game, rules, seat, net, work)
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
def roll_of(observation: Array) -> int:
    """The observed dice as one number below ROLLS."""
    first = hot(observation, board.encoding.DICE, _DIE)
    second = hot(observation, board.encoding.DICE + _DIE, _DIE)
    return _DIE * max(first, 0) + max(second, 0)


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
def score_by_policy(choices: Choices, net: Net, work: Workspace, answers: Array, scores: Array) -> int:
    """Each legal action's logit. `answers` has a row of them for each roll, with a column for each last action."""
    game, rules = choices.games[0], choices.rules[0]
    for row in range(len(scores)):
        count = restore(choices, row, work.legal)
        if count <= 0:
            return row
        answering = kernel.right_action(game, rules) >= 0
        roll = roll_of(choices.observations[row]) if answering else 0
        for action in work.legal[:count]:
            if answering:
                scores[row, action] = answers[roll, action - scores.shape[1]]
            else:
                work.afterstate[0] = game
                kernel.act(work.afterstate[0], rules, action)
                _forward(work.afterstate[0], rules, game.player, net, work)
                scores[row, action] = work.outputs[0]
    return NO_ROW


@jit
def value_by_policy(choices: Choices, net: Net, work: Workspace, out: Array) -> int:
    """The critic's estimate for each observation."""
    game, rules = choices.games[0], choices.rules[0]
    for row in range(len(out)):
        if restore(choices, row, work.legal) < 0:
            return row
        _forward(game, rules, kernel.guess_seat(game, rules, choices.observations[row]), net, work)
        out[row] = work.outputs[1]
    return NO_ROW


@jit
def list_choices(choices: Choices, legal: Array, inputs: FeatureRows, actions: Array) -> int:
    """The inputs for training a policy: first each observation's features, and then the afterstates'.

    `actions` gets a row for each legal action: its observation, the action, and where its score is found:
    a row of `inputs` or, for an answer, -1 minus the roll.
    """
    game, afterstate, rules = choices.games[0], choices.games[1], choices.rules[0]
    used, states, listed = 0, len(choices.masks), 0
    for row in range(len(choices.masks)):
        count = restore(choices, row, legal)
        if count < 0:
            return row
        seat = kernel.guess_seat(game, rules, choices.observations[row])
        answering = kernel.right_action(game, rules) >= 0
        roll = roll_of(choices.observations[row]) if answering else 0
        for index in range(count):
            actions[listed, 0], actions[listed, 1] = row, legal[index]
            actions[listed, 2] = -1 - roll if answering else states
            listed += 1
            if not answering:
                choices.games[1] = game
                kernel.act(afterstate, rules, legal[index])
                used = note_features(afterstate, rules, seat, inputs.features, used, inputs.spans[states])
                states += 1
        used = note_features(game, rules, seat, inputs.features, used, inputs.spans[row])
    return NO_ROW


@jit
def note_features(game: BaseState, rules: BaseRules, seat: int, features: Array, used: int, span: Array) -> int:
    """Append the game's features to the `used` ones, and note where they lie. Returns how many are used now."""
    end = used + write_features(game, rules, seat, features[used : used + MAX_ACTIVE])
    span[0], span[1] = used, end
    return end
