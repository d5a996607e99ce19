"""Nets as opponents, without a trip through Python for each round.

Each choice is still made from the seat's observation and mask alone, so it is the one that `act` would make.
"""

from typing import NamedTuple

import numpy as np

from sorry_env import Rules, lowlevel
from sorry_env.lowlevel import Array, jit, kernel, seated, streams

from .choices import Choices, select
from .net import Net, Workspace, score_by_value, workspace_for
from .policy import score_by_policy


class Player(NamedTuple):
    """A net, and buffers for one row."""

    net: Net
    work: Workspace
    temperature: float
    choices: Choices
    scores: Array
    action: Array


def player_for(net: Net, temperature: float, rules: Rules) -> Player:
    layout = rules.layout
    choices = Choices(
        rules=lowlevel.rules_record(rules),
        observations=np.empty((1, layout.observation_size), np.float32),
        masks=np.empty((1, layout.action_count), np.int8),
        seeds=np.empty(1, np.uint64),
        games=lowlevel.new_states(rules, 2),
    )
    scores = np.zeros(choices.masks.shape)
    return Player(net, workspace_for(net, rules), temperature, choices, scores, np.empty(1, np.int64))


@jit
def _show(table: seated.SeatedArrays, row: int, choices: Choices) -> None:
    game, mask, shown = table.games[row], table.masks[row], choices.masks[0]
    kernel.observe(game, table.rules[0], game.player, choices.observations[0])
    choices.seeds[0] = streams.move_seed(game)
    for action in range(len(mask)):
        shown[action] = mask[action]


@jit
def _play_scored(table: seated.SeatedArrays, row: int, player: Player) -> None:
    select(player.scores, player.choices.masks, player.choices.seeds, player.temperature, table.legal, player.action)
    kernel.act(table.games[row], table.rules[0], player.action[0])
    seated.run_on(table, row)


@jit
def by_value(table: seated.SeatedArrays, number: int, player: Player) -> None:
    for row in range(len(table.games)):
        while table.due[row] == number:
            _show(table, row, player.choices)
            score_by_value(player.choices, player.net, player.work, player.scores)
            _play_scored(table, row, player)


@jit
def by_policy(table: seated.SeatedArrays, number: int, player: Player, answers: Array) -> None:
    for row in range(len(table.games)):
        while table.due[row] == number:
            _show(table, row, player.choices)
            score_by_policy(player.choices, player.net, player.work, answers, player.scores)
            _play_scored(table, row, player)
