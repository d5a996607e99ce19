"""Actions of Classic and Times Table as Moves. Where pawns go is asked of the kernel."""

import functools
from dataclasses import dataclass, field
from typing import Any

from ...board import actions
from ...board.geometry import REST, START, destination
from ...board.moves import landings, move_pawns
from ...board.state import CARD_NAMES, PAWNS, Rules
from ...core.records import COLORS
from ...moves import Leg, Move, Place
from .names import place_name

_KINDS = {
    actions.ENTER: "start",
    actions.MOVE: "move",
    actions.SPLIT: "split",
    actions.SWITCH: "switch",
    actions.REPLACE: "sorry",
}
_COLOR_OF_PAWN = [color for color in range(4) for _ in range(4)]


@dataclass(frozen=True, repr=False)
class PawnMove(Move):
    pawn_words: str = field(kw_only=True)  # the text without the card


def card_move(game: Any, rules: Rules, action: int) -> Move:
    kind, card_number, _, _, steps = actions.MEANING[int(rules.teams), action].tolist()
    card = CARD_NAMES[card_number]
    if kind == actions.DISCARD:
        deed = "discard" if rules.hand_size else "pass"
        return Move(action, deed, card, text=f"{card}: {deed}")
    moved = game.copy()
    places = moved.places  # Each look into a record takes microseconds.
    before = places.tolist()
    move_pawns(moved, rules, action)
    after = places.tolist()
    pawn, landing, other, others_landing = landings(game, rules, action)
    legs = {pawn: _leg(pawn, before[pawn], steps, landing, int(REST[landing]))}
    if kind == actions.SPLIT:
        legs[other] = _leg(other, before[other], 7 - steps, others_landing, int(REST[others_landing]))
    elif kind == actions.SWITCH:  # If it is swept away, that happens where it was put.
        legs[other] = _leg(other, before[other], 0, others_landing, after[other] or others_landing)
    swept = {each: _named(each, before[each]) for each in range(PAWNS) if after[each] == START != before[each]}
    bumped = tuple((color, legs[each].end if each in legs else place) for each, (color, place) in swept.items())
    words = _pawn_words(kind, list(legs.values()), list(swept.values()))
    return PawnMove(action, _KINDS[kind], card, tuple(legs.values()), bumped, text=f"{card}: {words}", pawn_words=words)


def _named(pawn: int, place: int) -> tuple[str, Place]:
    return COLORS[_COLOR_OF_PAWN[pawn]], place_name(_COLOR_OF_PAWN[pawn], place)


@functools.cache
def _leg(pawn: int, place: int, steps: int, landing: int, end: int) -> Leg:
    """With 0 steps, a jump."""
    color = _COLOR_OF_PAWN[pawn]
    passed = [destination(place, step) for step in range(0, steps, 1 if steps > 0 else -1)] or [place]
    path = tuple(place_name(color, each) for each in (*passed, landing))
    return Leg(COLORS[color], path[0], place_name(color, end), path)


def _pawn_words(kind: int, legs: list[Leg], swept: list[tuple[str, Place]]) -> str:
    """Every pawn is named by where it stood before the move."""
    if kind == actions.SWITCH:
        own, displaced = legs
        slide = f", which slides to {displaced.end}" if displaced.end != displaced.path[-1] else ""
        words = f"{_leg_words(own)}, switching with {displaced.color} {displaced.start}{slide}"
    else:
        words = ", then ".join(map(_leg_words, legs))
    return f"{words}, bumping {' and '.join(f'{color} {place}' for color, place in swept)}" if swept else words


def _leg_words(leg: Leg) -> str:
    slide = f", sliding to {leg.end}" if leg.end != leg.path[-1] else ""
    return f"{leg.color} {leg.start} to {leg.path[-1]}{slide}"
