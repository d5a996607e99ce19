"""What nets see of Card Revenge: only what the seat observes, with colours treated alike.

Checkpoints hold a weight for each feature, so a change here needs a new architecture name.
"""

import numpy as np

from sorry_env.internal import MAX_SEATS, bits, revenge
from sorry_env.lowlevel import NOBODY, Array, Fields, jit

from .sparse import put

state = revenge.state
State = revenge.state.State
Rules = revenge.state.Rules
CARDS, COLOR, NUMBER, FIRST_SLIDE = state.CARDS, state.COLOR, state.NUMBER, state.FIRST_SLIDE
clockwise, face = revenge.cards.clockwise, revenge.encoding.face

_PHASES = len(state.PHASE_NAMES)
_NUMBERS, _FACES = 12, 15
_HOMES = state.PAWNS + 1
_MOMENTS = 7  # each of the first five phases, any later one, or another seat's move

_FIELDS = Fields()


def grid(name: str, shape: tuple[int, ...], meaning: str, fields: Fields = _FIELDS) -> Array:
    """The numbers of the next features, to be indexed in this shape."""
    size = int(np.prod(shape))
    return fields.add(name, size, meaning) + np.arange(size).reshape(shape)


_BIAS = _FIELDS.add("bias", 1, "always")
_STANDING = grid("standing", (MAX_SEATS, _HOMES, 8), "by seat, its pawns in Home, and its cards up to 7")
_HOME = grid("home", (MAX_SEATS, _HOMES), "by seat and its pawns in Home")
_SIZE = grid("size", (MAX_SEATS, 16), "by seat and its cards, up to 15")
_SHARE_KNOWN, _KNOWN_FITS, _NONE_FITS = grid(
    "known", (MAX_SEATS, 3), "by seat: the share of its cards known; a known card fits; all are known and none fits"
).T.copy()
_PHASE = grid("phase", (_PHASES, MAX_SEATS), "by phase and who acts")
_NEXT = grid("next", (MAX_SEATS, 2), "by who acts and the direction")
_BOUND = _FIELDS.add("bound", 1, "a Slide binds")
_OWN_TAP = _FIELDS.add("own tap", 1, "the tap is the player's own")
_SUBJECT_SIZE, _SUBJECT_HOME, _SUBJECT_SEAT = map(
    np.copy,
    np.hsplit(grid("subject", (_PHASES, 7 + 4 + 4), "by phase: cards, Home and seat of whom it concerns"), [7, 11]),
)
_TOP = grid("top", (_FACES, 2), "by the top card's face and whether the seat acts")
_UNSEEN_FIT = _FIELDS.add("unseen fit", 1, "the share of unseen cards that fit the top card")
_FACE = grid("face", (_FACES, 4), "a card is held: by its face and the hand's size, 1 to 4")
_FITS = grid("fits", (_FACES, 2), "a held card fits the top card: by its face and whether the seat acts")
_SUITS = grid("suits", (8, 2), "a colour: by its number cards, up to 7, and whether its Slide is held")
_RUN_LENGTH = grid("run length", (8,), "a run is held: by its length, up to 7")
_RUN_END = grid("run end", (_FACES, 2), "a run is held: by its last face and whether it has more than one card")
_LEFT_AFTER_RUN, _LEFT_AFTER_COLOR = map(
    np.copy,
    np.hsplit(grid("now", (_MOMENTS, 6 + 6), "by moment: cards left after the best run, or the top colour"), 2),
)
COUNT = _FIELDS.size
WAYS_OF_PLACES = 0


@jit
def slot(game: State, rules: Rules, seat: int, side: int) -> int:
    return side - seat if side >= seat else side - seat + rules.seats


@jit
def fits(game: State, card: int) -> bool:
    return card >= FIRST_SLIDE or COLOR[card] == COLOR[game.top] or revenge.plays.follows(game.top, card)


