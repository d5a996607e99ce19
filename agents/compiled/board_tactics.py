"""What the tactical net sees of Classic: the pawns, and what the cards to come can do for them and to them.

Colours count clockwise from the viewer's. A set of cards has a bit for each of the deck's 45, so that those which do
a thing and those which are unseen meet in one instruction. Checkpoints hold a weight for each feature, so a change
here needs a new architecture name.
"""

import math
from typing import NamedTuple

import numpy as np

from sorry_env.internal import bits, board, jit_inline
from sorry_env.lowlevel import NOBODY, Array, Fields, implements, jit

from .board_features import card_moves, count_movers, hitting_cards, listed_for_any, write_pawns
from .sparse import put, viewer, write_tactics

geometry, pawns, state = board.geometry, board.pawns, board.state
State = board.state.State
Rules = board.state.Rules
START, CIRCLE, ENTRY, HOME = geometry.START, geometry.CIRCLE, geometry.ENTRY, geometry.HOME
PLACES, CARDS, DECK_SIZE = geometry.PLACES, state.CARDS, state.DECK_SIZE

# What a card may do for one pawn, and then what it may mean for a colour.
_TO_HOME, _TO_SAFETY, _SHORT_CUT, _SLIDE, _FORWARD, _BACKWARD = range(6)
_STUCK, _ONLY_BACKWARD, _STARTS, _SORRY, _SWITCH = range(4, 9)
_PLAN = 3  # cards

_FIELDS = Fields()
_PILE = _FIELDS.add("pile", PLACES, "by the number of unseen cards")
_PLACE = _FIELDS.add("place", 4 * PLACES, "by colour: a pawn is here")
_FRONT = _FIELDS.add("front", 4 * PLACES, "by colour: its foremost pawn on the track is here")
_SHOT_NOW = _FIELDS.add("shot now", 4 * PLACES, "by colour: the chance that the mover can hit its pawn here")
_SHOT_LATER = _FIELDS.add("shot later", 4 * PLACES, "the same for each colour that moves later")
_CARD_FOR = _FIELDS.add("card for", CARDS * PLACES, "by card held: an own pawn is here")
WAYS_OF_PLACES = _FIELDS.size // PLACES  # Along these, neighbouring places share what they learn.
_BIAS = _FIELDS.add("bias", 1, "always")
_TURN = _FIELDS.add("turn", 4, "whose turn it is, counted from the seat that asks")
_COUNTS = _FIELDS.add("counts", 4 * 25, "by colour: its pawns in Start, and those safe or Home")
_EASY = _FIELDS.add("easy", 4, "by colour: it may still start with any card")
_ODDS = _FIELDS.add("odds", CARDS, "how much likelier than usual each card is")
_SURPLUS = _FIELDS.add("surplus", CARDS, "how many more of it are unseen than usual")
_GONE = _FIELDS.add("gone", CARDS, "none of it is unseen")
_OUTLOOK = _FIELDS.add("outlook", 4 * 9, "by colour: the chance that it gets a card with each meaning")
_AIMED = _FIELDS.add("aimed", CARDS, "the chance that the mover's hidden hand holds this card, if it hits")
_HELD = _FIELDS.add("held", 3 * CARDS, "one, two or more of a card")
_IDLE = _FIELDS.add("idle", CARDS, "a held card moves no pawn")
_CARDS_TO_HOME = _FIELDS.add("cards to home", 4 * _PLAN, "by rank: the fewest held cards that take the pawn Home")
COUNT = _FIELDS.size

_FIRST_BIT = np.cumsum([0, *state.DECK[:-1]], dtype=np.int64)
_KIND = ((1 << state.DECK.astype(np.int64)) - 1) << _FIRST_BIT
_STARTERS = int(_KIND[state.ONE] | _KIND[state.TWO])
_PART_OF_SEVEN = 1 << DECK_SIZE  # It counts as the 7s where a second pawn can take the rest.
_USUAL_ODDS = state.DECK / DECK_SIZE
_STEPS = np.array([1, 2, 3, 0, 5, 7, 8, 10, 11, 12, 0])  # forward, by card
_HITS = hitting_cards(_KIND, _PART_OF_SEVEN)
_HITS[:, START][geometry.SQUARE_BIT & geometry.SWEPT[0, CIRCLE] != 0] |= _STARTERS


