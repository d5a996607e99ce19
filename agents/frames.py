"""Results as pandas' DataFrames. pandas is an extra."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from sorry_env.internal import needs_extra

if TYPE_CHECKING:
    from pandas import DataFrame


def frame_of(rows: Iterable[Mapping[str, Any]], *index: str) -> "DataFrame":
    """The columns that are named become its index."""
    with needs_extra("data", "to_frame"):
        from pandas import DataFrame

    return DataFrame(list(rows) or {name: [] for name in index}).set_index(list(index))
