"""The records that kernels work on. One class gives both the NumPy dtype and the types that mypy checks."""

import functools
import operator
import typing
from typing import Annotated, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._jit.interpreted import INTERPRETED, debugging_dtype

Array: TypeAlias = NDArray[Any]
Flag: TypeAlias = Annotated[bool, "?"]
Int8: TypeAlias = Annotated[int, "i1"]
Int16: TypeAlias = Annotated[int, "i2"]
Int32: TypeAlias = Annotated[int, "i4"]
Word: TypeAlias = Annotated[np.uint64, "u8"]

MAX_SEATS = 4
NOBODY = -1
NO_ROW = -1  # what a loop over rows returns when none of them is at fault
COLORS = ("red", "blue", "yellow", "green")

RUNNING, WON, TRUNCATED, FORFEITED = range(4)


class BaseState(Protocol):
    """The fields that every game's record has. Subclass it, add your own, and give the class to `dtype_of`.

    Attributes:
        seed: The game's seed.
        deck_stream: The state of the random stream for cards.
        dice_stream: The state of the random stream for all other chance.
        turns: Turns finished so far.
        moves: Actions played so far.
        asked: By seat, the questions put to it, in games that have them.
        right: By seat, those that it answered rightly.
        status: RUNNING, WON, or a higher number for a game that was truncated or forfeited.
        decider: The side that won or forfeited; otherwise NOBODY.
        player: The seat to act.
    """

    seed: Word
    deck_stream: Word
    dice_stream: Word
    turns: Int32
    moves: Int32
    asked: Annotated[Array, "4i4"]
    right: Annotated[Array, "4i4"]
    status: Int8
    decider: Int8
    player: Int8


class BaseRules(Protocol):
    """The fields that every rules' record has. Subclass it, add your own, and give the class to `dtype_of`.

    Attributes:
        max_turns: Turns after which a game is truncated.
        seats: How many seats there are.
        sides: How many sides there are. A side is a team, or a seat that plays for itself.
        side_of_seat: Each seat's side.
        points: Whether rewards follow `kernel.score`, and not the win.
    """

    max_turns: Int32
    seats: Int8
    sides: Int8
    side_of_seat: Annotated[Array, "4i1"]
    points: Flag


def dtype_of(record: type) -> np.dtype[np.void]:
    """The NumPy dtype of a record's class.

    Args:
        record: A subclass of `BaseState` or `BaseRules`. Each of its fields is annotated with its NumPy format, as in
            `Annotated[Array, "4i1"]`.
    """
    hints = typing.get_type_hints(record, include_extras=True)
    return record_dtype(**{name: hint.__metadata__[0] for name, hint in hints.items()})


def record_dtype(**formats: str) -> np.dtype[np.void]:
    fields = [(name, np.dtype(format)) for name, format in formats.items()]
    return debugging_dtype(fields) if INTERPRETED else np.dtype(fields, align=True)


def view(records: Array, row: int = 0) -> Any:
    """One record, with its fields as attributes as kernels see them."""
    return records.view(_with_attributes(records.dtype))[row]


@functools.cache
def _with_attributes(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    """NumPy's own `record` takes ten times as long to read a field."""

    def attribute(name: str) -> property:
        return property(operator.itemgetter(name), lambda record, value: record.__setitem__(name, value))

    return np.dtype((type("Record", (np.void,), {name: attribute(name) for name in dtype.names or ()}), dtype))


def record_from(content: bytes, dtype: np.dtype[np.void]) -> Array:
    """An array of one. NumPy copies records field by field, which takes thirty times as long as this."""
    return np.ndarray(1, dtype, bytearray(content))
