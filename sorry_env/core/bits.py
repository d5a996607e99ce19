"""Small sets as the bits of a number. A loop over the members mispredicts once, not at every candidate."""

from numba.cpython.unsafe.numbers import trailing_zeros

from .interpreted import INTERPRETED
from .jit import jit

_lowest_member = (lambda members: (members & -members).bit_length() - 1) if INTERPRETED else trailing_zeros


@jit
def contains(members: int, candidate: int) -> int:
    """1 or 0."""
    return members >> candidate & 1


@jit
def pop_lowest(members: int) -> tuple[int, int]:
    """The lowest member of a set that is not empty, and the rest."""
    return _lowest_member(members), members & (members - 1)


@jit
def has_several(members: int) -> bool:
    return members & (members - 1) != 0
