"""Small sets as the bits of a number. A loop over the members mispredicts once, not at every candidate."""

from typing import Any

import numba
from numba.extending import intrinsic

from .._jit import jit
from .._jit.interpreted import INTERPRETED


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(typing_context: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return number(number), emit


@intrinsic  # type: ignore[untyped-decorator]
def _ones(typing_context: Any, number: Any) -> Any:
    return number(number), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_lowest_member = (lambda members: (members & -members).bit_length() - 1) if INTERPRETED else _trailing_zeros
_member_count = (lambda members: int(members).bit_count()) if INTERPRETED else _ones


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
    return _lowest_member(members), members & (members - 1)


@jit
def has_several(members: int) -> bool:
    return members & (members - 1) != 0
