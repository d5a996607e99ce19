"""What the tactical net sees of Card Revenge: the first net's features, and how soon each hand can be shed.

Checkpoints hold a weight for each feature, so a change here needs a new architecture name.
"""

from sorry_env.internal import MAX_SEATS, bits, revenge, total
from sorry_env.lowlevel import Array, Fields, jit

from . import revenge_features
from .revenge_features import fits, run_from, slot
from .sparse import put

state = revenge.state
State = revenge.state.State
Rules = revenge.state.Rules
CARDS, FIRST_SLIDE, SAFETY_ZONE = state.CARDS, state.FIRST_SLIDE, state.SAFETY_ZONE

_NUMBERS, _COLORS = 12, 4
_SIZES = 7  # of a hand; larger ones count as the last
_NO_COLOR = -1

_FIELDS = Fields()
_FIELDS.add("first net's", revenge_features.COUNT, "see revenge_features")


def _grid(name: str, shape: tuple[int, ...], meaning: str) -> Array:
    return revenge_features.grid(name, shape, meaning, _FIELDS)


_WAIT = _grid("wait", (MAX_SEATS, MAX_SEATS, _SIZES), "by seat, the turns before its own, and its cards")
_PLAYS = _grid("plays", (MAX_SEATS, 4, _SIZES), "by seat, its pawns in Home and the plays that its hand needs")
_UNKNOWN = _grid("unknown", (MAX_SEATS, _SIZES), "by seat and its unknown cards, where some are known or it is own")
_WILD = _grid("wild", (MAX_SEATS, 3), "by seat: its known Slides, Safety Zones and Sorry! cards")
_CAN_PLAY = _grid("can play", (MAX_SEATS, _SIZES), "by the seat that acts and its cards: the chance that one fits")
_SHEDS_NOW = _grid("sheds now", (MAX_SEATS, _SIZES), "by the seat that acts: what its best known play would leave")
_NEXT_TURN = _grid(
    "next turn", (MAX_SEATS, _SIZES, 3), "by seat and cards: on any top card, it has a play; sheds so many; sheds all"
)
COUNT = _FIELDS.size
WAYS_OF_PLACES = 0


@jit
def viewer(game: State, rules: Rules, seat: int) -> int:
    return seat


@jit
def write(game: State, rules: Rules, seat: int, out: Array) -> int:
    if game.phase == state.REVEAL and game.player == seat:
        _swap_unseen(game, rules)
    count = revenge_features.write(game, rules, seat, out)
    if game.top == state.NO_CARD:
        return count
    for steps in range(rules.seats):
        other = revenge.cards.clockwise(rules, seat, steps)
        cards = game.known[seat, other] if steps else game.hands[seat]
        size, known = game.hand_sizes[other], total(cards)
        wait = slot(game, rules, other, game.player) if game.reversed else slot(game, rules, game.player, other)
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
        left, fit = rules.deck[card] - game.discards[card] - game.hands[seat, card], fits(game, card)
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
        most = max(run_from(numbers, first), on_anything)
        longest = max(longest, most)
        has_play += 1.0 if most else by_color
        shed += most if most else by_color
        all_shed += most == size if most else by_color * (size == 1)
    for index, amount in enumerate((has_play, shed, 2 * all_shed)):
        count = put(out, count, _NEXT_TURN[steps, _capped(size), index], amount / _NUMBERS)
    if seat == game.player and game.phase in (state.TURN, state.AGAIN):
        number = state.NUMBER[game.top]
        now = (
            max(run_from(numbers, number), on_anything, bits.contains(colors, state.COLOR[game.top]))
            if number
            else longest
        )
        count = put(out, count, _SHEDS_NOW[steps, _capped(size - now)], 1.0)
    return count
