"""Saving the first games of a match as replays."""

import itertools
import re
import warnings
from pathlib import Path

from sorry_env.internal import check_writable

from .outcomes import Outcomes, replay_of
from .plan import Seating
from .result import Result

MAX_REPLAYS = 100_000


def set_aside(folder: Path, pattern: str) -> None:
    """Move an earlier match's files to a folder of their own, so that two matches never mix."""
    if earlier := [path for path in folder.iterdir() if re.fullmatch(pattern, path.name)]:
        aside = next(path for number in itertools.count(1) if not (path := folder / f"earlier-{number}").exists())
        aside.mkdir()
        for path in earlier:
            path.rename(aside / path.name)
        warnings.warn(f"the files of an earlier match in {folder} are now in {aside}", stacklevel=1)


class ReplayWriter:
    def __init__(self, folder: Path, count: int, result: Result) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        check_writable(folder / "game-00000.json")
        self._folder, self._count, self._result = folder, count, result

    def write(self, seating: Seating, outcomes: Outcomes, games: int) -> None:
        begin = int(seating.numbers[0])
        if not begin:
            set_aside(self._folder, r"game-\d{5}\.json")
        for row in range(min(games, self._count - begin)):
            replay = replay_of(self._result.rules, seating, outcomes, row, outcomes.actions[row], self._result.names)
            replay.save(self._folder / f"game-{begin + row:05}.json")