@jit
def write(game: State, rules: Rules, seat: int, out: Array) -> int:
    count = put(out, 0, _BIAS, 1.0)
    if game.top == state.NO_CARD:
        return count
    actor = slot(game, rules, seat, game.player)
    count = put(out, count, _PHASE[game.phase, actor], 1.0)
    count = put(out, count, _NEXT[actor, int(game.reversed)], 1.0)
    count = put(out, count, _BOUND, game.bound)
    count = put(out, count, _OWN_TAP, game.own_tap)
    count = put(out, count, _TOP[face(game.top), int(actor == 0)], 1.0)
    subject = revenge.turns.next_victim(game, rules) if game.phase == state.TAKE else game.target
    subject = game.player if subject == NOBODY else subject
    count = put(out, count, _SUBJECT_SIZE[game.phase, min(game.hand_sizes[subject], 6)], 1.0)
    count = put(out, count, _SUBJECT_HOME[game.phase, min(game.home[subject], 3)], 1.0)
    count = put(out, count, _SUBJECT_SEAT[game.phase, slot(game, rules, seat, subject)], 1.0)
    count = _write_seats(game, rules, seat, out, count)
    return _write_hand(game, seat, out, count)


@jit
def _write_seats(game: State, rules: Rules, seat: int, out: Array, count: int) -> int:
    for steps in range(rules.seats):
        other = clockwise(rules, seat, steps)
        size, home = game.hand_sizes[other], game.home[other]
        count = put(out, count, _STANDING[steps, home, min(size, 7)], 1.0)
        count = put(out, count, _HOME[steps, home], 1.0)
        count = put(out, count, _SIZE[steps, min(size, 15)], 1.0)
        known = fitting = 0
        for card in range(CARDS):
            if game.known[seat, other, card]:
                known += game.known[seat, other, card]
                fitting += fits(game, card)
        count = put(out, count, _SHARE_KNOWN[steps], known / max(size, 1))
        count = put(out, count, _KNOWN_FITS[steps], fitting > 0)
        count = put(out, count, _NONE_FITS[steps], known == size and not fitting)
    unseen = fitting = 0
    for card in range(FIRST_SLIDE):
        left = rules.deck[card] - game.discards[card] - game.hands[seat, card]
        unseen += left
        fitting += left * fits(game, card)
    return put(out, count, _UNSEEN_FIT, 3 * fitting / max(unseen, 1) - 1)


@jit
def _number_bit(number: int) -> int:
    """The numbers 1-12 as the members 0-11 of a set. A wild card's 0 is the empty set."""
    return 1 << number >> 1


@jit
def run_from(numbers: int, first: int) -> int:
    """How many members of the set `numbers` follow each other from `first`, with 1 coming after 12."""
    length = 0
    while length < _NUMBERS and bits.contains(numbers, (first + length) % _NUMBERS):
        length += 1
    return length


@jit
def _write_hand(game: State, seat: int, out: Array, count: int) -> int:
    hand, size, acts = game.hands[seat], game.hand_sizes[seat], game.player == seat
    numbers = in_top_color = 0
    for card in range(CARDS):
        if hand[card]:
            count = put(out, count, _FACE[face(card), min(size, 4) - 1], hand[card])
            count = put(out, count, _FITS[face(card), int(acts)], fits(game, card))
            numbers |= _number_bit(NUMBER[card])
    for color in range(4):
        suit = 0
        for card in range(_NUMBERS * color, _NUMBERS * (color + 1)):
            suit += hand[card]
        count = put(out, count, _SUITS[min(suit, 7), int(hand[FIRST_SLIDE + color] > 0)], 1.0)
        in_top_color += suit * (game.top < state.SAFETY_ZONE and COLOR[game.top] == color)
    longest = 0
    for first in range(_NUMBERS):
        if bits.contains(numbers, first) and not bits.contains(numbers, (first - 1) % _NUMBERS):
            length = run_from(numbers, first)
            longest = max(longest, length)
            count = put(out, count, _RUN_LENGTH[min(length, 7)], 1.0)
            count = put(out, count, _RUN_END[(first + length - 1) % _NUMBERS, int(length > 1)], 1.0)
    run = run_from(numbers, NUMBER[game.top]) if NUMBER[game.top] else longest
    moment = min(game.phase, _MOMENTS - 2) if acts else _MOMENTS - 1
    count = put(out, count, _LEFT_AFTER_RUN[moment, min(size - run, 5)], run > 0)
    return put(out, count, _LEFT_AFTER_COLOR[moment, min(size - in_top_color, 5)], in_top_color > 0)