def _deeds() -> Array:
    does = np.zeros((PLACES, _BACKWARD + 1), np.int64)
    for place, cards, steps, landing in card_moves(_KIND, _PART_OF_SEVEN):
        rest, backward = geometry.REST[landing], steps < 0
        home, safety, short_cut = rest == HOME, place <= ENTRY < rest, backward and rest > place + 4
        does[place, [home, safety, short_cut, rest != landing, not backward, backward]] |= cards
    return does


# By place, the cards that do each thing for a pawn.
_DOES = _deeds()


def _any_among() -> Array:
    ways = np.array([[math.comb(among, cards) for cards in range(12)] for among in range(DECK_SIZE + 1)])
    held, unseen, good = np.ogrid[:12, : DECK_SIZE + 1, : DECK_SIZE + 1]
    cards = np.minimum(held, unseen)
    return np.asarray(1 - ways[np.maximum(unseen - good, 0), cards] / ways[unseen, cards], np.float32)


# By the cards in a hand, those unseen, and the good ones among these: the chance that it holds a good one.
_ANY_AMONG = _any_among()


class _Hand(NamedTuple):
    """What the viewer knows of the cards that a colour will have at its next turn."""

    color: int
    held: int
    unseen: int
    unknown: int  # how many it gets from the unseen


