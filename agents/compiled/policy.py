"""The afterstate net as PPO's policy, and nets as opponents without a trip through Python for each round.

A policy's first output is a move's logit, and its second the critic's estimate. An opponent still chooses from the
seat's observation and mask alone, so its choice is the one that `act` would make.
"""

from typing import NamedTuple

import numpy as np

from sorry_env import Rules
from sorry_env.internal import NO_ROW, board, hot, seated
from sorry_env.lowlevel import Array, BaseRules, BaseState, jit, kernel, new_states, rules_record, streams

from .choices import Choices, restore, select
from .net import Net, Workspace, forward, score_by_value, workspace_for
from .sparse import MAX_ACTIVE, FeatureRows, write_features

_DIE = 13  # the numbers that a die can show
ROLLS = _DIE * _DIE


@jit
def _forward(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    forward(work.features[: write_features(game, rules, seat, work.features)], net, work)


@jit
def _observed_roll(observation: Array) -> int:
    """The observed dice as one number below ROLLS."""
    first = hot(observation, board.encoding.DICE, _DIE)
    second = hot(observation, board.encoding.DICE + _DIE, _DIE)
    return _DIE * max(first, 0) + max(second, 0)


@jit
def score_by_policy(choices: Choices, net: Net, work: Workspace, answers: Array, scores: Array) -> int:
    """Each legal action's logit. `answers` has a row of them for each roll, with a column for each last action."""
    game, rules = choices.games[0], choices.rules[0]
    for row in range(len(scores)):
        count = restore(choices, row, work.legal)
        if count <= 0:
            return row
        answering = kernel.right_action(game, rules) >= 0
        roll = _observed_roll(choices.observations[row]) if answering else 0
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
        roll = _observed_roll(choices.observations[row]) if answering else 0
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


class NetPlayer(NamedTuple):
    """A net, and buffers for one row."""

    net: Net
    work: Workspace
    temperature: float
    choices: Choices
    scores: Array
    action: Array


def player_for(net: Net, temperature: float, rules: Rules) -> NetPlayer:
    layout = rules.layout
    choices = Choices(
        rules=rules_record(rules),
        observations=np.empty((1, layout.observation_size), np.float32),
        masks=np.empty((1, layout.action_count), np.int8),
        seeds=np.empty(1, np.uint64),
        games=new_states(rules, 2),
    )
    scores = np.zeros(choices.masks.shape)
    return NetPlayer(net, workspace_for(net, rules), temperature, choices, scores, np.empty(1, np.int64))


@jit
def _show(table: seated.SeatedArrays, row: int, choices: Choices) -> None:
    game, mask, shown = table.games[row], table.masks[row], choices.masks[0]
    kernel.observe(game, table.rules[0], game.player, choices.observations[0])
    choices.seeds[0] = streams.move_seed(game)
    for action in range(len(mask)):
        shown[action] = mask[action]


@jit
def _play_scored(table: seated.SeatedArrays, row: int, player: NetPlayer) -> None:
    select(player.scores, player.choices.masks, player.choices.seeds, player.temperature, table.legal, player.action)
    kernel.act(table.games[row], table.rules[0], player.action[0])
    seated.run_on(table, row)


@jit
def play_on_by_value(table: seated.SeatedArrays, number: int, player: NetPlayer) -> None:
    for row in range(len(table.games)):
        while table.due[row] == number:
            _show(table, row, player.choices)
            score_by_value(player.choices, player.net, player.work, player.scores)
            _play_scored(table, row, player)


@jit
def play_on_by_policy(table: seated.SeatedArrays, number: int, player: NetPlayer, answers: Array) -> None:
    for row in range(len(table.games)):
        while table.due[row] == number:
            _show(table, row, player.choices)
            score_by_policy(player.choices, player.net, player.work, answers, player.scores)
            _play_scored(table, row, player)
