"""The course of a turn: plays and their effects, the Pawn's orders, and going Home."""

import numpy as np

from ...._jit import jit
from ....engine.common import clear_base, count_turn, fill, total
from ....engine.records import MAX_SEATS, NOBODY, WON
from ....engine.streams import below, dice_word
from .cards import clockwise, draw, hand_over, lay_down, prepare_draw
from .plays import follows, must_answer_slide
from .state import (
    AGAIN,
    AIM,
    CARDS,
    DEAL,
    DRAW,
    FIRST_SLIDE,
    GIVE,
    GIVE_ONE,
    GIVE_TO,
    GIVEN,
    HAND,
    HOME_BY_ORDER,
    HOME_BY_PLAY,
    MORE_SLIDE,
    NO_CARD,
    NUMBER,
    ORDER,
    OVER,
    PAWNS,
    PLAY_ANY,
    PLAY_ONE,
    REVEAL,
    RUN,
    SAFETY_ZONE,
    SLIDE,
    SORRY,
    SWAP,
    TAKE,
    TAKE_EACH,
    TAKE_FROM,
    TAKE_ONE,
    TURN,
    TURN_UP,
    Rules,
    State,
)


@jit
def clear(game: State, rules: Rules, seed: np.uint64) -> None:
    """The table before the deal."""
    clear_base(game, seed)
    for seat in range(MAX_SEATS):
        fill(game.hands[seat], 0)
        game.hand_sizes[seat] = game.home[seat] = 0
        game.victims[seat] = game.emptied[seat] = False
        for holder in range(MAX_SEATS):
            fill(game.known[seat, holder], 0)
    for card in range(CARDS):
        game.pile[card] = rules.deck[card]
        game.discards[card] = game.given[card] = 0
    game.pile_size = total(game.pile)
    game.top = NO_CARD
    game.reversed = game.bound = game.own_tap = False
    game.count = 0
    game.target = NOBODY


@jit
def set_up(game: State, rules: Rules, seed: np.uint64, first: int) -> None:
    clear(game, rules, seed)
    drawn = below(dice_word(game), rules.seats)
    game.player = game.target = drawn if first == NOBODY else first
    game.phase = DEAL


@jit
def deal(game: State, rules: Rules, card: int) -> None:
    draw(game, game.target, card)
    game.target = clockwise(rules, game.target, 1)
    if game.hand_sizes[game.target] == HAND:
        game.target = NOBODY
        game.phase = TURN_UP


@jit
def _forget_order(game: State) -> None:
    game.own_tap = False
    fill(game.given, 0)


@jit
def pass_turn(game: State, rules: Rules, seat: int) -> None:
    _forget_order(game)
    game.target = NOBODY
    game.player = seat
    game.phase = TURN
    count_turn(game, rules)


@jit
def end_turn(game: State, rules: Rules) -> None:
    pass_turn(game, rules, clockwise(rules, game.player, rules.seats - 1 if game.reversed else 1))


@jit
def play(game: State, rules: Rules, card: int) -> None:
    if game.phase == PLAY_ANY:
        lay_down(game, rules, card)
        _go_home(game, rules, HOME_BY_ORDER)
        return
    if game.phase in (SLIDE, MORE_SLIDE) or must_answer_slide(game):
        sequel = MORE_SLIDE
    elif FIRST_SLIDE <= card < SAFETY_ZONE:
        sequel = SLIDE
    else:
        sequel = RUN if follows(game.top, card) else OVER
    game.bound = False
    _forget_order(game)
    lay_down(game, rules, card)
    # Whether to go on is asked even of a player that cannot, or the others would learn that it cannot.
    if sequel != OVER and game.hand_sizes[game.player]:
        game.phase = sequel
    else:
        finish_play(game, rules)


@jit
def finish_play(game: State, rules: Rules) -> None:
    _go_home(game, rules, HOME_BY_PLAY)


