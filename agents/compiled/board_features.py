"""What nets see of a board game: only what the seat observes. Colours count clockwise from the seat's.

Checkpoints hold a weight for each feature, so a change here needs a new architecture name.
"""

import numpy as np

from sorry_env.board import geometry, steps
from sorry_env.board.actions import WAYS
from sorry_env.board.encoding import unseen, viewpoint
from sorry_env.board.geometry import BLUE_STICKER, ENTRY, HOME, PLACES, START, STICKER, on_track
from sorry_env.board.state import CARDS, DECK, DECK_SIZE, NO_CARD, SEVEN, TRADE, Rules, State
from sorry_env.core.jit import jit
from sorry_env.core.layout import Fields
from sorry_env.core.records import NOBODY, Array

from .sparse import put

_FIELDS = Fields()
_PLACE = _FIELDS.add("place", 4 * PLACES, "by colour: a pawn is here")
_FRONT = _FIELDS.add("front", 4 * PLACES, "by colour: its foremost pawn on the track is here")
_CARD_FOR = _FIELDS.add("card for", CARDS * PLACES, "by card held: an own pawn is here")
WAYS_OF_PLACES = _FIELDS.size // PLACES  # Along these, neighbouring places share what they learn.
_BIAS = _FIELDS.add("bias", 1, "always")
_COUNTS = _FIELDS.add("counts", 4 * 25, "by colour: its pawns in Start, and those safe or Home")
_TURN = _FIELDS.add("turn", 4, "whose turn it is")
_HELD = _FIELDS.add("held", 3 * CARDS, "one, two or more of a card")
_ODDS = _FIELDS.add("odds", CARDS + 1, "how much likelier than usual each card is; the share unseen")
_THREAT = _FIELDS.add("threat", 16, "by attacker and victim: the progress that one card is expected to destroy")
_EASY = _FIELDS.add("easy", 4, "by colour: it may still start with any card")
_ACCURACY = _FIELDS.add("accuracy", 4, "by colour: how often it misses")
_WAITING = _FIELDS.add("waiting", 4, "by colour: it has a pawn waiting")
_ASKED = _FIELDS.add("asked", 10, "by leg and sticker: the move still hangs on a question")
_STICKERS = _FIELDS.add("stickers", 4, "extra turns, trades, the trade is now, a blue entry")
COUNT = _FIELDS.size

_USUAL_ODDS = DECK / DECK_SIZE
_BY_SPLIT = 1 << CARDS


def _hits() -> Array:
    """By the victim's colour from the attacker's, and both places: the cards that hit, as bits."""
    hits = np.zeros((4, PLACES, PLACES), np.int16)
    ways = [(1 << card, steps) for card, steps in WAYS.tolist()] + [(_BY_SPLIT, steps) for steps in range(1, 7)]
    for place in range(PLACES):
        for bit, distance in ways:
            landing = geometry.destination(place, distance)
            if landing != geometry.NOWHERE:
                hits[:, place][geometry.SQUARE_BIT & geometry.SWEPT[0, landing] != 0] |= bit
    return hits


_HITS = _hits()


@jit
def slot(game: State, rules: Rules, seat: int, side: int) -> int:
    if rules.teams:
        return int(side != rules.side_of_seat[seat])
    return int(rules.color_of_seat[side] - rules.color_of_seat[seat]) & 3


@jit
def write(game: State, rules: Rules, seat: int, out: Array) -> int:
    count = put(out, 0, _BIAS, 1.0)
    if game.card != NO_CARD:
        for leg in range(2):
            count = put(out, count, _ASKED + 5 * leg + game.questions[leg] - 1, game.questions[leg] != 0)
        steps.assume_right(game, rules)
    view = viewpoint(game, rules, seat)
    count = put(out, count, _TURN + ((game.turn - view) & 3), 1.0)
    count = _write_pawns(game, rules, view, out, count)
    count = _write_hand(game, view, out, count)
    count = _write_odds(game, rules, view, out, count)
    if rules.stickers:
        for clockwise in range(4):
            color = (view + clockwise) & 3
            answers = rules.seat_of_color[color] != NOBODY and not rules.agent_answers
            count = put(out, count, _ACCURACY + clockwise, answers * (1.0 - rules.mean_accuracy[color]))
            count = put(out, count, _WAITING + clockwise, game.waiting[color] != 0)
        count = put(out, count, _STICKERS, min(game.extra_turns, 100))
        count = put(out, count, _STICKERS + 1, game.trades)
        count = put(out, count, _STICKERS + 2, game.phase == TRADE)
        count = put(out, count, _STICKERS + 3, STICKER[view, ENTRY] == BLUE_STICKER)
    return count


@jit
def _write_pawns(game: State, rules: Rules, view: int, out: Array, count: int) -> int:
    for clockwise in range(4):
        color = (view + clockwise) & 3
        if rules.seat_of_color[color] == NOBODY:
            continue
        in_start = safe = home = front = 0
        for rank in range(4):
            place = game.places[4 * color + rank]
            in_start += place == START
            safe += place > ENTRY
            home += place == HOME
            front = place if on_track(place) else front
            count = put(out, count, _PLACE + PLACES * clockwise + place, START < place < HOME)
        count = put(out, count, _PLACE + PLACES * clockwise + HOME, home)
        count = put(out, count, _FRONT + PLACES * clockwise + front, front != 0)
        count = put(out, count, _COUNTS + 25 * clockwise + 5 * in_start + safe, 1.0)
        count = put(out, count, _EASY + clockwise, rules.easy_start and not game.opened[color])
    return count


@jit
def _write_hand(game: State, view: int, out: Array, count: int) -> int:
    for card in range(CARDS):
        held = game.hands[view, card]
        if held:
            count = put(out, count, _HELD + 3 * card + min(held, 3) - 1, 1.0)
            for rank in range(4):
                place = game.places[4 * view + rank]
                count = put(out, count, _CARD_FOR + PLACES * card + place, 0.5 * (START < place < HOME))
    return count


@jit
def _write_odds(game: State, rules: Rules, view: int, out: Array, count: int) -> int:
    left = 0
    for card in range(CARDS):
        left += unseen(game, rules, view, card)
    # The end of `out` serves as room for the odds themselves.
    odds = out[len(out) - CARDS :]
    for card in range(CARDS):
        chance = unseen(game, rules, view, card) / left if left else _USUAL_ODDS[card]
        odds[card].strength = chance
        count = put(out, count, _ODDS + card, 5 * (chance - _USUAL_ODDS[card]))
    count = put(out, count, _ODDS + CARDS, 1 - left / DECK_SIZE)
    for attacker in range(4):
        for victim in range(4):
            if attacker != victim:
                threat = _threat(game, (view + attacker) & 3, (view + victim) & 3, odds)
                count = put(out, count, _THREAT + 4 * attacker + victim, threat)
    return count


@jit
def _threat(game: State, attacker: int, victim: int, odds: Array) -> float:
    movers = 0
    for rank in range(4):
        movers += START < game.places[4 * attacker + rank] < HOME
    threat = 0.0
    for target in range(4 * victim, 4 * victim + 4 * (movers > 0)):
        place, cards = game.places[target], 0
        for pawn in range(4 * attacker, 4 * attacker + 4 * on_track(place)):
            cards |= _HITS[(victim - attacker) & 3, game.places[pawn], place]
        if cards:
            if cards & _BY_SPLIT and movers > 1:
                cards |= 1 << SEVEN
            for card in range(CARDS):
                threat += (cards >> card & 1) * odds[card].strength * (place + 15) / 15
    return threat
