"""Which cards may be played."""

from ...._jit import jit
from ...._jit.vectors import set_maker
from ....engine.bits import pop_lowest
from ....engine.records import Array
from .state import CARDS, COLOR, FIRST_PLAY, FIRST_SLIDE, NUMBER, SAFETY_ZONE, State

_kinds_in = set_maker(CARDS)
_ONE_COLOR = (1 << 12) - 1  # the set of a colour's number cards


@jit
def holds_color(game: State, color: int) -> bool:
    """Whether the player has a number card of this colour."""
    return (_kinds_in(game.hands[game.player]) >> (12 * color)) & _ONE_COLOR != 0


@jit
def must_answer_slide(game: State) -> bool:
    return game.bound and holds_color(game, COLOR[game.top])


@jit
def follows(top: int, card: int) -> bool:
    """Whether `card` is a number card one above `top`, or any number card where `top` is wild."""
    number, below = NUMBER[card], NUMBER[top]
    return bool((number != 0) & ((below == 0) | (number == below % 12 + 1)))


@jit
def _may_lead(game: State, card: int) -> bool:
    if card < FIRST_SLIDE:
        return (COLOR[card] == COLOR[game.top]) | follows(game.top, card)
    return card >= SAFETY_ZONE or game.hand_sizes[game.player] == 1 or holds_color(game, COLOR[card])


@jit
def list_leads(game: State, cards: Array, out: Array) -> int:
    """The actions that begin a play with one of `cards`."""
    count, held = 0, _kinds_in(cards)
    while held:
        card, held = pop_lowest(held)
        out[count] = FIRST_PLAY + card
        count += _may_lead(game, card)
    return count


@jit
def list_run(game: State, out: Array) -> int:
    count, held = 0, _kinds_in(game.hands[game.player])
    while held:
        card, held = pop_lowest(held)
        out[count] = FIRST_PLAY + card
        count += follows(game.top, card)
    return count


@jit
def list_held(game: State, cards: range, first_action: int, out: Array) -> int:
    count, held = 0, _kinds_in(game.hands[game.player]) & ((1 << cards.stop) - (1 << cards.start))
    while held:
        card, held = pop_lowest(held)
        out[count] = first_action + card
        count += 1
    return count


@jit
def list_slide(game: State, out: Array) -> int:
    first = 12 * COLOR[game.top]
    return list_held(game, range(first, first + 12), FIRST_PLAY, out)
