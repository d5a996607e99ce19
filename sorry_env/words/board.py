"""Classic and Times Table in words."""

from typing import Any

from ..board import actions, moves
from ..board.geometry import (
    CIRCLE,
    ENTRY,
    HOME,
    REST,
    START,
    destination,
    same_square,
    square_of,
)
from ..board.state import ANSWER, CARD_NAMES, FACES, SUBTRACT, TRADE, Rules, State
from ..core.records import COLORS, NOBODY, Array
from .family import Place, cards_in

STICKERS = ("", "start", "red", "blue", "home", "waiting")
SIGNS = ("x", "+", "-")
# A roll is named by faces counted from 1, whatever they show.
OUTCOMES = (
    *CARD_NAMES,
    *(f"dice {a + 1} {b + 1}" for a in range(FACES) for b in range(FACES)),
    "wrong",
    "right",
)


def played(rules: Rules) -> dict[str, int]:
    """The colours in play, with their numbers."""
    return {name: color for color, name in enumerate(COLORS) if rules.seat_of_color[color] != NOBODY}


def place_name(color: int, place: int) -> Place:
    if place in (START, HOME):
        return "start" if place == START else "home"
    return square_of(int(color), int(place)) if place <= ENTRY else f"s{place - ENTRY}"


def turn(game: State, rules: Rules) -> str:
    return COLORS[game.turn]


def pawns(game: State, rules: Rules) -> dict[str, tuple[Place, ...]]:
    """Those on their way, rearmost first; then those in Home; then those in Start."""
    result = {}
    for name, color in played(rules).items():
        places = sorted(game.places[4 * color :][: rules.pawns], key=lambda place: place == START)
        result[name] = tuple(place_name(color, place) for place in places)
    return result


def hands(game: State, rules: Rules) -> dict[str, tuple[str, ...]]:
    return {name: cards_in(game.hands[color], CARD_NAMES) for name, color in played(rules).items()}


def is_asked(games: Array) -> bool:
    return bool(games["phase"][0] == ANSWER)


def rolled(game: State, rules: Rules) -> tuple[int, int]:
    """The two numbers of the open question."""
    return int(rules.numbers[game.dice[0]]), int(rules.numbers[game.dice[1]])


def question_text(game: State, rules: Rules) -> str:
    first, second = rolled(game, rules)
    if rules.operation == SUBTRACT and first < second:
        first, second = second, first
    return f"{first} {SIGNS[rules.operation]} {second}"


def describe(game: State, rules: Rules, action: int) -> str:
    if game.phase == ANSWER:
        return "too late" if action == actions.TOO_LATE else f"answer {action - actions.FIRST_ANSWER}"
    if game.phase == TRADE:
        return "keep the hand" if action == actions.KEEP else f"{CARD_NAMES[action]}: trade"
    kind, card, pawn, other, steps = actions.MEANING[int(rules.teams), action].tolist()
    if kind == actions.DISCARD:
        return f"{CARD_NAMES[card]}: {'discard' if rules.hand_size else 'pass'}"
    pawn, other = moves.absolute(game, pawn), moves.absolute(game, other)
    if kind == actions.ENTER:
        text = _leg(game, pawn, CIRCLE)
    elif kind in (actions.MOVE, actions.SPLIT):
        text = _leg(game, pawn, destination(int(game.places[pawn]), steps))
        if kind == actions.SPLIT:
            text += f", then {_leg(game, other, destination(int(game.places[other]), 7 - steps))}"
    else:
        text = _leg(game, pawn, same_square(other >> 2, int(game.places[other]), pawn >> 2))
        if kind == actions.SWITCH:
            text += f", switching with {_pawn(game, other)}"
    return f"{CARD_NAMES[card]}: {text}{_bumps(game, rules, action)}"


def _pawn(game: State, pawn: int) -> str:
    return f"{COLORS[pawn >> 2]} {place_name(pawn >> 2, game.places[pawn])}"


def _leg(game: State, pawn: int, to: int) -> str:
    slide = f", sliding to {place_name(pawn >> 2, REST[to])}" if REST[to] != to else ""
    return f"{_pawn(game, pawn)} to {place_name(pawn >> 2, to)}{slide}"


def _bumps(game: Any, rules: Rules, action: int) -> str:
    after = game.copy()
    moves.move_pawns(after, rules, action)
    bumped = [_pawn(game, pawn) for pawn, place in enumerate(after.places) if place == START != game.places[pawn]]
    return f", bumping {' and '.join(bumped)}" if bumped else ""
