"""What nets see of Card Revenge: only what the seat observes, with colours treated alike.

The tactical net sees the same, and also how soon each hand can be shed.
Checkpoints hold a weight for each feature, so a change here needs a new architecture name.
"""

import numpy as np

from sorry_env.internal import MAX_SEATS, bits, revenge, total
from sorry_env.lowlevel import NOBODY, Array, Fields, implements, jit

from .sparse import put, slot, write_features, write_tactics

state = revenge.state
State = revenge.state.State
Rules = revenge.state.Rules
CARDS, COLOR, NUMBER, FIRST_SLIDE = state.CARDS, state.COLOR, state.NUMBER, state.FIRST_SLIDE
SAFETY_ZONE = state.SAFETY_ZONE
clockwise, face = revenge.cards.clockwise, revenge.encoding.face

_PHASES = len(state.PHASE_NAMES)
_NUMBERS, _COLORS, _FACES = 12, 4, 15
_NO_COLOR = -1
_SIZES = 7  # of a hand, for the tactical net; larger ones count as the last
_HOMES = state.PAWNS + 1
_MOMENTS = 7  # each of the first five phases, any later one, or another seat's move

_FIELDS = Fields()


def _grid(name: str, shape: tuple[int, ...], meaning: str) -> Array:
    """The numbers of the next features, to be indexed in this shape."""
    size = int(np.prod(shape))
    return _FIELDS.add(name, size, meaning) + np.arange(size).reshape(shape)


_BIAS = _FIELDS.add("bias", 1, "always")
_STANDING = _grid("standing", (MAX_SEATS, _HOMES, 8), "by seat, its pawns in Home, and its cards up to 7")
_HOME = _grid("home", (MAX_SEATS, _HOMES), "by seat and its pawns in Home")
_SIZE = _grid("size", (MAX_SEATS, 16), "by seat and its cards, up to 15")
_SHARE_KNOWN, _KNOWN_FITS, _NONE_FITS = _grid(
    "known", (MAX_SEATS, 3), "by seat: the share of its cards known; a known card fits; all are known and none fits"
).T.copy()
_PHASE = _grid("phase", (_PHASES, MAX_SEATS), "by phase and who acts")
_NEXT = _grid("next", (MAX_SEATS, 2), "by who acts and the direction")
_BOUND = _FIELDS.add("bound", 1, "a Slide binds")
_OWN_TAP = _FIELDS.add("own tap", 1, "the tap is the player's own")
_SUBJECT_SIZE, _SUBJECT_HOME, _SUBJECT_SEAT = map(
    np.copy,
    np.hsplit(_grid("subject", (_PHASES, 7 + 4 + 4), "by phase: cards, Home and seat of whom it concerns"), [7, 11]),
)
_TOP = _grid("top", (_FACES, 2), "by the top card's face and whether the seat acts")
_UNSEEN_FIT = _FIELDS.add("unseen fit", 1, "the share of unseen cards that fit the top card")
_FACE = _grid("face", (_FACES, 4), "a card is held: by its face and the hand's size, 1 to 4")
_FITS = _grid("fits", (_FACES, 2), "a held card fits the top card: by its face and whether the seat acts")
_SUITS = _grid("suits", (8, 2), "a colour: by its number cards, up to 7, and whether its Slide is held")
_RUN_LENGTH = _grid("run length", (8,), "a run is held: by its length, up to 7")
_RUN_END = _grid("run end", (_FACES, 2), "a run is held: by its last face and whether it has more than one card")
_LEFT_AFTER_RUN, _LEFT_AFTER_COLOR = map(
    np.copy,
    np.hsplit(_grid("now", (_MOMENTS, 6 + 6), "by moment: cards left after the best run, or the top colour"), 2),
)
COUNT = _FIELDS.size

# The tactical net's features go on from there.
_WAIT = _grid("wait", (MAX_SEATS, MAX_SEATS, _SIZES), "by seat, the turns before its own, and its cards")
_PLAYS = _grid("plays", (MAX_SEATS, 4, _SIZES), "by seat, its pawns in Home and the plays that its hand needs")
_UNKNOWN = _grid("unknown", (MAX_SEATS, _SIZES), "by seat and its unknown cards, where some are known or it is own")
_WILD = _grid("wild", (MAX_SEATS, 3), "by seat: its known Slides, Safety Zones and Sorry! cards")
_CAN_PLAY = _grid("can play", (MAX_SEATS, _SIZES), "by the seat that acts and its cards: the chance that one fits")
_SHEDS_NOW = _grid("sheds now", (MAX_SEATS, _SIZES), "by the seat that acts: what its best known play would leave")
_NEXT_TURN = _grid(
    "next turn", (MAX_SEATS, _SIZES, 3), "by seat and cards: on any top card, it has a play; sheds so many; sheds all"
)
TACTICAL_COUNT = _FIELDS.size


