"""The board, as tables.

A pawn's *place* counts along its own colour's way: 0 is Start, 1-60 the track (2 the start circle, 60 the
Safety entry), 61-65 the Safety Zone and 66 Home. So every colour moves by the same arithmetic.
A *square* is a spot of the track as printed, 0-59, the same for all.
"""

import numpy as np

from ...._jit import jit
from ....engine.records import Array
from .pawns import steps_between

TRACK = 60
SIDE = 15
START, CIRCLE, ENTRY, FIRST_SAFE, LAST_SAFE, HOME = 0, 2, 60, 61, 65, 66
PLACES = HOME + 1
NOWHERE = -1
RED_ENTRY = 2
RED_SLIDES = (range(1, 5), range(9, 14))

NO_STICKER, START_STICKER, RED_STICKER, BLUE_STICKER, HOME_STICKER = range(5)


def square_of(color: int, place: int) -> int:
    return (RED_ENTRY + SIDE * color + place) % TRACK


def place_of(color: int, square: int) -> int:
    return (square - RED_ENTRY - SIDE * color - 1) % TRACK + 1


def destination(place: int, steps: int) -> int:
    """Where `steps` (negative for backward) lead, or NOWHERE."""
    to = place + steps
    if place in (START, HOME) or to > HOME:
        return NOWHERE
    return to if to > START else to + TRACK


def slides_of(color: int) -> list[list[int]]:
    return [[square + SIDE * color for square in slide] for slide in RED_SLIDES]


def sticker_on(square: int) -> int:
    return {0: RED_STICKER, 3: BLUE_STICKER}.get((square - RED_ENTRY) % 6, NO_STICKER)


def _tables() -> tuple[Array, Array, Array, Array]:
    square_bit = np.zeros((4, PLACES), np.int64)
    swept = np.zeros((4, PLACES), np.int64)
    rest = np.arange(PLACES, dtype=np.int8)
    sticker = np.zeros((4, PLACES), np.int8)
    for color in range(4):
        foreign = {slide[0]: slide for other in range(4) if other != color for slide in slides_of(other)}
        for place in range(1, TRACK + 1):
            square = square_of(color, place)
            crossed = foreign.get(square, [square])
            square_bit[color, place] = 1 << square
            swept[color, place] = sum(1 << each for each in crossed)
            rest[place] = place_of(color, crossed[-1])
            sticker[color, place] = sticker_on(square)
        sticker[color, HOME] = HOME_STICKER
    return square_bit, swept, rest, sticker


# By colour and place: its square as a bit (0 off the track), the squares that a pawn landing there clears,
# where that pawn comes to rest (the same for all colours), and the Times Table sticker.
SQUARE_BIT, SWEPT, REST, STICKER = _tables()

# By steps and place. Backward steps count from the end, as negative indices do.
DESTINATION = np.array(
    [[destination(place, steps) for place in range(PLACES)] for steps in (*range(13), *range(-4, 0))], np.int8
)


@jit
def on_track(place: int) -> bool:
    return START < place <= ENTRY


@jit
def same_square(color: int, place: int, other_color: int) -> int:
    """The place that `other_color` gives to the track square at `color`'s `place`."""
    other = place + SIDE * steps_between(other_color, color)
    return other if other <= TRACK else other - TRACK


@jit
def sweeps(color: int, place: int, other_color: int, other_place: int) -> bool:
    """Whether a pawn that lands on `place` sends the other to Start, by a bump or a slide."""
    return bool(SWEPT[color, place] & SQUARE_BIT[other_color, other_place])


@jit
def progress(place: int) -> int:
    """65 minus the forward steps to Home: 0 in Start, 1 on the circle."""
    return max(place - 1, 0)
