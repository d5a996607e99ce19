"""The `greedy` and `random` baselines. They are yardsticks: any change here changes every published figure."""

import numpy as np

from sorry_env.core.jit import jit
from sorry_env.core.records import WON, Array, BaseRules, BaseState
from sorry_env.core.streams import below, move_seed, scramble
from sorry_env.engine import flow, kernel, seated
from sorry_env.engine.many import FINE
from sorry_env.revenge import state as revenge
from sorry_env.revenge.cards import clockwise

_WIN = 1e6
_MOST_CARDS = 1000


@jit
def _board_merit(game: BaseState, rules: BaseRules, action: int, legal: Array) -> float:
    side = rules.side_of_seat[game.player]
    kernel.act(game, rules, action)
    kernel.assume_right(game, rules)
    return _WIN if game.status == WON else kernel.lead(game, rules, side)


@jit
def _revenge_merit(game: revenge.State, rules: revenge.Rules, action: int, legal: Array) -> float:
    seat = game.player
    held = game.hand_sizes[seat]
    if revenge.FIRST_CHOICE <= action < revenge.STOP:
        other = clockwise(rules, seat, action - revenge.FIRST_CHOICE + 1)
        nearness = game.home[other] - game.hand_sizes[other] / _MOST_CARDS
        if game.phase == revenge.SWAP:
            shed = held - game.hand_sizes[other]
            return float(shed + (nearness + 1) / 10 if shed > 0 else -1)
        return float(-nearness if game.phase == revenge.TAKE_FROM else nearness)  # Being robbed helps a player.
    if action >= revenge.FIRST_GIFT:
        return 1.0 if action == revenge.GO_AGAIN else 0.0
    kernel.act(game, rules, action)
    while game.phase in (revenge.RUN, revenge.SLIDE, revenge.MORE_SLIDE):
        kernel.list_actions(game, rules, legal)
        kernel.act(game, rules, legal[0])  # a card while there is one, for "stop" is listed last
    return float(held - game.hand_sizes[seat])


@kernel.by_game(_board_merit, _revenge_merit)
def _merit(game: BaseState, rules: BaseRules, action: int, legal: Array) -> float:
    """How much `greedy` likes an action. It may play on `game`, and use `legal` as room."""


@jit
def _choice(scratch: Array, rules: BaseRules, count: int, seed: np.uint64, lists: Array) -> int:
    """For the game `scratch[0]`, among the first `count` actions of `lists[0]`. The second of each is room."""
    right, legal = kernel.right_action(scratch[0], rules), lists[0]
    if right >= 0:
        return right
    best, ties = -np.inf, 0
    for index in range(count):
        scratch[1] = scratch[0]
        merit = _merit(scratch[1], rules, legal[index], lists[1])
        if merit > best:
            best, ties = merit, 0
        if merit == best:
            legal[ties] = legal[index]
            ties += 1
    return int(legal[below(scramble(seed), ties)])


@jit
def choose_greedily(
    scratch: Array, rules: Array, observations: Array, masks: Array, seeds: Array, lists: Array, out: Array
) -> int:
    for row in range(len(out)):
        count = flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], seeds[row], lists[0])
        if count <= 0:
            return row
        out[row] = _choice(scratch, rules[0], count, seeds[row], lists)
    return FINE


@jit
def play_on_greedily(
    games: Array, rules: Array, number: int, owners: Array, due: Array, masks: Array, scratch: Array, lists: Array
) -> None:
    """Play in each seated game for as long as agent `number` is due.

    No merit depends on a hidden card, so the game itself can stand for one rebuilt from an observation.
    """
    for row in range(len(games)):
        while due[row] == number:
            game = scratch[0] = games[row]
            count = flow.list_allowed(game, rules[0], masks[row], lists[0])
            kernel.act(game, rules[0], _choice(scratch, rules[0], count, move_seed(game), lists))
            seated.run_on(games, rules, row, owners, due, masks, lists[0])


@jit
def choose_randomly(masks: Array, seeds: Array, out: Array) -> int:
    for row in range(len(out)):
        mask, count = masks[row], 0
        for action in range(len(mask)):
            count += mask[action] != 0
        if count == 0:
            return row
        left, action = below(scramble(seeds[row]), count), -1
        while left >= 0:
            action += 1
            left -= mask[action] != 0
        out[row] = action
    return FINE