@jit
def _apply_effect(game: State, rules: Rules) -> None:
    number = NUMBER[game.top]
    if number == 2:
        game.phase = AGAIN
    elif number == 11:
        game.phase = SWAP
    elif game.top == SORRY:
        game.phase = AIM
    elif FIRST_SLIDE <= game.top < SAFETY_ZONE:
        game.bound = True
        pass_turn(game, rules, clockwise(rules, game.player, 1))
    elif number in (4, 10) and rules.seats == 2:
        pass_turn(game, rules, game.player)
    else:
        game.reversed ^= number in (4, 10)
        end_turn(game, rules)


@jit
def _go_home(game: State, rules: Rules, phase: int) -> None:
    """Score and refill the emptied hands, one by one in `phase`; then go on with the play or the order."""
    for steps in range(rules.seats):
        seat = clockwise(rules, game.player, steps)
        if not game.emptied[seat]:
            continue
        game.emptied[seat] = False
        game.home[seat] += 1
        if game.home[seat] == PAWNS:
            game.turns += 1
            game.status, game.decider, game.phase, game.target = WON, seat, OVER, NOBODY
            return
        game.count = prepare_draw(game, HAND)
        if game.count:
            game.phase, game.target = phase, seat
            return
    game.target = NOBODY
    if phase == HOME_BY_PLAY:
        _apply_effect(game, rules)
    elif not game.own_tap:
        pass_turn(game, rules, clockwise(rules, game.player, 1))
    elif total(game.given):
        game.phase = GIVEN
    else:
        end_turn(game, rules)


@jit
def tap(game: State) -> None:
    game.bound = False
    game.own_tap = True
    game.phase = ORDER


@jit
def obey(game: State, rules: Rules, order: int) -> None:
    held = game.hand_sizes[game.player]
    if order == TAKE_ONE:
        game.phase = TAKE_FROM
    elif order == TAKE_EACH:
        for seat in range(rules.seats):
            game.victims[seat] = seat != game.player and game.hand_sizes[seat] > 0
        _go_on_taking(game, rules)
    elif order < GIVE_ONE:
        game.count = order + 1
        game.phase = DRAW
        _go_on_drawing(game, rules)
    elif held == 0:
        _go_home(game, rules, HOME_BY_ORDER)
    elif order == PLAY_ONE:
        game.phase = PLAY_ANY
    else:
        game.count = min(order - GIVE_ONE + 1, held)
        game.phase = GIVE_TO


@jit
def choose(game: State, rules: Rules, seat: int) -> None:
    if game.phase == AIM:
        game.player, game.phase = seat, ORDER
    elif game.phase == TAKE_FROM:
        game.victims[seat] = game.hand_sizes[seat] > 0
        _go_on_taking(game, rules)
    else:
        game.target = seat
        game.phase = REVEAL if game.phase == SWAP else GIVE


@jit
def give(game: State, rules: Rules, card: int) -> None:
    hand_over(game, rules, game.player, game.target, card)
    game.count -= 1
    if game.count == 0:
        _go_home(game, rules, HOME_BY_ORDER)


@jit
def next_victim(game: State, rules: Rules) -> int:
    for steps in range(1, rules.seats):
        if game.victims[clockwise(rules, game.player, steps)]:
            return clockwise(rules, game.player, steps)
    return NOBODY


@jit
def _go_on_taking(game: State, rules: Rules) -> None:
    if next_victim(game, rules) == NOBODY:
        _go_home(game, rules, HOME_BY_ORDER)
    else:
        game.phase = TAKE


@jit
def take(game: State, rules: Rules, card: int) -> None:
    victim = next_victim(game, rules)
    game.victims[victim] = False
    hand_over(game, rules, victim, game.player, card)
    game.given[card] += game.own_tap
    _go_on_taking(game, rules)


@jit
def _go_on_drawing(game: State, rules: Rules) -> None:
    game.count = prepare_draw(game, game.count)
    if game.count == 0:
        _go_home(game, rules, HOME_BY_PLAY if game.phase == HOME_BY_PLAY else HOME_BY_ORDER)


@jit
def receive(game: State, rules: Rules, card: int) -> None:
    """A card from the pile, by an order or for a hand that went Home."""
    if game.phase == DRAW:
        draw(game, game.player, card)
        game.given[card] += game.own_tap
    else:
        draw(game, game.target, card)
    game.count -= 1
    _go_on_drawing(game, rules)
