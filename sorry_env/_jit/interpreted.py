"""With NUMBA_DISABLE_JIT=1, kernels run as plain Python, so that a debugger can step through them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

INTERPRETED = bool(numba.config.DISABLE_JIT)

_Function = TypeVar("_Function", bound=Callable[..., Any])


def interpreted(function: _Function) -> _Function:
    """The function, with numbers passed as compiled code passes them. Random words wrap around without a warning."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(over="ignore"):
            return _widened(function(*map(_widened, arguments)))

    return cast(_Function, call)


def _widened(value: Any) -> Any:
    """NumPy would go on computing in eight bits, and add truth values by "or"."""
    if type(value) is tuple:
        return tuple(map(_widened, value))
    return value.item() if isinstance(value, np.signedinteger | np.bool_) else value


def debugging_dtype(fields: list[tuple[str, np.dtype[Any]]]) -> np.dtype[np.void]:
    """Its records have their fields as attributes, and their whole numbers are as wide as compiled code makes them."""
    wide = [(name, np.int64 if kind.base.kind == "i" else kind.base, kind.shape) for name, kind in fields]
    return np.dtype((np.record, np.dtype(wide, align=True)))
