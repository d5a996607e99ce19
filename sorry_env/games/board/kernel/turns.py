"""How a game is set up, how turns end and begin, and who is ahead."""

import numpy as np

from ...._jit import jit
from ....engine.bits import has_several
from ....engine.common import clear_base, count_turn, fill
from ....engine.records import NOBODY, WON
from ....engine.streams import below, dice_word
from .cards import owe
from .geometry import CIRCLE, HOME, START, progress
from .pawns import color_of, opposite, pawn_of, rank_of
from .state import CARDS, DECK, DECK_SIZE, NO_CARD, OVER, PAWNS, PLAY, ROLL, WAITING, Rules, State


@jit
def clear_questions(game: State) -> None:
    game.card = NO_CARD
    game.starting = game.answered = 0
    game.first_right = False
    fill(game.questions, 0)
    fill(game.dice, 0)
    fill(game.before, 0)


@jit
def clear(game: State, rules: Rules, seed: np.uint64) -> None:
    """The board as it comes out of the box, with all cards in the pile."""
    clear_base(game, seed)
    clear_questions(game)
    for pawn in range(PAWNS):
        played, rank = rules.seat_of_color[color_of(pawn)] != NOBODY, rank_of(pawn)
        game.places[pawn] = HOME if played and rank >= rules.pawns else START
        if played and rules.fast_start and rank == rules.pawns - 1:
            game.places[pawn] = CIRCLE
    for color in range(4):
        fill(game.hands[color], 0)
        game.owed[color] = game.waiting[color] = 0
        game.opened[color] = False
    for card in range(CARDS):
        game.pile[card] = DECK[card]
        game.discards[card] = 0
    game.pile_size = DECK_SIZE
    game.extra_turns = game.trades = 0


@jit
def set_up(game: State, rules: Rules, seed: np.uint64, first: int) -> None:
    """A new game before any card is drawn. `first` is a seat, or NOBODY to let the seed choose."""
    clear(game, rules, seed)
    drawn = below(dice_word(game), rules.seats)
    for color in range(4):
        if rules.seat_of_color[color] != NOBODY:
            game.owed[color] = rules.hand_size
    begin_turn(game, rules, rules.color_of_seat[drawn if first == NOBODY else first])


@jit
def begin_turn(game: State, rules: Rules, color: int) -> None:
    game.turn = color
    game.player = rules.seat_of_color[color]
    waiting = game.waiting[color]
    if waiting:
        game.questions[0] = WAITING
        game.questions[1] = WAITING if has_several(waiting) else 0
        game.phase = ROLL
    else:
        game.phase = PLAY
        if rules.hand_size == 0:
            owe(game, color, 1)


@jit
def end_turn(game: State, rules: Rules) -> None:
    color = game.turn
    if game.extra_turns:
        game.extra_turns -= 1
    else:
        color = rules.next_color[color]
    begin_turn(game, rules, color)
    count_turn(game, rules)


@jit
def all_home(game: State, rules: Rules, color: int) -> bool:
    """Whether every pawn of this colour's side is Home."""
    partner = opposite(color) if rules.teams else color
    return bool(game.places[pawn_of(color, 0)] == HOME and game.places[pawn_of(partner, 0)] == HOME)


@jit
def win(game: State, rules: Rules) -> None:
    game.turns += 1
    game.status = WON
    game.decider = rules.side_of_color[game.turn]
    game.phase = OVER
    game.extra_turns = game.trades = 0


PAWN_POINTS = 5
BONUS = (100, 50, 25, 0, 0)  # by the most pawns that an opposing colour has Home


@jit
def pawns_home(game: State, rules: Rules, color: int) -> int:
    count = 0
    for rank in range(rules.pawns):
        count += game.places[pawn_of(color, rank)] == HOME
    return count


@jit
def score(game: State, rules: Rules, side: int) -> int:
    own_home = opposing_out = best_opponent = 0
    for color in range(4):
        home = pawns_home(game, rules, color)
        if rules.side_of_color[color] == side:
            own_home += home
        elif rules.side_of_color[color] != NOBODY:
            opposing_out += 4 - home
            best_opponent = max(best_opponent, home)
    if not rules.points:
        return own_home
    if game.status == WON and game.decider == side:
        return PAWN_POINTS * (own_home + opposing_out) + BONUS[best_opponent]
    return PAWN_POINTS * own_home


@jit
def lead(game: State, rules: Rules, side: int) -> float:
    """The side's progress minus the mean of the others', where a whole game's progress is 1."""
    margin = 0
    for color in range(4):
        made = 0
        for rank in range(4):
            made += progress(game.places[pawn_of(color, rank)])
        margin += made * (rules.sides - 1 if rules.side_of_color[color] == side else -1)
    return margin / ((rules.sides - 1) * progress(HOME) * rules.pawns * (2 if rules.teams else 1))
