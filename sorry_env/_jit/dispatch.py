"""Functions that each game implements in its own way. The first argument, a game's record, picks the version.

In compiled code the choice is made while compiling, so it costs nothing, and a loop written once serves every game.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from ..errors import SorryError
from . import OPTIONS, TESTED
from .cache import Versions

_Function = TypeVar("_Function", bound=Callable[..., Any])
_State = np.dtype[np.void]

_versions: dict[Callable[..., Any], Versions] = {}


def per_game(signature: _Function) -> _Function:
    """A decorator that declares a function whose versions are added with `implements`.

    Args:
        signature: Gives the name, parameters and docstring. Its body is never run. Its first parameter is a game's
            record, which picks the version.

    Returns:
        A function for Python and compiled code alike. For a game that has no version, it raises SorryError.
    """
    versions = Versions()

    def version_for(state: _State) -> Callable[..., Any]:
        if not (version := versions.by_state.get(state, versions.by_state.get(None))):
            raise SorryError(f"{signature.__name__} has no version for the game with the fields {state.names}")
        return version

    @functools.wraps(signature)
    def call(game: Any, *arguments: Any) -> Any:
        return version_for(game.dtype)(game, *arguments)

    def version_for_type(game: Any) -> Callable[..., Any]:
        known = (state for state in versions.by_state if state is not None and numba.from_dtype(state) == game)
        return version_for(next(known, game.dtype))

    if TESTED:
        from .compiler import route

        route(call, versions, version_for_type)
    else:

        @overload(call, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
        def compile_call(game: Any, *arguments: Any) -> Any:
            version = version_for_type(game)
            return lambda game, *arguments: version(game, *arguments)

    _versions[call] = versions
    return cast(_Function, call)


def implements(declared: Callable[..., Any], state: _State | None = None) -> Callable[[_Function], _Function]:
    """A decorator that makes a compiled function one game's version of another.

    Args:
        declared: A function made by `per_game`.
        state: The dtype of the game's record. None makes it the version for all games that have no other.

    Raises:
        SorryError: That record has a version already.
    """

    def register(version: _Function) -> _Function:
        if not _versions[declared].add(state, version):
            raise SorryError(f"{declared.__name__} already has a version for this record; each game needs its own")
        return version

    return register
