"""A recipe's start positions: games that are saved or written as text, or a function that makes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sorry_env import Game
from sorry_env.internal import StartPositions, explained

from ..errors import RecipeError
from ..spec import Kind, parse
from ..store.positions import games_named
from ..user_code import CodeName, import_named
from .trust import CallerInput


class _NamedFunction:
    """It travels to a worker as its name."""

    def __init__(self, code: CodeName) -> None:
        self._code, (self._function, _) = code.absolute(), import_named(code)
        if not callable(self._function):
            raise RecipeError(f"{code} must be a function from a NumPy generator to a Game")

    def __call__(self, random: np.random.Generator) -> Game | None:
        try:
            return self._function(random)
        except (Exception, SystemExit) as error:
            raise RecipeError(f"{self._code} failed: {explained(error)}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._code,)


def load_positions(names: Sequence[str], given: CallerInput) -> StartPositions:
    first, *more = specs = [parse(name) for name in names]
    if not any(spec.kind in (Kind.CODE, Kind.OBJECT) for spec in specs):
        return games_named(names)
    if more or first.search:
        raise RecipeError("start_positions takes a list of games, or one function alone")
    given.check_trusted(first)
    return _NamedFunction(first.code) if first.code else given.object_for(first.name, "start_positions")
