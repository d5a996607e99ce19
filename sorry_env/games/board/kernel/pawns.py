"""Pawns and colours as numbers. Colours count clockwise from red, and a pawn is 4 * its colour + its rank."""

from ...._jit import jit, jit_inline
from .state import State

Places = tuple[int, int, int, int]  # of one colour's pawns


@jit
def pawn_of(color: int, rank: int) -> int:
    """Rank 0 is the rearmost."""
    return 4 * color + rank


@jit
def color_of(pawn: int) -> int:
    return pawn >> 2


@jit
def rank_of(pawn: int) -> int:
    return pawn & 3


@jit
def color_after(color: int, steps: int) -> int:
    """The colour that sits `steps` clockwise from this one."""
    return (color + steps) & 3


@jit
def steps_between(color: int, later_color: int) -> int:
    """How far clockwise the second colour sits from the first."""
    return (later_color - color) & 3


@jit
def opposite(color: int) -> int:
    """The colour across the board, which in teams is the partner."""
    return color ^ 2


@jit
def named_by(color: int, pawn: int) -> int:
    """The pawn that `color` calls `pawn`: each colour calls its own 0-3, and counts on clockwise."""
    return (pawn + 4 * color) & 15


@jit_inline
def places_of(game: State, color: int) -> Places:
    """As plain numbers, which unlike the record need not be read again after each write to an array."""
    first, places = pawn_of(color, 0), game.places
    return places[first], places[first + 1], places[first + 2], places[first + 3]
