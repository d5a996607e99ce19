"""Card Revenge in words, as a set position and as text. Players go by the colours of their pawns."""

from typing import Any

from .._inputs import shown, tidy
from ..core.records import NOBODY
from ..errors import PositionError
from ..revenge import cards, state
from ..revenge.state import CARD_NAMES, FIRST_CHOICE, FIRST_GIFT, HAND, PAWNS, STOP, Rules, State
from .family import DEFAULT_COLORS, Place, by_color, cards_in, color_in, listed, take_from_pile

OUTCOMES = (*CARD_NAMES, *state.ORDER_NAMES, "hands swapped")
_CHOICES = {state.SWAP: "swap hands with", state.GIVE_TO: "give to", state.TAKE_FROM: "take from"}
_REFUSALS = {state.GIVEN: "play nothing", state.AGAIN: "take no other turn", state.SWAP: "keep the hand"}


def turn(game: State, rules: Rules) -> str:
    return DEFAULT_COLORS[rules.seats][game.player]


def pawns(game: State, rules: Rules) -> dict[str, tuple[Place, ...]]:
    homes = zip(DEFAULT_COLORS[rules.seats], game.home.tolist(), strict=False)
    return {name: ("home",) * home + ("start",) * (PAWNS - home) for name, home in homes}


def hands(game: State, rules: Rules) -> dict[str, tuple[str, ...]]:
    return {name: cards_in(game.hands[seat], CARD_NAMES) for seat, name in enumerate(DEFAULT_COLORS[rules.seats])}


def describe(game: State, rules: Rules, action: int) -> str:
    if action < FIRST_GIFT:
        return f"play {CARD_NAMES[action]}"
    if action < FIRST_CHOICE:
        return f"give {CARD_NAMES[action - FIRST_GIFT]}"
    if action < STOP:
        chosen = DEFAULT_COLORS[rules.seats][(game.player + action - FIRST_CHOICE + 1) % rules.seats]
        return f"make {chosen} tap" if game.phase == state.AIM else f"{_CHOICES[game.phase]} {chosen}"
    if action == STOP:
        return _REFUSALS.get(game.phase, "stop")
    return "tap" if action == state.TAP else "take another turn"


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
        cards.turn_up(game, _random_card(game, state.FIRST_SLIDE))
    else:
        game.top = take_from_pile(game, top, CARD_NAMES)
    for seat in (seat for seat, name in enumerate(colors) if name not in given for _ in range(HAND)):
        cards.draw(game, seat, _random_card(game, state.CARDS))


def _random_card(game: State, kinds: int) -> int:
    heap = game.pile[:kinds]
    if not heap.any():
        raise PositionError("the position leaves too few cards in the pile to deal the rest")
    return cards.random_card(game, heap)


def text(game: State, rules: Rules) -> str:
    top = CARD_NAMES[game.top] if game.top != state.NO_CARD else "none yet"
    direction = "anticlockwise" if game.reversed else "clockwise"
    lines = [f"top card: {top}   pile: {game.pile_size}   {direction}   phase: {state.PHASE_NAMES[game.phase]}"]
    for seat, (name, held) in enumerate(hands(game, rules).items()):
        lines.append(f"{name:<7}home: {game.home[seat]}   cards: {', '.join(held)}")
    return "\n".join(lines)
