"""Small sets as the bits of a number. A loop over the members mispredicts once, not at every candidate."""

from .._jit import jit
from .._jit.vectors import bit_counter

_member_count = bit_counter()


@jit
def size(members: int) -> int:
    return _member_count(members)


@jit
def contains(members: int, candidate: int) -> int:
    """1 or 0."""
    return members >> candidate & 1


@jit
def pop_lowest(members: int) -> tuple[int, int]:
    """The lowest member of a set that is not empty, and the rest."""
    # LLVM makes one instruction of counting the bits below it.
    return _member_count(~members & (members - 1)), members & (members - 1)


@jit
def has_several(members: int) -> bool:
    return members & (members - 1) != 0
