"""What nets see of a board game: only what the seat observes. Colours count clockwise from the seat's.

Checkpoints hold a weight for each feature, so a change here needs a new architecture name.
"""

from collections.abc import Iterator

import numpy as np

from sorry_env.internal import bits, board, jit_inline
from sorry_env.lowlevel import NOBODY, Array, Fields, implements, jit

from .sparse import put, slot, write_features

geometry, pawns, state = board.geometry, board.pawns, board.state
State = board.state.State
Rules = board.state.Rules
START, ENTRY, HOME, PLACES, CARDS = geometry.START, geometry.ENTRY, geometry.HOME, geometry.PLACES, state.CARDS

FIELDS = Fields()
_PLACE = FIELDS.add("place", 4 * PLACES, "by colour: a pawn is here")
_FRONT = FIELDS.add("front", 4 * PLACES, "by colour: its foremost pawn on the track is here")
_CARD_FOR = FIELDS.add("card for", CARDS * PLACES, "by card held: an own pawn is here")
WAYS_OF_PLACES = FIELDS.size // PLACES  # Along these, neighbouring places share what they learn.
_BIAS = FIELDS.add("bias", 1, "always")
_COUNTS = FIELDS.add("counts", 4 * 25, "by colour: its pawns in Start, and those safe or Home")
_TURN = FIELDS.add("turn", 4, "whose turn it is")
_HELD = FIELDS.add("held", 3 * CARDS, "one, two or more of a card")
_ODDS = FIELDS.add("odds", CARDS, "how much likelier than usual each card is")
_SEEN = FIELDS.add("seen", 1, "the share of the deck that has been seen")
_THREAT = FIELDS.add("threat", 16, "by attacker and victim: the progress that one card is expected to destroy")
_EASY = FIELDS.add("easy", 4, "by colour: it may still start with any card")
_ACCURACY = FIELDS.add("accuracy", 4, "by colour: how often it misses")
_WAITING = FIELDS.add("waiting", 4, "by colour: it has a pawn waiting")
_ASKED = FIELDS.add("asked", 10, "by leg and sticker: the move still hangs on a question")
_EXTRA_TURNS = FIELDS.add("extra turns", 1, "how many the mover has earned")
_TRADES = FIELDS.add("trades", 1, "how many the mover has earned")
_TRADING = FIELDS.add("trading", 1, "the trade is now")
_BLUE_ENTRY = FIELDS.add("blue entry", 1, "the seat's entry has a blue sticker")
COUNT = FIELDS.size

_USUAL_ODDS = state.DECK / state.DECK_SIZE
_BY_SPLIT = 1 << CARDS


def card_moves(card_sets: Array, by_split: int) -> Iterator[tuple[int, int, int, int]]:
    """Each move of a lone pawn: its place, the cards that make it, its steps, and where it lands before any slide.

    `card_sets` has the bits that stand for each card, and `by_split` is the bit for a part of a 7.
    """
    ways = [(card_sets[card], steps) for card, steps in board.actions.WAYS.tolist()]
    ways += [(by_split, steps) for steps in range(1, 7)]
    for place in range(PLACES):
        for cards, steps in ways:
            if (landing := geometry.destination(place, steps)) != geometry.NOWHERE:
                yield place, cards, steps, landing


def hitting_cards(card_sets: Array, by_split: int) -> Array:
    """By the victim's colour from the attacker's, and both places: the cards that hit, as bits."""
    hits = np.zeros((4, PLACES, PLACES), card_sets.dtype)
    for place, cards, _, landing in card_moves(card_sets, by_split):
        hits[:, place][geometry.SQUARE_BIT & geometry.SWEPT[0, landing] != 0] |= cards
    return hits


_HITS = hitting_cards(1 << np.arange(CARDS, dtype=np.int16), _BY_SPLIT)


@jit_inline
def count_movers(own: board.pawns.Places) -> int:
    """The pawns that are neither in Start nor Home. It takes two to split a 7."""
    movers = 0
    for place in own:
        movers += (place > START) & (place < HOME)
    return movers


@jit_inline
def listed_for_any(table: Array, own: board.pawns.Places, column: int) -> int:
    """The union of the sets that a table by place lists for a colour's pawns."""
    return int(table[own[0], column] | table[own[1], column] | table[own[2], column] | table[own[3], column])


@implements(slot, board.STATE)
@jit
def _slot(game: State, rules: Rules, seat: int, side: int) -> int:
    if rules.teams:
        return int(side != rules.side_of_seat[seat])
    return pawns.steps_between(rules.color_of_seat[seat], rules.color_of_seat[side])


