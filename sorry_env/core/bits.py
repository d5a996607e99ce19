"""Small sets as the bits of a number. A loop over the members mispredicts once, not at every candidate."""

from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import jit


@jit
def pop_lowest(bits: int) -> tuple[int, int]:
    """The lowest member of a set that is not empty, and the rest."""
    return trailing_zeros(bits), bits & (bits - 1)
