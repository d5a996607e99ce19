"""The CSV of games: a row for each, with all that is needed to play it again."""

import contextlib
import csv
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sorry_env.internal import is_stream, open_atomically

from .entrants import Entrant
from .outcomes import FORFEITS, Outcomes
from .plan import Seating
from .result import Result

VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(name: str) -> str:
    """A spreadsheet would run a name such as =SUM(A1), but takes one after an apostrophe as text."""
    return f"'{name}" if name.lstrip(" \n").startswith(_FORMULA_STARTS) else name


def short_digest(entrant: Entrant) -> str:
    """Of its weights, if it has any."""
    return f"0x{digest[:12]}" if (digest := entrant.details.get("digest")) else ""


@contextlib.contextmanager
def games_file(path: Path, result: Result) -> Iterator[IO[str]]:
    """After Ctrl-C the file has the games that were counted. After an error they go to NAME.partial.csv."""
    stopped = None
    with open_atomically(path) as file:
        try:
            yield file
        except KeyboardInterrupt as stop:
            if not result.games:
                raise
            stopped = stop
        except Exception as error:
            if result.games and not is_stream(path):
                with contextlib.suppress(OSError), open(file.name, "rb") as rows:
                    file.flush()
                    with open_atomically(partial := path.with_suffix(f".partial{path.suffix}"), "wb") as copy:
                        shutil.copyfileobj(rows, copy)
                    error.add_note(f"The games that were finished are in {partial}")
            raise
    if stopped:
        raise stopped


class GamesWriter:
    """After the usual columns come those that this match needs: for nets, for sampling and for isolation."""

    def __init__(self, file: IO[str], result: Result, entrants: list[Entrant]) -> None:
        self._writer, self._result = csv.writer(file), result
        self._rules, self._names = json.dumps(result.rules.to_dict()), [as_text(name) for name in result.names]
        by_agent: dict[str, list[object]] = {
            "digest": [short_digest(entrant) for entrant in entrants],
            "sampled": [int(entrant.details.get("deterministic") is False) for entrant in entrants],
            "isolated": [int(entrant.isolated) for entrant in entrants],
        }
        self._by_agent = {kind: values for kind, values in by_agent.items() if any(values)}
        self._forfeits, sides = "isolated" in self._by_agent, range(result.rules.sides)
        usual = [f"{kind}_{side}" for kind in ("agent", "score", "luck") for side in sides]
        more = [f"{kind}_{side}" for kind in [*self._by_agent, *["forfeit"] * self._forfeits] for side in sides]
        more += ["moves"] * self._forfeits
        self._writer.writerow(["version", "game", "seed", "first", "winner", "turns", *usual, "rules", *more])

    def write(self, seating: Seating, outcomes: Outcomes, games: int) -> None:
        """The `games` that the result has just counted."""
        for row in range(games):
            winner, owners, forfeits = outcomes.winners[row], seating.owners[row], outcomes.forfeits[row]
            more = [values[agent] for values in self._by_agent.values() for agent in owners]
            if self._forfeits:
                more += [*(FORFEITS[kind] for kind in forfeits), outcomes.moves[row] if forfeits.any() else ""]
            self._writer.writerow(
                # A spreadsheet would round the seed if it looked like a number.
                [VERSION, seating.numbers[row], f"0x{seating.seeds[row]:016x}", seating.firsts[row],
                 winner if winner >= 0 else "", outcomes.turns[row],
                 *(self._names[agent] for agent in owners), *outcomes.scores[row],
                 *(outcomes.luck[row].round(4) if self._result.referee else [""] * len(owners)),
                 self._rules, *more]
            )  # fmt: skip
