"""Short loops over a heap of cards, a stretch of an observation or a set's bits, as single instructions.

LLVM unrolls such a loop number by number, since it cannot know that the record and the observation do not overlap.
Each function here makes one for kernels to call, for a length that is fixed. The instructions stand on numba's
internals, so each has a plain version too.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from . import TESTED, jit
from .interpreted import INTERPRETED

if TESTED:
    from llvmlite import ir  # type: ignore[import-untyped]

_PLAIN = INTERPRETED or not TESTED
_Stretch = Callable[[NDArray[Any], int, NDArray[Any], float], None]


def writer(size: int) -> _Stretch:
    """`write(out, start, values, factor)` is `out[start : start + size] = factor * values`, into float32."""
    return _stretch(size, adds=False)


def adder(size: int) -> _Stretch:
    """As `writer`, with `+=`."""
    return _stretch(size, adds=True)


def zeros_maker(size: int) -> Callable[[], NDArray[Any]]:
    """`zeros()` is a float32 array on its caller's stack. LLVM keeps it in registers while `adder` sums into it."""
    if _PLAIN:
        return jit(lambda: np.zeros(size, np.float32))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, array = ir.VectorType(ir.FloatType(), size), context.make_array(signature.return_type)(context, builder)
        with builder.goto_entry_block():  # Elsewhere, each round of a loop would take more of the stack.
            memory = builder.alloca(floats)
        builder.store(floats(None), memory)
        data = builder.bitcast(memory, array.data.type)
        shape, strides = [ir.IntType(64)(size)], [ir.IntType(64)(4)]
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=4, meminfo=None)
        return array._getvalue()

    return intrinsic(lambda _: (numba.float32[::1](), generate))


def set_maker(size: int) -> Callable[[NDArray[Any]], int]:
    """`kinds_in(counts)` is the set, as bits, of the positions in an int8 array that do not hold 0."""

    def plainly(counts: NDArray[Any]) -> int:
        kinds = 0
        for kind in range(size):
            kinds |= int(counts[kind] != 0) << kind
        return kinds

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts = builder.load(_pointer(context, builder, signature.args[0], arguments[0], size), align=1)
        held = builder.icmp_signed("!=", counts, counts.type(None))
        return builder.zext(builder.bitcast(held, ir.IntType(size)), ir.IntType(64))

    return jit(plainly) if _PLAIN else intrinsic(lambda _, counts: (numba.int64(counts), generate))


def bit_counter() -> Callable[[int], int]:
    """`count(members)` is how many bits are set in a number that is not negative."""

    def plainly(members: int) -> int:
        count = 0
        while members:
            count, members = count + 1, members & (members - 1)
        return count

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return jit(plainly) if _PLAIN else intrinsic(lambda _, members: (members(members), generate))


def _stretch(size: int, adds: bool) -> _Stretch:
    def plainly(out: NDArray[Any], start: int, values: NDArray[Any], factor: float) -> None:
        for index in range(size):
            product = np.float32(factor) * np.float32(values[index])
            out[start + index] = out[start + index] + product if adds else product

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, start, values, factor = arguments
        floats, indices = ir.VectorType(ir.FloatType(), size), ir.VectorType(ir.IntType(32), size)
        target = _pointer(context, builder, signature.args[0], out, size, start)
        result = builder.load(_pointer(context, builder, signature.args[2], values, size), align=1)
        factors = builder.insert_element(floats(None), factor, ir.IntType(32)(0))
        factors = builder.shuffle_vector(factors, factors, indices(None))  # the first, in every lane
        result = builder.fmul(result if result.type == floats else builder.sitofp(result, floats), factors)
        builder.store(builder.fadd(builder.load(target, align=4), result) if adds else result, target, align=4)
        return context.get_dummy_value()

    def typed(_: Any, out: Any, start: Any, values: Any, factor: Any) -> Any:
        return numba.void(out, numba.int64, values, numba.float32), generate

    return jit(plainly) if _PLAIN else intrinsic(typed)


def _pointer(context: Any, builder: Any, kind: Any, value: Any, size: int, start: Any = None) -> Any:
    """To `size` numbers of an array, from `start` on, as a vector."""
    assert kind.layout == "C" and kind.ndim == 1
    array, start = context.make_array(kind)(context, builder, value), start or ir.IntType(64)(0)
    for index in (start, builder.add(start, start.type(size - 1))) if numba.config.BOUNDSCHECK else ():
        with builder.if_then(builder.icmp_unsigned(">=", index, builder.extract_value(array.shape, 0))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    vector = ir.VectorType(context.get_data_type(kind.dtype), size)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())
