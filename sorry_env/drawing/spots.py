"""Where things lie on the board, in squares from its top left corner. The picture and the web page share this."""

from collections import Counter
from typing import NamedTuple

from .._play import story
from ..engine.records import COLORS
from ..game import Game
from ..games.board.kernel.geometry import HOME, START
from ..games.board.words import place_cell, place_number, square_cell
from ..moves import Place
from .pen import Point

SIZE = 16
DISC_RADIUS = 1.27  # the radius of Start and Home
PILE, CARD = (6.85, 8.55), (9.15, 8.55)
_DISCS = {START: (4.5, 2.32), HOME: (2.5, 7.2)}  # red's
_SLOTS = ((-0.42, -0.56), (0.42, -0.56), (-0.42, 0.3), (0.42, 0.3))


class Pawn(NamedTuple):
    color: str
    place: Place
    at: Point
    waiting: bool


def square_center(square: int) -> Point:
    row, column = square_cell(square)
    return column + 0.5, row + 0.5


def center(color: int, place: int) -> Point:
    if place not in _DISCS:
        row, column = place_cell(color, place)
        return column + 0.5, row + 0.5
    x, y = _DISCS[place]
    for _ in range(color):
        x, y = SIZE - y, x
    return x, y


def at(color: str, place: Place) -> Point:
    """As `center`, by names."""
    number = COLORS.index(color)
    return center(number, place_number(number, place))


def slot(color: str, place: Place, number: int) -> Point:
    """Where a pawn stands that has `number` others before it in Start or Home."""
    (x, y), (right, down) = at(color, place), _SLOTS[number % 4] if place in ("start", "home") else (0, 0)
    return x + right, y + down


def pawns(game: Game) -> list[Pawn]:
    standing, waiting = [], story.table(game).get("waiting", {})
    for color, places in game.pawns.items():
        seen = Counter[Place]()
        for place in places:
            standing.append(Pawn(color, place, slot(color, place, seen[place]), place in waiting.get(color, ())))
            seen[place] += 1
    return standing
