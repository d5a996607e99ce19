"""Luck: at each chance, the value of what came minus the mean value of what could have come.

Whatever the net, each term averages zero, so taking them out of a result leaves it unbiased.
"""

from typing import NamedTuple

from sorry_env import Rules
from sorry_env.internal import board, fill, jit_inline, revenge
from sorry_env.lowlevel import (
    NOBODY,
    RUNNING,
    Array,
    BaseRules,
    BaseState,
    flow,
    implements,
    jit,
    kernel,
    new_states,
    odds_buffer,
    per_game,
)

from .net import Net, Workspace, judge, rank

_MAX_OUTCOMES = 60  # A roll of two dice has more, and says little before its answer.


class ChanceBuffers(NamedTuple):
    odds: Array
    games: Array  # two: the one that is played, and one after an outcome that might have come


class PlayedGames(NamedTuple):
    """Game i's unforced actions begin at `actions[starts[i]]`."""

    seeds: Array
    firsts: Array
    positions: Array  # the records from which they begin, where those are `given`
    given: Array
    actions: Array
    starts: Array


def chance_buffers(rules: Rules) -> ChanceBuffers:
    return ChanceBuffers(odds_buffer(rules), new_states(rules, 2))


@jit_inline
def list_outcomes(game: BaseState, rules: BaseRules, odds: Array) -> int:
    """Write the odds of the next chance, and count its outcomes. Returns 0 if it has one, or too many to visit."""
    fill(odds, 0)
    kernel.chance_odds(game, rules, odds)
    possible = 0
    for outcome in range(len(odds)):
        possible += odds[outcome] > 0
    return possible if 1 < possible <= _MAX_OUTCOMES else 0


@per_game
def _witness(game: BaseState, rules: BaseRules) -> int:
    """The seat that sees what chance does next."""


@implements(_witness, board.STATE)
@jit
def _board_witness(game: board.state.State, rules: board.state.Rules) -> int:
    return int(rules.seat_of_color[board.cards.drawer(game)] if board.cards.draw_is_due(game) else game.player)


@implements(_witness, revenge.STATE)
@jit
def _revenge_witness(game: revenge.state.State, rules: revenge.state.Rules) -> int:
    return game.player if game.target == NOBODY or game.phase == revenge.state.REVEAL else game.target


@jit
def _appraise(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    """Write each side's chance as `seat` sees it into `work.chances`: after its best move, if it is to act."""
    count = flow.list_legal(game, rules, work.legal) if game.player == seat else 0
    if count:
        rank(game, rules, count, net, work)
        for side in range(rules.sides):
            work.chances[side] = work.best_chances[side]
    else:
        judge(game, rules, seat, net, work)


@jit
def draw(rules: BaseRules, net: Net, work: Workspace, buffers: ChanceBuffers, luck: Array) -> None:
    """Take one step of chance in `buffers.games[0]`, and add to each side's `luck`."""
    odds, game, other = buffers.odds, buffers.games[0], buffers.games[1]
    possible = list_outcomes(game, rules, odds)
    came, witness = kernel.random_outcome(game, rules), _witness(game, rules)
    if possible:
        for outcome in range(len(odds)):
            if odds[outcome]:
                buffers.games[1] = game
                kernel.apply_outcome(other, rules, outcome)
                _appraise(other, rules, witness, net, work)
                for side in range(rules.sides):
                    luck[side] += ((outcome == came) - odds[outcome]) * work.chances[side]
    kernel.apply_outcome(game, rules, came)


@jit
def measure(rules: Array, played: PlayedGames, net: Net, work: Workspace, buffers: ChanceBuffers, out: Array) -> None:
    """Play each game again from its beginning and its unforced actions, and add each side's luck to `out`."""
    game = buffers.games[0]
    for row in range(len(out)):
        if played.given[row]:
            buffers.games[0] = played.positions[row]
        else:
            kernel.set_up(game, rules[0], played.seeds[row], played.firsts[row])
        position = played.starts[row]
        while game.status == RUNNING:
            if kernel.awaits_chance(game, rules[0]):
                draw(rules[0], net, work, buffers, out[row])
            else:
                forced = kernel.list_actions(game, rules[0], work.legal) == 1
                kernel.act(game, rules[0], work.legal[0] if forced else played.actions[position])
                position += not forced
