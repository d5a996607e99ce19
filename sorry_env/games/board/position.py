"""Setting up a position of Classic or Times Table."""

from collections import Counter
from typing import Any

from ..._inputs import tidy
from ...board import turns
from ...board.cards import shuffle_if_needed
from ...board.geometry import FIRST_SAFE, LAST_SAFE, START
from ...board.state import CARD_NAMES, DECK, DECK_SIZE, Rules, State
from ...core.records import COLORS, Array
from ...errors import PositionError
from ..positions import by_color, color_in, listed, take_from_pile
from .names import SQUARES, place_number, played


def arrange(
    game: State, rules: Rules, *, pawns: Any, turn: Any, hands: Any, discards: Any, waiting: Any = None,
    opened: Any = (),
) -> None:  # fmt: skip
    """Overwrite a game that is set up but not dealt. Cards that are not given are left owed."""
    colors = played(rules)
    mover = colors[color_in(turn, list(colors))] if turn is not None else int(game.turn)
    place_pawns(game.places, rules, by_color(pawns, "pawns", list(colors)))
    for name, color in colors.items():
        if turns.all_home(game, rules, color):
            raise PositionError(f"{name} has already won")
    set_waiting(game, by_color(waiting, "waiting pawns", list(colors)))
    for name in listed(opened, "opened"):
        game.opened[colors[color_in(name, list(colors))]] = True
    game.owed[list(colors.values())] = rules.hand_size
    turns.begin_turn(game, rules, mover)
    hand_out(game, rules, by_color(hands, "hands", list(colors)), listed(discards, "discards"))
    shuffle_if_needed(game)


def place_pawns(board: Array, rules: Rules, pawns: dict[str, list[Any]]) -> None:
    squares = Counter(tidy(place) for places in pawns.values() for place in places if tidy(place) in SQUARES)
    for square, count in squares.items():
        if count > 1:
            raise PositionError(f"two pawns share square {square}")
    for name, color in played(rules).items():
        places = [place_number(color, place) for place in pawns.get(name, [])]
        if len(places) > rules.pawns:
            raise PositionError(f"{name} has {len(places)} pawns, but the rules give it {rules.pawns}")
        places += [START] * (rules.pawns - len(places))
        board.reshape(4, 4)[color, : rules.pawns] = sorted(places)


def set_waiting(game: State, waiting: dict[str, list[Any]]) -> None:
    for name, places in waiting.items():
        color = COLORS.index(name)
        for place in (place_number(color, place) for place in places):
            if not FIRST_SAFE <= place <= LAST_SAFE:
                raise PositionError(f"{name}'s pawns can wait only on s1-s5")
            game.waiting[color] |= 1 << (place - FIRST_SAFE)


def hand_out(game: State, rules: Rules, hands: dict[str, list[Any]], discards: list[Any]) -> None:
    if discards and rules.replace:
        raise PositionError("with replace=True there are no discards")
    for name, cards in hands.items():
        color = COLORS.index(name)
        if len(cards) > game.owed[color]:
            raise PositionError(f"{name} is given {len(cards)} cards, but can hold {game.owed[color]} now")
        for card in cards:
            game.hands[color, take_from_pile(game, card, CARD_NAMES)] += 1
            game.owed[color] -= 1
            if rules.replace:
                game.pile[:], game.pile_size = DECK, DECK_SIZE
    for card in discards:
        game.discards[take_from_pile(game, card, CARD_NAMES)] += 1
