"""Value iteration for two colours with one or two pawns, over the kernel's own moves.

A position is numbered by the mover's places and then the other's. Its value is the mover's chance before it draws.
"""

import numpy as np

from sorry_env.board import cards, checks, steps, turns
from sorry_env.board.geometry import HOME, PLACES
from sorry_env.board.state import CARDS, Rules, State
from sorry_env.core.jit import jit
from sorry_env.core.records import WON, Array
from sorry_env.engine import flow
from sorry_env.engine.many import FINE

# A move is kept as the position that it leads to, shifted left past two flags.
_MOVER_AGAIN, _LAST_FOR_CARD, _FLAG_BITS = 1, 2, 2
WON_POSITION = 0  # Both colours have all pawns Home, which no game reaches. Its value stays 0, for a loser to move.


@jit
def _arrangement(game: State, color: int) -> int:
    rear, front = HOME - game.places[4 * color], HOME - game.places[4 * color + 1]
    return int(front * PLACES - front * (front - 1) // 2 + rear - front)


@jit
def position_of(game: State, arrangements: int) -> int:
    return _arrangement(game, game.turn) * arrangements + _arrangement(game, game.turn ^ 2)


@jit
def _move(before: State, after: State, arrangements: int) -> int:
    if after.status == WON:
        return WON_POSITION << _FLAG_BITS
    return position_of(after, arrangements) << _FLAG_BITS | _MOVER_AGAIN * (after.turn == before.turn)


@jit
def _worth(values: Array, move: int) -> float:
    value = values[move >> _FLAG_BITS]
    return float(value if move & _MOVER_AGAIN else 1 - value)


@jit
def _set_position(game: State, rules: Rules, places: Array, position: int) -> bool:
    """`places` lists each arrangement's two places. False if the position cannot occur."""
    turns.set_up(game, rules, np.uint64(0), 0)
    own, other = divmod(position, len(places))
    for rank in range(2):
        game.places[4 * game.turn + rank] = places[own, rank]
        game.places[4 * (game.turn ^ 2) + rank] = places[other, rank]
    return checks.fault(game, rules) == 0


@jit
def list_moves(
    scratch: Array, rules: Array, places: Array, positions: Array, legal: Array, possible: Array, moves: Array
) -> int:
    """For each possible position and each card, the distinct moves. Returns how many there are."""
    game, drawn, after, used = scratch[0], scratch[1], scratch[2], 0
    for index in range(len(positions)):
        possible[index] = _set_position(game, rules[0], places, positions[index])
        for card in range(CARDS * possible[index]):
            scratch[1] = game
            cards.draw(drawn, rules[0], card)
            first = used
            for choice in range(steps.list_actions(drawn, rules[0], legal)):
                scratch[2] = drawn
                steps.act(after, rules[0], legal[choice])
                moves[used] = _move(drawn, after, len(places))
                used += not flow.is_listed(moves[first:], used - first, moves[used])
            moves[used - 1] |= _LAST_FOR_CARD
    return used


@jit
def sweep(values: Array, positions: Array, moves: Array, odds: Array) -> float:
    """Improve these positions' values in place. Returns the largest change."""
    at, change = 0, 0.0
    for position in positions:
        value, best, card = 0.0, 0.0, 0
        while card < CARDS:  # Flat and free of branches, so that the reads of `values` overlap.
            move = moves[at]
            last = move >> 1 & 1
            best = max(best, _worth(values, move))
            value += last * odds[card] * best
            best *= 1 - last
            card += last
            at += 1
        change = max(change, abs(value - values[position]))
        values[position] = value
    return change


@jit
def judge_actions(
    scratch: Array, rules: Array, observations: Array, masks: Array, values: Array, arrangements: int, legal: Array,
    out: Array,
) -> int:  # fmt: skip
    """The mover's exact chance after each legal action."""
    for row in range(len(out)):
        count = flow.restore_choice(scratch[0], rules[0], observations[row], masks[row], np.uint64(0), legal)
        if count <= 0:
            return row
        for action in legal[:count]:
            scratch[1] = scratch[0]
            steps.act(scratch[1], rules[0], action)
            out[row, action] = _worth(values, _move(scratch[0], scratch[1], arrangements))
    return FINE
