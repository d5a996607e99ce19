"""What isolated entrants print, and their first failures, in files of their own."""

import re
import tempfile
from collections import Counter
from pathlib import Path

from sorry_env.internal import check_writable, printable, write_atomically

from .replays import set_aside
from .result import Result

MAX_LOG_LETTERS = 5_000_000


class Logs:
    """Without a folder, a temporary one is made when there is something to keep."""

    def __init__(self, folder: Path | None, result: Result) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder / "1.log")
        self._folder, self._result = folder, result
        self._letters, self._saved = Counter[int](), set[int]()

    def write(self, output: dict[int, str]) -> None:
        for agent, text in output.items():
            if (left := MAX_LOG_LETTERS - self._letters[agent]) > 0:
                self._letters[agent] += len(text)
                with self._path(agent, ".log").open("a", encoding="utf-8") as file:
                    file.write(printable(text[:left], lines=True) + "\n" + "[the log is full]\n" * (len(text) >= left))
        for agent in self._result._first_failures.keys() - self._saved:
            self._saved.add(agent)
            failure = self._result._first_failures[agent]
            write_atomically(self._path(agent, "-failure.txt"), printable(str(failure), lines=True) + "\n")
            if failure.replay:
                failure.replay.save(self._path(agent, "-failure.json"))

    def _path(self, agent: int, ending: str) -> Path:
        if not self._result.logs:
            self._result.logs = self._folder or Path(tempfile.mkdtemp(prefix="arena-logs-"))
            set_aside(self._result.logs, r"\d{3,4}-[\w-]*(\.log|-failure\.txt|-failure\.json)")
        name = re.sub(r"[^A-Za-z0-9]+", "-", self._result.names[agent])[-40:].strip("-")
        return self._result.logs / f"{agent + 1:03}-{name}{ending}"