def ways_in_play(colors: list[int], hands: bool) -> list[int]:
    """The ways of places that occur where these colours, counted from the viewer's, may play."""
    firsts = [field + PLACES * color for field in (_PLACE, _FRONT, _SHOT_NOW, _SHOT_LATER) for color in colors]
    return [first // PLACES for first in [_PILE, *firsts, *range(_CARD_FOR, _BIAS, PLACES)[: CARDS * hands]]]


@implements(viewer, board.STATE)
@jit
def _viewer(game: State, rules: Rules, seat: int) -> int:
    """Without hands all seats see the same, and the net has least to learn from the side of the one to move."""
    return seat if rules.hand_size else game.player


@implements(write_tactics, board.STATE)
@jit
def _write(game: State, rules: Rules, seat: int, out: Array) -> int:
    view = board.encoding.viewpoint(game, rules, _viewer(game, rules, seat))
    count = put(out, 0, _BIAS, 1.0)
    count = put(out, count, _TURN + pawns.steps_between(board.encoding.viewpoint(game, rules, seat), game.turn), 1.0)
    unseen = held = 0
    for card in range(CARDS):
        unseen |= ((1 << board.encoding.unseen(game, rules, view, card)) - 1) << _FIRST_BIT[card]
        held |= _KIND[card] * (game.hands[view, card] > 0)
    count = _write_deck(unseen, out, count)
    for clockwise in range(4):
        color = pawns.color_after(view, clockwise)
        if rules.seat_of_color[color] != NOBODY:
            unknown = min(max(rules.hand_size, 1), len(_ANY_AMONG) - 1) if clockwise else min(game.owed[color], 1)
            hand = _Hand(color, 0 if clockwise else held, unseen, unknown)
            own, way = pawns.places_of(game, color), PLACES * clockwise
            count = write_pawns(own, _PLACE + way, _FRONT + way, _COUNTS + 25 * clockwise, out, count)
            count = _write_outlook(game, clockwise, hand, out, count)
            count = _write_shots(game, rules, clockwise, hand, out, count)
            count = put(out, count, _EASY + clockwise, rules.easy_start and not game.opened[color])
    return _write_hand(game, view, out, count) if held else count


@jit_inline
def _chance(hand: _Hand, cards: int) -> float:
    """That the colour will have one of these cards."""
    by_draw = _ANY_AMONG[hand.unknown, bits.size(hand.unseen), bits.size(cards & hand.unseen)]
    return float(max(by_draw, np.float32(cards & hand.held != 0)))


@jit_inline
def _for_any_pawn(table: Array, own: board.pawns.Places, column: int) -> int:
    """The cards that a table by place lists for any of a colour's pawns."""
    cards = listed_for_any(table, own, column)
    return cards | _KIND[state.SEVEN] * ((cards >= _PART_OF_SEVEN) & (count_movers(own) > 1))


@jit
def _write_deck(unseen: int, out: Array, count: int) -> int:
    left = bits.size(unseen)
    count = put(out, count, _PILE + left, 1.0)
    for card in range(CARDS):
        copies = bits.size(unseen & _KIND[card])
        surplus = copies - left * _USUAL_ODDS[card]
        count = put(out, count, _ODDS + card, surplus * (5 / max(left, 1)))
        count = put(out, count, _SURPLUS + card, 0.4 * surplus)
        count = put(out, count, _GONE + card, copies == 0)
    return count


@jit
def _write_outlook(game: State, clockwise: int, hand: _Hand, out: Array, count: int) -> int:
    """An estimate: it overlooks that a colour's own pawns block each other, except on the circle."""
    own, first = pawns.places_of(game, hand.color), _OUTLOOK + (_SWITCH + 1) * clockwise
    for deed in (_TO_HOME, _TO_SAFETY, _SHORT_CUT, _SLIDE):
        count = put(out, count, first + deed, 2 * _chance(hand, _for_any_pawn(_DOES, own, deed)))
    starts = _STARTERS * ((own[0] == START) & (own[1] != CIRCLE) & (own[2] != CIRCLE) & (own[3] != CIRCLE))
    forward, backward = _for_any_pawn(_DOES, own, _FORWARD) | starts, _for_any_pawn(_DOES, own, _BACKWARD)
    count = put(out, count, first + _STARTS, 2 * _chance(hand, starts))
    count = put(out, count, first + _STUCK, 2 * _chance(hand, ~(forward | backward)))
    return put(out, count, first + _ONLY_BACKWARD, 2 * _chance(hand, backward & ~forward))


@jit
def _write_shots(game: State, rules: Rules, clockwise: int, hand: _Hand, out: Array, count: int) -> int:
    """What this colour threatens: hits by moving, its best Sorry!, and its best switch."""
    color = hand.color
    own, shots = pawns.places_of(game, color), _SHOT_NOW if color == game.turn else _SHOT_LATER
    best_sorry = best_switch = aimed = 0
    for steps in range(1, 4):
        other = pawns.color_after(color, steps)
        if rules.side_of_color[other] == rules.side_of_color[color]:
            continue
        for place in pawns.places_of(game, other):
            if geometry.on_track(place):
                cards, landing = _for_any_pawn(_HITS[steps], own, place), geometry.same_square(other, place, color)
                way = shots + PLACES * pawns.color_after(clockwise, steps)
                count = put(out, count, way + place, 2 * _chance(hand, cards))
                aimed |= cards
                best_sorry = max(best_sorry, place + landing)
                for origin in own:
                    gain = landing - origin + place - geometry.same_square(color, origin, other)
                    best_switch = max(best_switch, gain * geometry.on_track(origin))
    if aimed and hand.unknown > 1 and color == game.turn:
        for card in range(CARDS):
            count = put(out, count, _AIMED + card, _chance(hand, aimed & _KIND[card]))
    first = _OUTLOOK + (_SWITCH + 1) * clockwise
    count = put(out, count, first + _SORRY, (own[0] == START) * best_sorry / 30 * _chance(hand, _KIND[state.SORRY]))
    return put(out, count, first + _SWITCH, best_switch / 20 * _chance(hand, _KIND[state.ELEVEN]))


@jit
def _write_hand(game: State, view: int, out: Array, count: int) -> int:
    own = pawns.places_of(game, view)
    moving = _for_any_pawn(_DOES, own, _FORWARD) | _for_any_pawn(_DOES, own, _BACKWARD)
    by_one = by_two = by_three = 0  # the sets of distances that so many of the cards cover
    for card in range(CARDS):
        held = min(game.hands[view, card], _PLAN)
        if held:
            count = put(out, count, _HELD + 3 * card + held - 1, 1.0)
            count = put(out, count, _IDLE + card, moving & _KIND[card] == 0)
            for place in own:
                count = put(out, count, _CARD_FOR + PLACES * card + place, 0.5 * ((place > START) & (place < HOME)))
            for _ in range(held * (_STEPS[card] > 0)):
                by_three |= by_two << _STEPS[card]
                by_two |= by_one << _STEPS[card]
                by_one |= 1 << _STEPS[card]
    for rank in range(4):
        distance = min(HOME - own[rank], 62)
        cards = _PLAN - bits.contains(by_one | by_two, distance) - bits.contains(by_one, distance)
        reached = bits.contains(by_one | by_two | by_three, distance)
        count = put(out, count, _CARDS_TO_HOME + _PLAN * rank + cards - 1, reached)
    return count
