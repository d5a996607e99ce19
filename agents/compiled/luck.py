"""Luck: at each chance, the value of what came minus the mean value of what could have come.

Whatever the net, each term averages zero, so taking them out of a result leaves it unbiased.
"""

from sorry_env.board import cards as board_cards
from sorry_env.board import state as board
from sorry_env.core.common import fill
from sorry_env.core.jit import jit
from sorry_env.core.records import NOBODY, RUNNING, Array, BaseRules, BaseState
from sorry_env.engine import flow, kernel
from sorry_env.revenge import state as revenge

from .net import Net, Room, judge, rank

_MOST_OUTCOMES = 60  # A roll of two dice has more, and says little before its answer.


@jit
def _board_witness(game: board.State, rules: board.Rules) -> int:
    return int(rules.seat_of_color[board_cards.drawer(game)] if board_cards.draw_is_due(game) else game.player)


@jit
def _revenge_witness(game: revenge.State, rules: revenge.Rules) -> int:
    return game.player if game.target == NOBODY or game.phase == revenge.REVEAL else game.target


@kernel.by_game(_board_witness, _revenge_witness)
def _witness(game: BaseState, rules: BaseRules) -> int:
    """The seat that sees what chance does next."""


@jit
def _appraise(scratch: Array, rules: BaseRules, seat: int, net: Net, room: Room, chances: Array) -> None:
    """Each side's chance in `scratch[0]` as `seat` sees it: after its best move, if it is to act."""
    count = flow.list_legal(scratch[0], rules, room.legal) if scratch[0].player == seat else 0
    if count:
        rank(scratch[0], rules, count, net, room, scratch[1:], chances)
    else:
        judge(scratch[0], rules, seat, net, room)
        for side in range(rules.sides):
            chances[side] = room.chances[side]


@jit
def draw(
    game: BaseState, rules: BaseRules, net: Net, room: Room, spare: Array, odds: Array, chances: Array, luck: Array
) -> None:
    """Take one step of chance, and add to each side's `luck`. `spare` is room for two games."""
    fill(odds, 0)
    kernel.chance_odds(game, rules, odds)
    came, witness, possible = kernel.random_outcome(game, rules), _witness(game, rules), 0
    for outcome in range(len(odds)):
        possible += odds[outcome] > 0
    for outcome in range(len(odds) if 1 < possible <= _MOST_OUTCOMES else 0):
        if odds[outcome]:
            spare[0] = game
            kernel.apply_outcome(spare[0], rules, outcome)
            _appraise(spare, rules, witness, net, room, chances)
            for side in range(rules.sides):
                luck[side] += ((outcome == came) - odds[outcome]) * chances[side]
    kernel.apply_outcome(game, rules, came)


@jit
def measure(
    scratch: Array, rules: Array, seeds: Array, firsts: Array, actions: Array, starts: Array, net: Net, room: Room,
    odds: Array, chances: Array, out: Array,
) -> None:  # fmt: skip
    """Play each game again from its seed and its unforced actions, and add each side's luck to `out`."""
    game = scratch[0]
    for row in range(len(seeds)):
        kernel.set_up(game, rules[0], seeds[row], firsts[row])
        played = starts[row]
        while game.status == RUNNING:
            if kernel.awaits_chance(game, rules[0]):
                draw(game, rules[0], net, room, scratch[1:], odds, chances, out[row])
            else:
                forced = kernel.list_actions(game, rules[0], room.legal) == 1
                kernel.act(game, rules[0], room.legal[0] if forced else actions[played])
                played += not forced
