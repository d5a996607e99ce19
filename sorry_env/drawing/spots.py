"""Where things lie on the board, in squares from its top left corner. The picture and the web page share this."""

from collections import Counter
from typing import NamedTuple

from ..board.geometry import HOME, START
from ..core.records import COLORS
from ..game import Game
from ..words.board import played
from ..words.board_text import place_cell, square_cell
from .pen import Point

SIZE = 16
ROOM = 1.27  # the radius of Start and Home
PILE, CARD = (6.85, 8.55), (9.15, 8.55)
_ROOMS = {START: (4.5, 2.32), HOME: (2.5, 7.2)}  # red's
_SLOTS = ((-0.42, -0.56), (0.42, -0.56), (-0.42, 0.3), (0.42, 0.3))


class Pawn(NamedTuple):
    color: str
    place: int
    at: Point
    waiting: bool


def square_center(square: int) -> Point:
    row, column = square_cell(square)
    return column + 0.5, row + 0.5


def center(color: int, place: int) -> Point:
    if place not in _ROOMS:
        row, column = place_cell(color, place)
        return column + 0.5, row + 0.5
    x, y = _ROOMS[place]
    for _ in range(color):
        x, y = SIZE - y, x
    return x, y


def slot(color: int, place: int, number: int) -> Point:
    """Where a pawn stands that has `number` others before it in Start or Home."""
    (x, y), (right, down) = center(color, place), _SLOTS[number % 4] if place in _ROOMS else (0, 0)
    return x + right, y + down


def pawns(game: Game) -> list[Pawn]:
    state, rules = game._records
    standing = []
    for color in played(rules).values():
        seen = Counter[int]()
        for place in state.places[4 * color :][: rules.pawns].tolist():
            safe = place - (HOME - 5)
            waiting = 0 <= safe < 5 and bool(state.waiting[color] >> safe & 1)
            standing.append(Pawn(COLORS[color], place, slot(color, place, seen[place]), waiting))
            seen[place] += 1
    return standing
