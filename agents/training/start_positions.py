"""A recipe's start positions: games that are saved or written as text, or a function that makes them."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sorry_env import Game, SorryError
from sorry_env.internal import StartPositions, as_path, explained, read_text, shown, tidy, write_atomically

from ..errors import RecipeError
from ..spec import Kind, parse
from ..user_code import CodeName, import_named
from .trust import CallerInput

MAX_POSITIONS = 25_000  # Each takes half a millisecond to read, and a kilobyte in the run folder.
_NEW = "new"  # an ordinary new game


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
        games: list[Game | None] = []
        for name in names:
            games += _games_named(name, room=MAX_POSITIONS - len(games))
        return games
    if more or first.search:
        raise RecipeError("start_positions takes a list of games, or one function alone")
    given.check_trusted(first)
    return _NamedFunction(first.code) if first.code else given.object_for(first.name, "start_positions")


def write_positions(path: Path, games: Sequence[Game | None]) -> None:
    write_atomically(path, "".join(f"{game.to_json() if game else _NEW}\n" for game in games), follow_links=False)


def read_kept_positions(path: Path) -> list[Game | None]:
    """Our own copy has no limit on its size."""
    return _games_in(path.read_text("utf-8", "replace"), path)


def _games_named(name: str, room: int) -> list[Game | None]:
    if os.path.isfile(path := as_path(name, "a start position")) and tidy(name) != _NEW:
        return _games_in(read_text(path, RecipeError), path, room)
    try:
        return [_game(name)]
    except SorryError as error:
        raise RecipeError(f"the start position {shown(name)} is neither a file nor a game: {error}") from None


def _games_in(text: str, path: Path, room: float = math.inf) -> list[Game | None]:
    """One saved game over many lines, or a game on each."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise RecipeError(f"{path} is empty")
    spread = lines[0][1].strip().startswith("{") and not lines[0][1].strip().endswith("}")
    if not spread and len(lines) > room:
        raise RecipeError(
            f"{path} has {len(lines):,} positions, and a run takes {MAX_POSITIONS:,} in all; for more, give "
            'start_positions a function that picks one, as "file.py:function"'
        )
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
