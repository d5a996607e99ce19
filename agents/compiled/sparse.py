"""The nets' sparse inputs: a list of features, each with its number and its strength, and their embedding.

Each game implements the `per_game` functions in a file of its own.
"""

from typing import NamedTuple

import numpy as np

from sorry_env.internal import fill, jit_math, record_dtype, vectors
from sorry_env.lowlevel import Array, BaseRules, BaseState, implements, jit, per_game

FEATURE = record_dtype(number="i4", strength="f4")
MAX_ACTIVE = 256  # features of one position
_CACHE_LINE = 64  # bytes
_LANES = 32  # A loop over a row this short spends most of its time getting started, so it gets vectors of its own.
_zeros, _add, _write = vectors.zeros_maker(_LANES), vectors.adder(_LANES), vectors.writer(_LANES)


class FeatureRows(NamedTuple):
    """The features of many positions, end to end. Row i of `spans` is where position i's begin and end."""

    features: Array
    spans: Array


@per_game
def write_features(game: BaseState, rules: BaseRules, seat: int, out: Array) -> int:
    """List and count the features of the game as `seat` sees it. Open questions get answered rightly in `game`."""


@per_game
def slot(game: BaseState, rules: BaseRules, seat: int, side: int) -> int:
    """Which output of a value net, seen from `seat`, stands for `side`."""


@per_game
def write_tactics(game: BaseState, rules: BaseRules, seat: int, out: Array) -> int:
    """As `write_features`, for the tactical net. It may change `game` too."""


@per_game
def viewer(game: BaseState, rules: BaseRules, seat: int) -> int:
    """The seat from which the tactical net's colours and outputs count, when `seat` asks."""


@implements(viewer)
@jit
def _own_seat(game: BaseState, rules: BaseRules, seat: int) -> int:
    return seat


def aligned(array: Array) -> Array:
    """A copy that begins on a cache line, which makes wide vector loads up to twice as fast."""
    memory = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    first = -memory.ctypes.data % _CACHE_LINE
    copy = memory[first : first + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@jit
def put(out: Array, count: int, number: int, strength: float) -> int:
    """Append a feature to a list of `count`, unless its strength is 0. Returns the new count."""
    out[count].number = number
    out[count].strength = strength
    return count + (strength != 0)


@jit_math
def embed(table: Array, features: Array, out: Array) -> None:
    """The sum of the features' rows of `table`."""
    for unit in range(len(out)):
        out[unit] = 0
    fours = len(features) & ~3
    for index in range(0, fours, 4):  # Four rows a pass, for the time goes into loading and storing `out`.
        a, b, c, d = features[index], features[index + 1], features[index + 2], features[index + 3]
        p, q, r, s = table[a.number], table[b.number], table[c.number], table[d.number]
        w, x, y, z = a.strength, b.strength, c.strength, d.strength
        for unit in range(len(out)):
            out[unit] += w * p[unit] + x * q[unit] + y * r[unit] + z * s[unit]
    for index in range(fours, len(features)):
        row, strength = table[features[index].number], features[index].strength
        for unit in range(len(out)):
            out[unit] += strength * row[unit]


@jit
def embed_rows(table: Array, features: Array, spans: Array, out: Array) -> None:
    """`embed` for each span, with negative sums set to 0."""
    width = table.shape[1]
    for row in range(len(out)):
        own, active = out[row], features[spans[row, 0] : spans[row, 1]]
        if width % _LANES == 0:
            for first in range(0, width, _LANES):
                total = _zeros()
                for index in range(len(active)):
                    _add(total, 0, table[active[index].number, first:], active[index].strength)
                _write(own, first, total, 1.0)
        else:
            embed(table, active, own)
        for unit in range(width):
            own[unit] = max(own[unit], np.float32(0))


@jit_math
def add_gradient(slopes: Array, embedded: Array, features: Array, spans: Array, out: Array) -> None:
    """Add to `out` the gradient of `embed_rows` by its table, given what that made. `slopes` is overwritten."""
    width = out.shape[1]
    for row in range(len(slopes)):
        slope, own = slopes[row], embedded[row]
        for unit in range(width):
            slope[unit] = slope[unit] if own[unit] > 0 else np.float32(0)
        for index in range(spans[row, 0], spans[row, 1]):
            target, strength = out[features[index].number], features[index].strength
            if width == _LANES:  # Wider rows wait for memory, and gain nothing.
                _add(target, 0, slope, strength)
            else:
                for unit in range(width):
                    target[unit] += strength * slope[unit]


@jit
def add_strides(strides: Array, scale: float, sums: Array, table: Array) -> None:
    """Add to each place's row of `table` the strides up to it. These are by way, unit and place. `sums` is a buffer."""
    ways, units, places = strides.shape
    for way in range(ways):
        fill(sums, 0)
        for place in range(places):
            row = table[way * places + place]
            for unit in range(units):
                sums[unit] += strides[way, unit, place]
            for unit in range(units):
                row[unit] += np.float32(scale) * sums[unit]


@jit
def write_stride_gradient(slopes: Array, scale: float, sums: Array, out: Array) -> None:
    """The gradient of `add_strides` by its strides, given that by its table."""
    ways, units, places = out.shape
    for way in range(ways):
        fill(sums, 0)
        for place in range(places - 1, -1, -1):
            slope = slopes[way * places + place]
            for unit in range(units):
                sums[unit] += np.float32(scale) * slope[unit]
            for unit in range(units):
                out[way, unit, place] = sums[unit]