@implements(write_features, board.STATE)
@jit
def _write(game: State, rules: Rules, seat: int, out: Array) -> int:
    count = put(out, 0, _BIAS, 1.0)
    if game.card != state.NO_CARD:
        for leg in range(2):
            count = put(out, count, _ASKED + 5 * leg + game.questions[leg] - 1, game.questions[leg] != 0)
        board.assume_right(game, rules)
    view = board.encoding.viewpoint(game, rules, seat)
    count = put(out, count, _TURN + pawns.steps_between(view, game.turn), 1.0)
    count = _write_colors(game, rules, view, out, count)
    count = _write_hand(game, view, out, count)
    count = _write_odds(game, rules, view, out, count)
    if rules.stickers:
        for clockwise in range(4):
            color = pawns.color_after(view, clockwise)
            answers = rules.seat_of_color[color] != NOBODY and not rules.agent_answers
            count = put(out, count, _ACCURACY + clockwise, answers * (1.0 - rules.mean_accuracy[color]))
            count = put(out, count, _WAITING + clockwise, game.waiting[color] != 0)
        count = put(out, count, _EXTRA_TURNS, min(game.extra_turns, 100))
        count = put(out, count, _TRADES, game.trades)
        count = put(out, count, _TRADING, game.phase == state.TRADE)
        count = put(out, count, _BLUE_ENTRY, geometry.STICKER[view, ENTRY] == geometry.BLUE_STICKER)
    return count


@jit_inline
def write_pawns(own: board.pawns.Places, places: int, fronts: int, counts: int, out: Array, count: int) -> int:
    """Of one colour, whose "place", "front" and "counts" features begin at these numbers."""
    in_start = safe = home = front = 0
    for place in own:
        in_start += place == START
        safe += place > ENTRY
        home += place == HOME
        front = place if geometry.on_track(place) else front
        count = put(out, count, places + place, (place > START) & (place < HOME))
    count = put(out, count, places + HOME, home)
    count = put(out, count, fronts + front, front != 0)
    return put(out, count, counts + 5 * in_start + safe, 1.0)


@jit
def _write_colors(game: State, rules: Rules, view: int, out: Array, count: int) -> int:
    for clockwise in range(4):
        color = pawns.color_after(view, clockwise)
        if rules.seat_of_color[color] != NOBODY:
            own, way = pawns.places_of(game, color), PLACES * clockwise
            count = write_pawns(own, _PLACE + way, _FRONT + way, _COUNTS + 25 * clockwise, out, count)
            count = put(out, count, _EASY + clockwise, rules.easy_start and not game.opened[color])
    return count


@jit
def _write_hand(game: State, view: int, out: Array, count: int) -> int:
    for card in range(CARDS):
        held = game.hands[view, card]
        if held:
            count = put(out, count, _HELD + 3 * card + min(held, 3) - 1, 1.0)
            for rank in range(4):
                place = game.places[pawns.pawn_of(view, rank)]
                count = put(out, count, _CARD_FOR + PLACES * card + place, 0.5 * (START < place < HOME))
    return count


@jit
def _write_odds(game: State, rules: Rules, view: int, out: Array, count: int) -> int:
    left = 0
    for card in range(CARDS):
        left += board.encoding.unseen(game, rules, view, card)
    # The end of `out` serves as a buffer for the odds themselves.
    odds = out[len(out) - CARDS :]
    for card in range(CARDS):
        chance = board.encoding.unseen(game, rules, view, card) / left if left else _USUAL_ODDS[card]
        odds[card].strength = chance
        count = put(out, count, _ODDS + card, 5 * (chance - _USUAL_ODDS[card]))
    count = put(out, count, _SEEN, 1 - left / state.DECK_SIZE)
    for attacker in range(4):
        count = _write_threats(game, view, attacker, odds, out, count)
    return count


@jit
def _write_threats(game: State, view: int, attacker: int, odds: Array, out: Array, count: int) -> int:
    color = pawns.color_after(view, attacker)
    movers = count_movers(pawns.places_of(game, color))
    if movers == 0:
        return count
    for victim in range(4):
        if victim != attacker:
            threat = _threat(game, color, pawns.color_after(view, victim), movers > 1, odds)
            count = put(out, count, _THREAT + 4 * attacker + victim, threat)
    return count


@jit_inline
def _threat(game: State, attacker: int, victim: int, may_split: bool, odds: Array) -> float:
    hits, own, threat = _HITS[pawns.steps_between(attacker, victim)], pawns.places_of(game, attacker), 0.0
    for place in pawns.places_of(game, victim):
        cards = listed_for_any(hits, own, place)
        cards = cards & ~_BY_SPLIT | ((cards >= _BY_SPLIT) & may_split) << state.SEVEN
        while cards:
            card, cards = bits.pop_lowest(cards)
            threat += np.float64(odds[card].strength) * (place + 15) / 15
    return threat
