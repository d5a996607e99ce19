"""A recipe's start positions: games that are saved or written as text, or a function that makes them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sorry_env import Game, SorryError
from sorry_env.internal import as_path, explained, read_text, shown, tidy, write_atomically

from ..spec import CodeName, code_name, import_named
from .settings import RecipeError
from .trust import Given, stands_for_object

# None is an ordinary new game.
StartPositions = Sequence[Game | None] | Callable[[np.random.Generator], Game | None]

_NEW = "new"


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


def load_positions(names: Sequence[str], given: Given) -> StartPositions:
    if len(names) == 1 and stands_for_object(names[0]):
        return given.object_for(names[0], "start_positions")
    if not any(stands_for_object(name) or code_name(name) for name in names):
        return [game for name in names for game in _games_named(name)]
    if len(names) > 1:
        raise RecipeError("start_positions takes a list of games, or one function alone")
    given.check_trusted(names[0])
    code = code_name(names[0])
    assert code
    return _NamedFunction(code)


def write_positions(path: Path, games: Sequence[Game | None]) -> None:
    write_atomically(path, "".join(f"{game.to_json() if game else _NEW}\n" for game in games))


def read_kept_positions(path: Path) -> list[Game | None]:
    """Our own copy has no limit on its size."""
    return _games_in(path.read_text("utf-8", "replace"), path)


def _games_named(name: str) -> list[Game | None]:
    if os.path.isfile(path := as_path(name, "a start position")) and tidy(name) != _NEW:
        return _games_in(read_text(path, RecipeError), path)
    try:
        return [_game(name)]
    except SorryError as error:
        raise RecipeError(f"the start position {shown(name)} is neither a file nor a game: {error}") from None


def _games_in(text: str, path: Path) -> list[Game | None]:
    """One saved game over many lines, or a game on each."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise RecipeError(f"{path} is empty")
    spread = lines[0][1].strip().startswith("{") and not lines[0][1].strip().endswith("}")
    games = []
    for number, line in [(1, text)] if spread else lines:
        try:
            games.append(_game(line))
        except SorryError as error:
            raise RecipeError(f"{path}, line {number}: {error}") from None
    return games


def _game(text: str) -> Game | None:
    if tidy(text) == _NEW:
        return None
    return Game.from_json(text) if text.strip().startswith("{") else Game.from_text(text, resolve_chance=False)
