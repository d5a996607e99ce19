"""`jit`: numba with this project's options. No other package imports numba, and only this file checks its version.

numba does not promise to keep its internals, so they are used only where `TESTED` holds: all of `compiler.py`, and the
instructions of `vectors.py`. Elsewhere plain `numba.njit` plays the same games.
"""

from __future__ import annotations

import re
import threading
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numba

from .cache import compiled_folder as compiled_folder
from .cache import source_hash as source_hash
from .interpreted import INTERPRETED, interpreted

_Function = TypeVar("_Function", bound=Callable[..., Any])

REQUIREMENT = "numba>=0.61.2,<0.69"  # as in pyproject.toml
TESTED = (0, 61, 2) <= tuple(map(int, re.findall(r"\d+", numba.__version__))) < (0, 69)

# An option that is left out would be taken from whichever caller is compiled first.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": False}

if TESTED:
    from . import compiler
elif not INTERPRETED:
    warnings.warn(
        f"sorry-env is not tested with numba {numba.__version__}, so every run compiles anew and the games are slower. "
        f'To mend that: pip install "{REQUIREMENT}"',
        stacklevel=1,
    )


def jit(function: _Function) -> _Function:
    """A decorator that compiles a function with numba at its first call, and keeps the result on disk.

    Args:
        function: It must allocate no arrays. The cache follows its code, its constants and its callees. It is
            compiled in every run if it reaches what the cache cannot follow, such as a function of `numba.njit`.

    Returns:
        A function for Python and compiled code alike. It releases the GIL.
    """
    return _compile_lazily(function, OPTIONS)


def jit_inline(function: _Function) -> _Function:
    """As `jit`, but copied into its callers. That slows compiling, so it is for the few calls of every step."""
    return _compile_lazily(function, OPTIONS, inline=True)


def jit_math(function: _Function) -> _Function:
    """As `jit`, but sums of floats may be reordered, so that loops over them use vector instructions."""
    return _compile_lazily(function, OPTIONS | {"fastmath": {"reassoc", "contract", "nsz"}})


def _compile_lazily(function: _Function, options: dict[str, Any], inline: bool = False) -> _Function:
    if INTERPRETED:
        return interpreted(function)
    return compiler.njit(function, options, inline) if TESTED else numba.njit(**options)(function)


def on_compiling(listener: Callable[[bool], None]) -> None:
    """Calls `listener` with True when numba begins to compile or load any function, and with False when all is done."""
    from numba.core import event  # numba documents this, so it serves on every version.

    class Outermost(event.Listener):  # type: ignore[misc]
        depth, lock = 0, threading.Lock()

        def on_start(self, _: object) -> None:
            with self.lock:
                self.depth += 1
                if self.depth == 1:
                    listener(True)

        def on_end(self, _: object) -> None:
            with self.lock:
                self.depth -= 1
                if self.depth == 0:
                    listener(False)

    event.register("numba:compiler_lock", Outermost())
