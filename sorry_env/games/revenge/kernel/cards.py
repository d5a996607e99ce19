"""Moving cards about, and what each seat learns by it."""

from ...._jit import jit
from ....engine.common import pick, total
from ....engine.records import Array
from ....engine.streams import deck_word
from .state import CARDS, NO_CARD, Rules, State


@jit
def clockwise(rules: Rules, seat: int, steps: int) -> int:
    """The seat that is `steps`, less than a full round, clockwise from `seat`."""
    seat += steps
    return seat if seat < rules.seats else seat - rules.seats


@jit
def random_card(game: State, heap: Array) -> int:
    return pick(heap, total(heap), deck_word(game))


@jit
def prepare_draw(game: State, wanted: int) -> int:
    """Refill an empty pile if cards are wanted. Returns how many of them there are to draw."""
    if game.pile_size >= wanted:
        return wanted
    discards = total(game.discards)
    available = min(wanted, game.pile_size + discards)
    if game.pile_size == 0:
        for card in range(CARDS):
            game.pile[card] = game.discards[card]
            game.discards[card] = 0
        game.pile_size = discards
    return available


@jit
def _add(game: State, seat: int, card: int) -> None:
    game.hands[seat, card] += 1
    game.hand_sizes[seat] += 1


@jit
def _remove(game: State, seat: int, card: int) -> None:
    game.hands[seat, card] -= 1
    game.hand_sizes[seat] -= 1
    game.emptied[seat] = game.hand_sizes[seat] == 0


@jit
def draw(game: State, seat: int, card: int) -> None:
    game.pile[card] -= 1
    game.pile_size -= 1
    _add(game, seat, card)


@jit
def turn_up(game: State, card: int) -> None:
    game.pile[card] -= 1
    game.pile_size -= 1
    game.top = card


@jit
def _forget(game: State, observer: int, holder: int, card: int) -> None:
    game.known[observer, holder, card] -= game.known[observer, holder, card] > 0


@jit
def lay_down(game: State, rules: Rules, card: int) -> None:
    _remove(game, game.player, card)
    if game.top != NO_CARD:
        game.discards[game.top] += 1
    game.top = card
    for observer in range(rules.seats):
        _forget(game, observer, game.player, card)


@jit
def hand_over(game: State, rules: Rules, giver: int, receiver: int, card: int) -> None:
    """Only these two see the card. For the rest, any card that they knew of may have gone."""
    _remove(game, giver, card)
    _add(game, receiver, card)
    game.known[giver, receiver, card] += 1
    _forget(game, receiver, giver, card)
    for observer in range(rules.seats):
        if observer != giver and observer != receiver:
            for kind in range(CARDS):
                _forget(game, observer, giver, kind)


@jit
def swap_hands(game: State, rules: Rules, one: int, other: int) -> None:
    hands, known = game.hands, game.known
    game.hand_sizes[one], game.hand_sizes[other] = game.hand_sizes[other], game.hand_sizes[one]
    for card in range(CARDS):
        hands[one, card], hands[other, card] = hands[other, card], hands[one, card]
        for observer in range(rules.seats):
            if observer == one:
                known[one, other, card] = hands[other, card]
            elif observer == other:
                known[other, one, card] = hands[one, card]
            else:
                seen = known[observer]
                seen[one, card], seen[other, card] = seen[other, card], seen[one, card]
