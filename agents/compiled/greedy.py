"""The `greedy` and `random` baselines. Any change here changes every published figure."""

from typing import Any

import numpy as np

from sorry_env.internal import NO_ROW, record_dtype, revenge, seated
from sorry_env.lowlevel import WON, Array, BaseRules, BaseState, flow, implements, jit, kernel, per_game, streams

from .choices import Choices, restore

state = revenge.state

_WIN = 1e6
_MAX_CARDS = 1000


@per_game
def _merit(game: BaseState, rules: BaseRules, action: int, legal: Array) -> float:
    """How much `greedy` likes an action. It may play on `game`, and overwrite `legal`."""


@implements(_merit)
@jit
def _merit_by_lead(game: BaseState, rules: BaseRules, action: int, legal: Array) -> float:
    side = rules.side_of_seat[game.player]
    kernel.act(game, rules, action)
    kernel.assume_right(game, rules)
    if game.status == WON:
        return _WIN if game.decider == side else -_WIN
    return kernel.lead(game, rules, side)


@implements(_merit, revenge.STATE)
@jit
def _revenge_merit(game: state.State, rules: state.Rules, action: int, legal: Array) -> float:
    seat = game.player
    held = game.hand_sizes[seat]
    if state.FIRST_CHOICE <= action < state.STOP:
        other = revenge.cards.clockwise(rules, seat, action - state.FIRST_CHOICE + 1)
        nearness = game.home[other] - game.hand_sizes[other] / _MAX_CARDS
        if game.phase == state.SWAP:
            shed = held - game.hand_sizes[other]
            return float(shed + (nearness + 1) / 10 if shed > 0 else -1)
        return float(-nearness if game.phase == state.TAKE_FROM else nearness)  # Being robbed helps a player.
    if action >= state.FIRST_GIFT:
        return 1.0 if action == state.GO_AGAIN else 0.0
    kernel.act(game, rules, action)
    while game.phase in (state.RUN, state.SLIDE, state.MORE_SLIDE):
        kernel.list_actions(game, rules, legal)
        kernel.act(game, rules, legal[0])  # a card while there is one, for "stop" is listed last
    return float(held - game.hand_sizes[seat])


@jit
def _keep_best(scratch: Array, rules: BaseRules, count: int, lists: Array) -> int:
    """Of the first `count` actions in `lists[0]`, move the best for the game `scratch[0]` to the front, and count them.

    The second of each is spare.
    """
    right, legal = kernel.right_action(scratch[0], rules), lists[0]
    if right >= 0:
        legal[0] = right
        return 1
    best, ties = -np.inf, 0
    for index in range(count):
        scratch[1] = scratch[0]
        merit = _merit(scratch[1], rules, legal[index], lists[1])
        if merit > best:
            best, ties = merit, 0
        if merit == best:
            legal[ties] = legal[index]
            ties += 1
    return ties


@jit
def _choice(scratch: Array, rules: BaseRules, count: int, seed: np.uint64, lists: Array) -> int:
    return int(lists[0, streams.below(streams.scramble(seed), _keep_best(scratch, rules, count, lists))])


@jit
def write_greedy_policy(choices: Choices, lists: Array, out: Array) -> int:
    for row in range(len(out)):
        count = restore(choices, row, lists[0])
        if count <= 0:
            return row
        ties = _keep_best(choices.games, choices.rules[0], count, lists)
        for action in lists[0, :ties]:
            out[row, action] = 1 / ties
    return NO_ROW


@jit
def choose_greedily(choices: Choices, lists: Array, out: Array) -> int:
    for row in range(len(out)):
        count = restore(choices, row, lists[0])
        if count <= 0:
            return row
        out[row] = _choice(choices.games, choices.rules[0], count, choices.seeds[row], lists)
    return NO_ROW


_GREEDY, _RANDOM = record_dtype(greedy="?"), record_dtype(random="?")


def greedy_player(scratch: Array, lists: Array) -> seated.Player:
    """It needs two spare games and two buffers for actions."""
    return np.zeros(1, _GREEDY), (scratch, lists)


def random_player() -> seated.Player:
    return np.zeros(1, _RANDOM), ()


@implements(seated.choose, _GREEDY)
@jit
def _choose_greedily(kind: Any, parts: tuple[Array, Array], table: seated.SeatedArrays, row: int) -> int:
    """No merit depends on a hidden card, so the game itself can stand for one rebuilt from an observation."""
    game, rules = table.games[row], seated.rules_of(table, row)
    scratch, lists = parts
    scratch[0] = game
    count = flow.list_allowed(game, rules, table.masks[row], lists[0])
    return _choice(scratch, rules, count, streams.move_seed(game), lists)


@implements(seated.choose, _RANDOM)
@jit
def _choose_randomly(kind: Any, parts: tuple[()], table: seated.SeatedArrays, row: int) -> int:
    return _any_allowed(table.masks[row], streams.move_seed(table.games[row]))


@jit
def _any_allowed(mask: Array, seed: np.uint64) -> int:
    """-1 if the mask allows none."""
    count = 0
    for action in range(len(mask)):
        count += mask[action] != 0
    left, action = streams.below(streams.scramble(seed), count), -1
    while count and left >= 0:
        action += 1
        left -= mask[action] != 0
    return action


@jit
def choose_randomly(masks: Array, seeds: Array, out: Array) -> int:
    for row in range(len(out)):
        out[row] = _any_allowed(masks[row], seeds[row])
        if out[row] < 0:
            return row
    return NO_ROW