@implements(slot, revenge.STATE)
@jit
def _seats_from(game: State, rules: Rules, seat: int, side: int) -> int:
    return side - seat if side >= seat else side - seat + rules.seats


@jit
def _fits(game: State, card: int) -> bool:
    return card >= FIRST_SLIDE or COLOR[card] == COLOR[game.top] or revenge.plays.follows(game.top, card)


@implements(write_features, revenge.STATE)
@jit
def _write(game: State, rules: Rules, seat: int, out: Array) -> int:
    count = put(out, 0, _BIAS, 1.0)
    if game.top == state.NO_CARD:
        return count
    actor = _seats_from(game, rules, seat, game.player)
    count = put(out, count, _PHASE[game.phase, actor], 1.0)
    count = put(out, count, _NEXT[actor, int(game.reversed)], 1.0)
    count = put(out, count, _BOUND, game.bound)
    count = put(out, count, _OWN_TAP, game.own_tap)
    count = put(out, count, _TOP[face(game.top), int(actor == 0)], 1.0)
    subject = revenge.turns.next_victim(game, rules) if game.phase == state.TAKE else game.target
    subject = game.player if subject == NOBODY else subject
    count = put(out, count, _SUBJECT_SIZE[game.phase, min(game.hand_sizes[subject], 6)], 1.0)
    count = put(out, count, _SUBJECT_HOME[game.phase, min(game.home[subject], 3)], 1.0)
    count = put(out, count, _SUBJECT_SEAT[game.phase, _seats_from(game, rules, seat, subject)], 1.0)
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
                fitting += _fits(game, card)
        count = put(out, count, _SHARE_KNOWN[steps], known / max(size, 1))
        count = put(out, count, _KNOWN_FITS[steps], fitting > 0)
        count = put(out, count, _NONE_FITS[steps], known == size and not fitting)
    unseen = fitting = 0
    for card in range(FIRST_SLIDE):
        left = rules.deck[card] - game.discards[card] - game.hands[seat, card]
        unseen += left
        fitting += left * _fits(game, card)
    return put(out, count, _UNSEEN_FIT, 3 * fitting / max(unseen, 1) - 1)


@jit
def _number_bit(number: int) -> int:
    """The numbers 1-12 as the members 0-11 of a set. A wild card's 0 is the empty set."""
    return 1 << number >> 1


@jit
def _run_from(numbers: int, first: int) -> int:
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
            count = put(out, count, _FITS[face(card), int(acts)], _fits(game, card))
            numbers |= _number_bit(NUMBER[card])
    for color in range(_COLORS):
        suit = 0
        for card in range(_NUMBERS * color, _NUMBERS * (color + 1)):
            suit += hand[card]
        count = put(out, count, _SUITS[min(suit, 7), int(hand[FIRST_SLIDE + color] > 0)], 1.0)
        in_top_color += suit * (game.top < SAFETY_ZONE and COLOR[game.top] == color)
    longest = 0
    for first in range(_NUMBERS):
        if bits.contains(numbers, first) and not bits.contains(numbers, (first - 1) % _NUMBERS):
            length = _run_from(numbers, first)
            longest = max(longest, length)
            count = put(out, count, _RUN_LENGTH[min(length, 7)], 1.0)
            count = put(out, count, _RUN_END[(first + length - 1) % _NUMBERS, int(length > 1)], 1.0)
    run = _run_from(numbers, NUMBER[game.top]) if NUMBER[game.top] else longest
    moment = min(game.phase, _MOMENTS - 2) if acts else _MOMENTS - 1
    count = put(out, count, _LEFT_AFTER_RUN[moment, min(size - run, 5)], run > 0)
    return put(out, count, _LEFT_AFTER_COLOR[moment, min(size - in_top_color, 5)], in_top_color > 0)


