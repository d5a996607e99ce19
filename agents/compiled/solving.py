"""Value iteration for two colours with one or two pawns, over the kernel's own moves.

A position is numbered by the mover's places and then the other's. Its value is the mover's chance before it draws.
"""

from typing import NamedTuple

import numpy as np

from sorry_env.internal import NO_ROW, board
from sorry_env.lowlevel import WON, Array, flow, jit

from .choices import Choices, restore

State = board.state.State
Rules = board.state.Rules
HOME, PLACES, CARDS = board.geometry.HOME, board.geometry.PLACES, board.state.CARDS
opposite, pawn_of = board.pawns.opposite, board.pawns.pawn_of

# A move is kept as the position that it leads to, shifted left past two flags.
_MOVER_AGAIN, _LAST_FOR_CARD, _FLAG_BITS = 1, 2, 2
WON_POSITION = 0  # Both colours have all pawns Home, which no game reaches. Its value stays 0, for a loser to move.


class PositionMoves(NamedTuple):
    possible: Array  # by position: whether it can occur
    moves: Array  # of those positions, end to end


class Draws(NamedTuple):
    """A row for each position and card."""

    games: Array
    only: Array  # the action, where there is no other; else NO_ROW


@jit
def _arrangement(game: State, color: int) -> int:
    rear, front = HOME - game.places[pawn_of(color, 0)], HOME - game.places[pawn_of(color, 1)]
    return int(front * PLACES - front * (front - 1) // 2 + rear - front)


@jit
def position_of(game: State, arrangements: int) -> int:
    return _arrangement(game, game.turn) * arrangements + _arrangement(game, opposite(game.turn))


@jit
def _move(before: State, after: State, arrangements: int) -> int:
    if after.status == WON:
        return WON_POSITION << _FLAG_BITS
    return position_of(after, arrangements) << _FLAG_BITS | _MOVER_AGAIN * (after.turn == before.turn)


@jit
def _worth(values: Array, move: int, own: int, other: int) -> float:
    """The values for the mover begin at `own`, and those for its opponent at `other`."""
    again = move & _MOVER_AGAIN
    value = values[(move >> _FLAG_BITS) + (own if again else other)]
    return float(value if again else 1 - value)


@jit
def _set_position(game: State, rules: Rules, places: Array, position: int) -> bool:
    """`places` lists each arrangement's two places. False if the position cannot occur."""
    board.set_up(game, rules, np.uint64(0), 0)
    own, other = divmod(position, len(places))
    for rank in range(2):
        game.places[pawn_of(game.turn, rank)] = places[own, rank]
        game.places[pawn_of(opposite(game.turn), rank)] = places[other, rank]
    return board.fault(game, rules) == 0


@jit
def list_moves(scratch: Array, rules: Array, places: Array, positions: Array, legal: Array, out: PositionMoves) -> int:
    """For each possible position and each card, the distinct moves. Returns how many there are."""
    game, drawn, after, used = scratch[0], scratch[1], scratch[2], 0
    possible, moves = out
    for index in range(len(positions)):
        possible[index] = _set_position(game, rules[0], places, positions[index])
        if not possible[index]:
            continue
        for card in range(CARDS):
            scratch[1] = game
            board.cards.draw(drawn, rules[0], card)
            first = used
            for choice in range(board.list_actions(drawn, rules[0], legal)):
                scratch[2] = drawn
                board.act(after, rules[0], legal[choice])
                moves[used] = _move(drawn, after, len(places))
                used += not flow.is_listed(moves[first:], used - first, moves[used])
            moves[used - 1] |= _LAST_FOR_CARD
    return used


@jit
def sweep(values: Array, positions: Array, moves: Array, odds: Array, other: int) -> float:
    """Improve these positions' values in place, by the best moves. Returns the largest change.

    The opponent's values begin at `other`: at 0, if it plays as well.
    """
    at, change = 0, 0.0
    for position in positions:
        value, best, card = 0.0, 0.0, 0
        while card < CARDS:  # Flat and free of branches, so that the reads of `values` overlap.
            move = moves[at]
            last = (move & _LAST_FOR_CARD) // _LAST_FOR_CARD
            best = max(best, _worth(values, move, 0, other))
            value += last * odds[card] * best
            best *= 1 - last
            card += last
            at += 1
        change = max(change, abs(value - values[position]))
        values[position] = value
    return change


@jit
def judge_actions(choices: Choices, values: Array, arrangements: int, legal: Array, out: Array) -> int:
    """The mover's exact chance after each legal action."""
    scratch, rules = choices.games, choices.rules
    for row in range(len(out)):
        count = restore(choices, row, legal)
        if count <= 0:
            return row
        for action in legal[:count]:
            scratch[1] = scratch[0]
            board.act(scratch[1], rules[0], action)
            out[row, action] = _worth(values, _move(scratch[0], scratch[1], arrangements), 0, 0)
    return NO_ROW


@jit
def draw_all(rules: Array, places: Array, positions: Array, legal: Array, out: Draws) -> None:
    for index in range(len(positions)):
        first = CARDS * index
        _set_position(out.games[first], rules[0], places, positions[index])
        for card in range(CARDS - 1, -1, -1):  # The original is overwritten last.
            out.games[first + card] = out.games[first]
            board.cards.draw(out.games[first + card], rules[0], card)
            count = board.list_actions(out.games[first + card], rules[0], legal)
            out.only[first + card] = legal[0] if count == 1 else NO_ROW


@jit
def show(games: Array, rules: Array, rows: Array, legal: Array, observations: Array, masks: Array) -> None:
    for index, row in enumerate(rows):
        board.observe(games[row], rules[0], games[row].player, observations[index])
        flow.write_mask(legal, board.list_actions(games[row], rules[0], legal), masks[index])


@jit
def list_taken(games: Array, rules: Array, rows: Array, actions: Array, arrangements: int, moves: Array) -> None:
    """The move that each action makes in its row's game. The last of `games` is spare."""
    spare = len(games) - 1
    for index, row in enumerate(rows):
        games[spare] = games[row]
        board.act(games[spare], rules[0], actions[index])
        moves[index] = _move(games[row], games[spare], arrangements)


@jit
def sweep_policy(values: Array, positions: Array, counts: Array, moves: Array, odds: Array, own: int) -> float:
    """As `sweep` for a player whose values begin at `own`, and who makes each position's moves with given odds."""
    at, change = 0, 0.0
    for index in range(len(positions)):
        value = 0.0
        for _ in range(counts[index]):
            value += odds[at] * _worth(values, moves[at], own, 0)
            at += 1
        change = max(change, abs(value - values[own + positions[index]]))
        values[own + positions[index]] = value
    return change
