"""Files of start positions, which runs and matches take: a saved game, a position's text or "new" on each line."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from sorry_env import Game, SorryError
from sorry_env.internal import as_path, read_text, shown, tidy, write_atomically

from ..errors import RecipeError

MAX_POSITIONS = 25_000  # Each takes half a millisecond to read, and a kilobyte in the run folder.
_NEW = "new"  # an ordinary new game


def games_named(names: Sequence[str]) -> list[Game | None]:
    """Each name is a file, or one line of such a file."""
    games: list[Game | None] = []
    for name in names:
        games += _games_named(name, room=MAX_POSITIONS - len(games))
    return games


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
            f"{path} has {len(lines):,} positions, and the limit is {MAX_POSITIONS:,} in all; a run that needs more "
            'can take a function that picks one, as "file.py:function"'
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
