"""The folders that a match fills: its first games as replays, and isolated entrants' output and first failures."""

import itertools
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path

from sorry_env.internal import check_writable, naming_full_disk, printable, write_atomically

from ..outcomes import Outcomes, replay_of
from ..plan import Seating
from ..result import Result

MAX_REPLAYS = 100_000
MAX_LOG_BYTES = 5_000_000
_FULL = b"[the log is full]\n"


def _set_aside(folder: Path, pattern: str) -> None:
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
            _set_aside(self._folder, r"game-\d{5}\.json")
        for row in range(min(games, self._count - begin)):
            names = self._result._names_by_seat
            replay = replay_of(self._result.rules, seating, outcomes, row, outcomes.actions[row], names)
            replay.save(self._folder / f"game-{begin + row:05}.json")


class LogWriter:
    """Without a folder, a temporary one is made when there is something to keep."""

    def __init__(self, folder: Path | None, result: Result) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder / "1.log")
        self._folder, self._result = folder, result
        self._sizes, self._saved = Counter[int](), set[int]()

    def write(self, output: dict[int, str]) -> None:
        for agent, text in output.items():
            if (room := MAX_LOG_BYTES - len(_FULL) - self._sizes[agent]) >= 0:
                content = (printable(text, lines=True) + "\n").encode()
                self._sizes[agent] += len(content)
                if len(content) > room:
                    content = content[:room].decode(errors="ignore").encode() + _FULL
                with naming_full_disk(path := self._path(agent, ".log")), path.open("ab") as file:
                    file.write(content)
        for agent in self._result._first_failures.keys() - self._saved:
            self._saved.add(agent)
            failure = self._result._first_failures[agent]
            write_atomically(self._path(agent, "-failure.txt"), printable(str(failure), lines=True) + "\n")
            if failure.replay:
                failure.replay.save(self._path(agent, "-failure.json"))

    def _path(self, agent: int, ending: str) -> Path:
        if not self._result.logs:
            self._result.logs = self._folder or Path(tempfile.mkdtemp(prefix="arena-logs-"))
            _set_aside(self._result.logs, r"\d{3,4}-[\w-]*(\.log|-failure\.txt|-failure\.json)")
        name = re.sub(r"[^A-Za-z0-9]+", "-", self._result.names[agent])[-40:].strip("-")
        return self._result.logs / f"{agent + 1:03}-{name}{ending}"
