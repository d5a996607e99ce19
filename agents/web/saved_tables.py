"""The folder of saved tables, and the few tables and reviews that stay in memory."""

import json
import re
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from sorry_env import PositionError, SorryError
from sorry_env.internal import read_text, write_atomically

from ..store.saved_table import SavedSeat, SavedTable, Summary
from .table import Table

MAX_KEPT = 32
MAX_TABLES = 1000
_KEY = re.compile(r"[0-9a-f]{16}")
_Kept = TypeVar("_Kept")
_Stamp = tuple[int, ...] | None  # It changes with a file, and is None if there is none.


class GoneError(SorryError):
    """The game or review is not kept."""


def new_key() -> str:
    """One that cannot be guessed."""
    return secrets.token_hex(8)


def as_saved(table: Table) -> SavedTable:
    seats = [SavedSeat(seat.name, seat.source) for seat in table.seats]
    summary, start = Summary(table.game.turns, table.outcome), json.loads(table.start.to_json())
    return SavedTable(seats, summary, table.version, start, list(table.recording.events), table.late)


class Recent(Generic[_Kept]):
    """Holds `MAX_KEPT` things. The one unused for longest makes room."""

    def __init__(self) -> None:
        self._things, self._lock = OrderedDict[str, _Kept](), threading.Lock()

    def keep(self, key: str, thing: _Kept) -> None:
        with self._lock:
            self._things[key] = thing
            self._things.move_to_end(key)
            if len(self._things) > MAX_KEPT:
                self._things.popitem(last=False)

    def drop(self, key: str) -> None:
        with self._lock:
            self._things.pop(key, None)

    def get(self, key: str) -> _Kept | None:
        if (thing := self._things.get(key)) is not None:
            self.keep(key, thing)
        return thing


class Tables:
    """Each table is a file, which only `delete` removes. The caller lets one request at a time at a table."""

    def __init__(self, folder: Path, reopen: Callable[[SavedTable], Table]) -> None:
        self.folder, self._reopen = folder, reopen
        self._recent = Recent[tuple[Table, _Stamp]]()  # each with its file as this server last saw it
        self._unsaved: dict[str, Table] = {}  # These must not leave memory.

    def add(self, table: Table) -> str:
        if len(self.all_keys()) >= MAX_TABLES:
            raise SorryError(f"there are {MAX_TABLES:,} saved games, which is the limit; delete some on the start page")
        key = new_key()
        self.save(key, table)
        return key

    def save(self, key: str, table: Table) -> None:
        """If that fails the game goes on, and its page says so."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._path(key), as_saved(table).to_json(), follow_links=False)
        except (OSError, SorryError) as error:
            reason = getattr(error, "strerror", None) or error
            table.warning = f"This game cannot be saved in {self.folder} ({reason}). It is lost if the server stops."
            self._unsaved[key] = table
        else:
            table.warning = None
            self._recent.keep(key, (table, self._stamp(key)))
            self._unsaved.pop(key, None)

    def __getitem__(self, key: str) -> Table:
        if key in self._unsaved:
            return self._unsaved[key]
        table, seen = self._recent.get(key) or (None, None)
        stamp = self._stamp(key)
        if table is None or stamp != seen:  # Another server may share the folder, and have played on.
            table = self._reopen(self._read(key))
            self._recent.keep(key, (table, stamp))
        return table

    def in_memory(self, key: str) -> Table | None:
        return self._unsaved.get(key) or (self._recent.get(key) or (None, None))[0]

    def saved(self, key: str) -> SavedTable:
        """What is known of a table, without loading its agents."""
        return as_saved(table) if (table := self._unsaved.get(key)) else self._read(key)

    def changed_at(self, key: str) -> float | None:
        """In seconds since 1970; None if it was never saved."""
        return stamp[0] / 1e9 if (stamp := self._stamp(key)) else None

    def all_keys(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.json") if _KEY.fullmatch(path.stem)} | set(self._unsaved)

    def delete(self, key: str) -> None:
        try:
            self._path(key).unlink(missing_ok=True)
        except OSError as error:
            raise SorryError(f"cannot delete {error.filename}: {error.strerror}") from None
        self._recent.drop(key)
        self._unsaved.pop(key, None)

    def _read(self, key: str) -> SavedTable:
        if not self._stamp(key):
            raise GoneError(f"that game is gone: it was deleted, or is kept in another folder than {self.folder}")
        return SavedTable.from_json(read_text(self._path(key), PositionError))

    def _path(self, key: str) -> Path:
        if not _KEY.fullmatch(key):
            raise GoneError("that game is gone, or never was")
        return self.folder / f"{key}.json"

    def _stamp(self, key: str) -> _Stamp:
        try:
            status = self._path(key).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino
