"""The CSV of games: a row for each, with all that is needed to play it again."""

import csv
import json
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeVar

from sorry_env import Game, SorryError
from sorry_env._agents import AgentLike
from sorry_env._inputs import shown, tidy
from sorry_env.replay import choice_of
from sorry_env.rules import read_rules

from ..loading import load
from .entrants import admit
from .plan import Seating
from .play import Outcomes
from .result import Result

_Value = TypeVar("_Value")
_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(name: str) -> str:
    """A spreadsheet would run a name such as =SUM(A1), but takes one after an apostrophe as text."""
    return f"'{name}" if name.lstrip(" \n").startswith(_FORMULA_STARTS) else name


class GamesWriter:
    def __init__(self, file: IO[str], result: Result) -> None:
        self._writer, self._result = csv.writer(file), result
        self._rules = json.dumps(result.rules.to_dict())
        columns = [f"{kind}_{side}" for kind in ("agent", "score", "luck") for side in range(result.rules.sides)]
        self._writer.writerow(["version", "game", "seed", "first", "winner", "turns", *columns, "rules"])

    def write(self, seating: Seating, outcomes: Outcomes, games: int) -> None:
        """The `games` that the result has just counted."""
        names, begin = [as_text(name) for name in self._result.names], self._result.games - games
        for row in range(games):
            winner = outcomes.winners[row]
            self._writer.writerow(
                # A spreadsheet would round the seed if it looked like a number.
                [_VERSION, begin + row, f"0x{seating.seeds[row]:016x}", seating.firsts[row],
                 winner if winner >= 0 else "", outcomes.turns[row],
                 *(names[agent] for agent in seating.owners[row]), *outcomes.scores[row],
                 *(outcomes.luck[row].round(4) if self._result.referee else [""] * len(outcomes.luck[row])),
                 self._rules]
            )  # fmt: skip


def play_again(
    row: Mapping[str, Any], agents: Mapping[str, AgentLike] | None = None, *, deterministic: bool = True
) -> list[Game]:
    """The positions of the game in a row of the CSV (as `csv.DictReader` gives it), from the deal to the end.

    Built-in agents and checkpoints are loaded by their names. Give your own in `agents`: a file never names code.
    """
    if not isinstance(row, Mapping):
        raise SorryError(f"a row of the arena's CSV maps its columns to their text, unlike {shown(row)}")
    # A spreadsheet may leave a byte-order mark before the first heading.
    cells = {tidy(column).lstrip("\ufeff"): cell for column, cell in row.items()}
    if (version := _cell(cells, "version", int)) != _VERSION:
        raise SorryError(f"the row has format version {shown(version)}; this sorry-env reads {_VERSION}")
    rules = read_rules(_cell(cells, "rules", json.loads))
    game = Game(rules, _cell(cells, "seed", lambda text: int(text, 0)), _cell(cells, "first", int))
    names = [_cell(cells, f"agent_{side}", str).removeprefix("'") for side in range(rules.sides)]
    given = dict(admit(agents, rules, deterministic)) if agents else {}
    players = [
        given.get(name) or load(_without_number(name), rules, deterministic=deterministic, trust=False)
        for name in names
    ]
    positions = [game.copy()]
    while not game.over:
        game.step(choice_of(players[rules.side_of_seat[game.player]], game))
        positions.append(game.copy())
    return positions


def _cell(cells: Mapping[str, Any], column: str, parse: Callable[[str], _Value]) -> _Value:
    if cells.get(column) is None:
        raise SorryError(f"this is not a row of the arena's CSV: it has no {column!r} among {shown(list(cells))}")
    try:
        return parse(str(cells[column]))
    except (ValueError, RecursionError):
        raise SorryError(f"the row is damaged: its {column} cannot be {shown(cells[column])}") from None


def _without_number(name: str) -> str:
    stem, _, number = name.rpartition(" #")
    return stem if stem and number.isdigit() else name
