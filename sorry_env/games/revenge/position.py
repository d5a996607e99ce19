"""Setting up a position of Card Revenge."""

from typing import Any

from ..._inputs import shown, tidy
from ...core.records import NOBODY
from ...errors import PositionError
from ...revenge import cards, state
from ...revenge.state import CARD_NAMES, HAND, PAWNS, Rules, State
from ..positions import DEFAULT_COLORS, by_color, color_in, listed, take_from_pile


def arrange(
    game: State, rules: Rules, *, pawns: Any, turn: Any, hands: Any, discards: Any, top: Any = None,
    reversed: bool = False,
) -> None:  # fmt: skip
    """Overwrite a game that is set up but not dealt. A hand that is given is whole; the rest get five cards."""
    colors = DEFAULT_COLORS[rules.seats]
    if turn is not None:
        game.player = colors.index(color_in(turn, colors))
    if reversed not in (True, False):
        raise PositionError(f"reversed must be True or False, not {shown(reversed)}")
    game.phase, game.target, game.reversed = state.TURN, NOBODY, reversed
    for name, places in by_color(pawns, "pawns", colors).items():
        words = [tidy(place) for place in places]
        if len(words) > PAWNS or words.count("home") == PAWNS or not set(words) <= {"home", "start"}:
            raise PositionError(f"{name} has four pawns, each in start or home, and must not have won yet")
        game.home[colors.index(name)] = words.count("home")
    given = by_color(hands, "hands", colors)
    for name, held in given.items():
        for card in held:
            game.hands[colors.index(name), take_from_pile(game, card, CARD_NAMES)] += 1
        game.hand_sizes[colors.index(name)] = len(held)
    for card in listed(discards, "discards"):
        game.discards[take_from_pile(game, card, CARD_NAMES)] += 1
    if top is None:
        cards.turn_up(game, random_card(game, state.FIRST_SLIDE))
    else:
        game.top = take_from_pile(game, top, CARD_NAMES)
    for seat in (seat for seat, name in enumerate(colors) if name not in given for _ in range(HAND)):
        cards.draw(game, seat, random_card(game, state.CARDS))


def random_card(game: State, kinds: int) -> int:
    heap = game.pile[:kinds]
    if not heap.any():
        raise PositionError("the position leaves too few cards in the pile to deal the rest")
    return cards.random_card(game, heap)
