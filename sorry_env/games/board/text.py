"""The board as text."""

from ...board.geometry import (
    BLUE_STICKER,
    CIRCLE,
    ENTRY,
    FIRST_SAFE,
    HOME,
    RED_STICKER,
    SIDE,
    START,
    TRACK,
    slides_of,
    square_of,
    sticker_on,
)
from ...board.state import Rules, State
from .names import played

_Cell = tuple[int, int]


def _turned(row: int, column: int, quarters: int) -> _Cell:
    for _ in range(quarters):
        row, column = column, SIDE - row
    return row, column


def square_cell(square: int) -> _Cell:
    """Row and column on a 16 by 16 grid, with square 0 at the top left."""
    return _turned(0, square % SIDE, square // SIDE)


def place_cell(color: int, place: int) -> _Cell:
    if place == START:
        return _turned(1, square_of(0, CIRCLE), color)
    if place <= ENTRY:
        return square_cell(square_of(color, place))
    return _turned(place - ENTRY, square_of(0, ENTRY), color)


def board_lines(game: State, rules: Rules) -> list[str]:
    cells = {square_cell(square): "." for square in range(TRACK)}
    for color in range(4):
        for slide in slides_of(color):
            cells |= {square_cell(square): "-|"[color % 2] for square in slide}
            cells |= {square_cell(slide[0]): ">v<^"[color], square_cell(slide[-1]): "o"}
        cells |= {place_cell(color, place): ":" for place in range(FIRST_SAFE, HOME)}
    if rules.stickers:
        marks = {RED_STICKER: "*", BLUE_STICKER: "+"}
        cells |= {square_cell(square): marks[sticker_on(square)] for square in range(TRACK) if sticker_on(square)}
    for name, color in played(rules).items():
        places = game.places.reshape(4, 4)[color, : rules.pawns].tolist()
        cells |= {place_cell(color, place): name[0].upper() for place in places}
        cells |= {place_cell(color, START): f"{name[0]}:{places.count(START)}"}
        cells |= {place_cell(color, HOME): f"[{places.count(HOME)}]"}
    grid = range(SIDE + 1)
    lines = ["".join(cells.get((row, column), "").center(3) for column in grid).rstrip() for row in grid]
    return [*lines, "stickers: * red, + blue"] if rules.stickers else lines
