"""Functions that each game implements in its own way. The first argument, a game's record, picks the version.

In compiled code the choice is made while compiling, so it costs nothing, and a loop written once serves every game.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from ..errors import SorryError
from . import OPTIONS, callees
from .cache import note_callee

_Function = TypeVar("_Function", bound=Callable[..., Any])
_State = np.dtype[np.void]

# By function, then by the dtype of the game's record. None stands for every game without a version of its own.
_versions: dict[Callable[..., Any], dict[_State | None, Callable[..., Any]]] = {}


def per_game(signature: _Function) -> _Function:
    """A decorator that declares a function whose versions are added with `implements`.

    Args:
        signature: Gives the name, parameters and docstring. Its body is never run. Its first parameter is a game's
            record, which picks the version.

    Returns:
        A function for Python and compiled code alike. For a game that has no version, it raises SorryError.
    """
    versions: dict[_State | None, Callable[..., Any]] = {}

    def version_for(state: _State) -> Callable[..., Any]:
        if not (version := versions.get(state, versions.get(None))):
            raise SorryError(f"{signature.__name__} has no version for the game with the fields {state.names}")
        return version

    @functools.wraps(signature)
    def call(game: Any, *arguments: Any) -> Any:
        return version_for(game.dtype)(game, *arguments)

    def version_for_type(game: Any) -> Callable[..., Any]:
        known = (state for state in versions if state is not None and numba.from_dtype(state) == game)
        return version_for(next(known, game.dtype))

    if callees.AVAILABLE:
        router = vars(call)["_router"] = callees.Router(signature.__name__, version_for_type)
        vars(call)["_numba_type_"] = numba.types.Dispatcher(router)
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
        if _versions[declared].setdefault(state, version) is not version:
            raise SorryError(f"{declared.__name__} already has a version for this record; each game needs its own")
        if state is not None:
            note_callee(state, declared, version)
        return version

    return register