@implements(write_tactics, revenge.STATE)
@jit
def _write_tactics(game: State, rules: Rules, seat: int, out: Array) -> int:
    if game.phase == state.REVEAL and game.player == seat:
        _swap_unseen(game, rules)
    count = _write(game, rules, seat, out)
    if game.top == state.NO_CARD:
        return count
    for steps in range(rules.seats):
        other = clockwise(rules, seat, steps)
        cards = game.known[seat, other] if steps else game.hands[seat]
        size, known = game.hand_sizes[other], total(cards)
        wait = (
            _seats_from(game, rules, other, game.player)
            if game.reversed
            else _seats_from(game, rules, game.player, other)
        )
        count = put(out, count, _WAIT[steps, wait, _capped(size)], 1.0)
        if other == game.player and game.phase == state.TURN:
            count = put(out, count, _CAN_PLAY[steps, _capped(size)], _can_play(game, rules, seat, cards, size - known))
        if known or not steps:
            count = put(out, count, _UNKNOWN[steps, _capped(size - known)], 1.0)
        if known:
            count = _write_plans(game, other, steps, cards, out, count)
    return count


@jit
def _capped(size: int) -> int:
    return min(max(size, 0), _SIZES - 1)


@jit
def _swap_unseen(game: State, rules: Rules) -> None:
    """Finish the swap, but with only the cards that the player knows of: its new hand is otherwise just a size."""
    for card in range(CARDS):
        game.hands[game.target, card] = game.known[game.player, game.target, card]
    revenge.apply_outcome(game, rules, state.REVEALED)


@jit
def _can_play(game: State, rules: Rules, seat: int, cards: Array, unknown: int) -> float:
    unseen = fitting = sure = 0
    for card in range(CARDS):
        left, fit = rules.deck[card] - game.discards[card] - game.hands[seat, card], _fits(game, card)
        unseen += left
        fitting += left * fit
        sure += cards[card] * fit
    return 1.0 if sure else 1 - (1 - fitting / max(unseen, 1)) ** unknown


@jit
def _copies(cards: Array, number: int, without: int) -> int:
    """Of a number from 0 to 11, in all colours but one."""
    copies = 0
    for color in range(_COLORS):
        copies += cards[_NUMBERS * color + number] * (color != without)
    return copies


@jit
def _runs(cards: Array, without: int) -> int:
    """The fewest runs that hold the number cards of all colours but one."""
    runs, below = 0, _copies(cards, _NUMBERS - 1, without)
    for number in range(_NUMBERS):
        copies = _copies(cards, number, without)
        runs += max(copies - below, 0)
        below = copies
    return runs


@jit
def _write_plans(game: State, seat: int, steps: int, cards: Array, out: Array, count: int) -> int:
    """Of the known cards of one hand."""
    size, runs = game.hand_sizes[seat], _runs(cards, _NO_COLOR)
    unknown, numbers, colors, slides = size - total(cards), 0, 0, 0
    on_anything = int(cards[SAFETY_ZONE] + cards[state.SORRY] > 0)  # the most cards that go on any top card
    for color in range(_COLORS):
        suit = 0
        for number in range(_NUMBERS):
            suit += cards[_NUMBERS * color + number]
            numbers |= (cards[_NUMBERS * color + number] > 0) << number
        colors |= (suit > 0) << color
        slides += cards[FIRST_SLIDE + color]
        if cards[FIRST_SLIDE + color] and (suit or size == 1):
            on_anything, runs = max(on_anything, 1 + suit), min(runs, _runs(cards, color))
    plays = runs + slides + cards[SAFETY_ZONE] + cards[state.SORRY] + unknown
    count = put(out, count, _PLAYS[steps, min(game.home[seat], 3), _capped(plays)], 1.0)
    count = put(out, count, _WILD[steps, 0], slides)
    count = put(out, count, _WILD[steps, 1], cards[SAFETY_ZONE])
    count = put(out, count, _WILD[steps, 2], cards[state.SORRY])
    by_color, has_play, shed, all_shed, longest = bits.size(colors) / _COLORS, 0.0, 0.0, 0.0, 0
    for first in range(_NUMBERS):
        most = max(_run_from(numbers, first), on_anything)
        longest = max(longest, most)
        has_play += 1.0 if most else by_color
        shed += most if most else by_color
        all_shed += most == size if most else by_color * (size == 1)
    for index, amount in enumerate((has_play, shed, 2 * all_shed)):
        count = put(out, count, _NEXT_TURN[steps, _capped(size), index], amount / _NUMBERS)
    if seat == game.player and game.phase in (state.TURN, state.AGAIN):
        now, number = longest, NUMBER[game.top]
        if number:
            now = max(_run_from(numbers, number), on_anything, bits.contains(colors, COLOR[game.top]))
        count = put(out, count, _SHEDS_NOW[steps, _capped(size - now)], 1.0)
    return count
