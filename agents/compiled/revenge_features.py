"""What nets see of Card Revenge: only what the seat observes, with colours treated alike.

Checkpoints hold a weight for each feature, so a change here needs a new architecture name.
"""

from sorry_env.core.jit import jit
from sorry_env.core.layout import Fields
from sorry_env.core.records import NOBODY, Array
from sorry_env.revenge.cards import clockwise
from sorry_env.revenge.encoding import face
from sorry_env.revenge.plays import follows
from sorry_env.revenge.state import (
    CARDS,
    COLOR,
    FIRST_SLIDE,
    NO_CARD,
    NUMBER,
    PHASE_NAMES,
    SAFETY_ZONE,
    TAKE,
    Rules,
    State,
)
from sorry_env.revenge.turns import next_victim

from .sparse import put

_PHASES = len(PHASE_NAMES)
_FACES = 15

_FIELDS = Fields()
_BIAS = _FIELDS.add("bias", 1, "always")
_STANDING = _FIELDS.add("standing", 4 * 5 * 8, "by seat: its pawns in Home and its cards, up to 7")
_HOME = _FIELDS.add("home", 4 * 5, "by seat: its pawns in Home")
_SIZE = _FIELDS.add("size", 4 * 16, "by seat: its cards, up to 15")
_KNOWN = _FIELDS.add("known", 4 * 3, "by seat: share of its cards known; a known card fits; all known and none fits")
_PHASE = _FIELDS.add("phase", _PHASES * 4, "by phase: who acts")
_NEXT = _FIELDS.add("next", 4 * 2 + 2, "who acts, by direction; a Slide binds; the tap is the player's own")
_SUBJECT = _FIELDS.add("subject", _PHASES * 15, "by phase: the cards, Home and seat of the player it concerns")
_TOP = _FIELDS.add("top", 2 * _FACES + 1, "the top card, by whether the seat acts; unseen cards that fit it")
_FACE = _FIELDS.add("face", 4 * _FACES, "by hand size, up to 4: a card of this face")
_FITS = _FIELDS.add("fits", 2 * _FACES, "by whether the seat acts: a card of this face fits the top card")
_SUITS = _FIELDS.add("suits", 2 * 8, "by whether its Slide is held: a colour has this many number cards")
_RUNS = _FIELDS.add("runs", 8 + 2 * _FACES, "a run of this length; one that ends on this face, alone or not")
_NOW = _FIELDS.add("now", 7 * 6 * 2, "by kind of moment: the cards left after the best run, or the top card's colour")
COUNT = _FIELDS.size
WAYS_OF_PLACES = 0


@jit
def slot(game: State, rules: Rules, seat: int, side: int) -> int:
    return side - seat if side >= seat else side - seat + rules.seats


@jit
def _fits(game: State, card: int) -> bool:
    return card >= FIRST_SLIDE or COLOR[card] == COLOR[game.top] or follows(game.top, card)


@jit
def write(game: State, rules: Rules, seat: int, out: Array) -> int:
    count = put(out, 0, _BIAS, 1.0)
    if game.top == NO_CARD:
        return count
    actor = slot(game, rules, seat, game.player)
    count = put(out, count, _PHASE + 4 * game.phase + actor, 1.0)
    count = put(out, count, _NEXT + 2 * actor + game.reversed, 1.0)
    count = put(out, count, _NEXT + 8, game.bound)
    count = put(out, count, _NEXT + 9, game.own_tap)
    count = put(out, count, _TOP + 2 * face(game.top) + (actor == 0), 1.0)
    subject = next_victim(game, rules) if game.phase == TAKE else game.target
    subject = game.player if subject == NOBODY else subject
    count = put(out, count, _SUBJECT + 15 * game.phase + min(game.hand_sizes[subject], 6), 1.0)
    count = put(out, count, _SUBJECT + 15 * game.phase + 7 + min(game.home[subject], 3), 1.0)
    count = put(out, count, _SUBJECT + 15 * game.phase + 11 + slot(game, rules, seat, subject), 1.0)
    count = _write_seats(game, rules, seat, out, count)
    return _write_hand(game, seat, out, count)


@jit
def _write_seats(game: State, rules: Rules, seat: int, out: Array, count: int) -> int:
    for steps in range(rules.seats):
        other = clockwise(rules, seat, steps)
        size, home = game.hand_sizes[other], game.home[other]
        count = put(out, count, _STANDING + 40 * steps + 8 * home + min(size, 7), 1.0)
        count = put(out, count, _HOME + 5 * steps + home, 1.0)
        count = put(out, count, _SIZE + 16 * steps + min(size, 15), 1.0)
        known = fitting = 0
        for card in range(CARDS):
            if game.known[seat, other, card]:
                known += game.known[seat, other, card]
                fitting += _fits(game, card)
        count = put(out, count, _KNOWN + 3 * steps, known / max(size, 1))
        count = put(out, count, _KNOWN + 3 * steps + 1, fitting > 0)
        count = put(out, count, _KNOWN + 3 * steps + 2, known == size and not fitting)
    unseen = fitting = 0
    for card in range(FIRST_SLIDE):
        left = rules.deck[card] - game.discards[card] - game.hands[seat, card]
        unseen += left
        fitting += left * _fits(game, card)
    return put(out, count, _TOP + 2 * _FACES, 3 * fitting / max(unseen, 1) - 1)


@jit
def _run_from(numbers: int, number: int) -> int:
    """How many of `numbers`, a set of bits 0-11, follow each other from bit `number`."""
    length = 0
    while length < 12 and numbers >> (number + length) % 12 & 1:
        length += 1
    return length


@jit
def _write_hand(game: State, seat: int, out: Array, count: int) -> int:
    hand, size, acts = game.hands[seat], game.hand_sizes[seat], game.player == seat
    numbers = in_top_color = 0
    for card in range(CARDS):
        if hand[card]:
            count = put(out, count, _FACE + 4 * face(card) + min(size, 4) - 1, hand[card])
            count = put(out, count, _FITS + 2 * face(card) + acts, _fits(game, card))
            numbers |= 1 << NUMBER[card] >> 1
    for color in range(4):
        suit = 0
        for card in range(12 * color, 12 * color + 12):
            suit += hand[card]
        count = put(out, count, _SUITS + 2 * min(suit, 7) + (hand[FIRST_SLIDE + color] > 0), 1.0)
        in_top_color += suit * (game.top < SAFETY_ZONE and COLOR[game.top] == color)
    longest = 0
    for number in range(12):
        if numbers >> number & 1 and not numbers >> (number + 11) % 12 & 1:
            length = _run_from(numbers, number)
            longest = max(longest, length)
            count = put(out, count, _RUNS + min(length, 7), 1.0)
            count = put(out, count, _RUNS + 8 + 2 * ((number + length - 1) % 12) + (length > 1), 1.0)
    run = _run_from(numbers, NUMBER[game.top]) if NUMBER[game.top] else longest
    moment = min(game.phase, 5) if acts else 6
    count = put(out, count, _NOW + 12 * moment + min(size - run, 5), run > 0)
    return put(out, count, _NOW + 12 * moment + 6 + min(size - in_top_color, 5), in_top_color > 0)
