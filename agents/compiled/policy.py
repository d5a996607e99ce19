"""The afterstate net as PPO's policy, and nets as opponents without a trip through Python for each round.

A policy's first output is a move's logit, and its second the critic's estimate.
"""

from typing import Any

import numpy as np

from sorry_env import Rules
from sorry_env.internal import NO_ROW, board, record_dtype, seated
from sorry_env.lowlevel import (
    Array,
    BaseRules,
    BaseState,
    flow,
    implements,
    jit,
    kernel,
    new_states,
    per_game,
    streams,
)

from .choices import Choices, pick, restore
from .net import Net, Workspace, forward, rank, workspace_for
from .sparse import MAX_ACTIVE, FeatureRows, write_features

_DIE = 13  # the numbers that a die can show
ROLLS = _DIE * _DIE


@jit
def _forward(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    forward(work.features[: write_features(game, rules, seat, work.features)], net, work)


@per_game
def _roll(game: BaseState, rules: BaseRules) -> int:
    """The numbers of the open question as one number below ROLLS."""


@implements(_roll)
@jit
def _no_roll(game: BaseState, rules: BaseRules) -> int:
    return 0


@implements(_roll, board.STATE)
@jit
def _rolled_numbers(game: board.state.State, rules: board.state.Rules) -> int:
    return int(_DIE * rules.numbers[game.dice[0]] + rules.numbers[game.dice[1]])


@jit
def _score_listed(
    game: BaseState, rules: BaseRules, count: int, policy: tuple[Net, Array], work: Workspace, scores: Array
) -> None:
    """The logit of each action in `work.legal`."""
    net, answers = policy
    answering = kernel.right_action(game, rules) >= 0
    for action in work.legal[:count]:
        if answering:
            scores[action] = answers[_roll(game, rules), action - len(scores)]
        else:
            work.afterstate[0] = game
            kernel.act(work.afterstate[0], rules, action)
            _forward(work.afterstate[0], rules, game.player, net, work)
            scores[action] = work.outputs[0]


@jit
def score_by_policy(choices: Choices, net: Net, work: Workspace, answers: Array, scores: Array) -> int:
    """Each legal action's logit. `answers` has a row of them for each roll, with a column for each last action."""
    game, rules = choices.games[0], choices.rules[0]
    for row in range(len(scores)):
        count = restore(choices, row, work.legal)
        if count <= 0:
            return row
        _score_listed(game, rules, count, (net, answers), work, scores[row])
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
        roll = _roll(game, rules) if answering else 0
        for index in range(count):
            actions[listed, 0], actions[listed, 1] = row, legal[index]
            actions[listed, 2] = -1 - roll if answering else states
            listed += 1
            if not answering:
                choices.games[1] = game
                kernel.act(afterstate, rules, legal[index])
                used = _note_features(afterstate, rules, seat, inputs.features, used, inputs.spans[states])
                states += 1
        used = _note_features(game, rules, seat, inputs.features, used, inputs.spans[row])
    return NO_ROW


@jit
def _note_features(game: BaseState, rules: BaseRules, seat: int, features: Array, used: int, span: Array) -> int:
    """Append the game's features to the `used` ones, and note where they lie. Returns how many are used now."""
    end = used + write_features(game, rules, seat, features[used : used + MAX_ACTIVE])
    span[0], span[1] = used, end
    return end


BY_POLICY, BY_VALUE = record_dtype(policy="?"), record_dtype(value="?")
NO_ANSWERS = np.zeros((1, 1), np.float32)


def player_for(kind: np.dtype[np.void], net: Net, answers: Array, temperature: float, rules: Rules) -> seated.Player:
    own = answers, temperature, new_states(rules, 1), np.zeros(rules.layout.action_count)
    return np.zeros(1, kind), (tuple(net), tuple(workspace_for(net, rules)), *own)


@jit
def _take_up(table: seated.SeatedArrays, row: int, spare: Array, legal: Array) -> int:
    """Copy a game to `spare[0]`, and list and count its actions.

    No feature depends on a hidden card, so the game itself can stand for one rebuilt from an observation.
    """
    spare[0] = table.games[row]
    spare[0].turns = 0  # An observation does not tell how near the limit of turns is.
    return flow.list_allowed(spare[0], seated.rules_of(table, row), table.masks[row], legal)


@implements(seated.choose, BY_VALUE)
@jit
def _choose_by_value(kind: Any, parts: Any, table: seated.SeatedArrays, row: int) -> int:
    weights, buffers, _, temperature, spare, scores = parts
    net, work = Net(*weights), Workspace(*buffers)
    count = _take_up(table, row, spare, work.legal)
    rank(spare[0], seated.rules_of(table, row), count, net, work)
    for index in range(count):
        scores[work.legal[index]] = work.scores[index]
    return pick(scores, work.legal[:count], temperature, streams.move_seed(spare[0]))


@implements(seated.choose, BY_POLICY)
@jit
def _choose_by_policy(kind: Any, parts: Any, table: seated.SeatedArrays, row: int) -> int:
    weights, buffers, answers, temperature, spare, scores = parts
    net, work = Net(*weights), Workspace(*buffers)
    count = _take_up(table, row, spare, work.legal)
    _score_listed(spare[0], seated.rules_of(table, row), count, (net, answers), work, scores)
    return pick(scores, work.legal[:count], temperature, streams.move_seed(spare[0]))
