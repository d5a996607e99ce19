"""The table as a Parquet file. pyarrow is an extra, so this module is imported only when a file is used."""

import contextlib
import json
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np

from sorry_env import Rules, SorryError
from sorry_env.internal import NO_ROW, needs_extra, parse_json, read_rules, story
from sorry_env.lowlevel import NOBODY, Array, action_buffer

from ..compiled.choices import first_unsound
from ..players.base import choices_from
from ..store.games_file import games_file
from .table import COLUMNS, Table

with needs_extra("data", "a Parquet file"):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

_FORMAT, _VERSION = "sorry-decisions", 1
_KEY = b"sorry"  # in the file's metadata
_GROUP_ROWS, _READ_ROWS = 16_000, 8192
_BUFFER_BYTES = 2**20
_MAY_BE_BLANK = ("card",)


def _widths(rules: Rules) -> dict[str, int]:
    """Of the columns that hold a list in each row."""
    return {"observation": rules.layout.observation_size, "action_mask": rules.layout.action_count}


def _entry_type(name: str) -> Any:
    return pa.string() if COLUMNS[name] is str else pa.from_numpy_dtype(COLUMNS[name])


class TableWriter:
    """Rows are encoded in a thread, while the next games are played."""

    def __init__(self, file: IO[bytes], rules: Rules, seed: int | None) -> None:
        self.rows, self.is_whole, self._widths = 0, False, _widths(rules)
        kinds = {name: _entry_type(name) for name in COLUMNS}
        kinds |= {
            name: pa.list_(pa.field("element", kinds[name], False), width) for name, width in self._widths.items()
        }
        head = {"format": _FORMAT, "version": _VERSION, "rules": rules.to_dict(), "seed": seed}
        self._schema = pa.schema(kinds, {_KEY: json.dumps(head | {"package_version": version("sorry-env")})})
        plain = [name for name in COLUMNS if name not in (*self._widths, "position")]
        # Each write to a Python file would make the thread wait for the interpreter.
        self._buffer = pa.BufferedOutputStream(pa.PythonFile(file, "w"), _BUFFER_BYTES)
        self._writer = pq.ParquetWriter(
            self._buffer,
            self._schema,
            compression="zstd",
            use_dictionary=plain,
            write_statistics=plain,
            write_page_checksum=True,
        )
        self._thread, self._waiting = ThreadPoolExecutor(1), list[Any]()
        self._written: Future[None] | None = None

    def write(self, table: Table) -> None:
        columns = {name: pa.array(table[name].ravel(), _entry_type(name)) for name in COLUMNS}
        for name in self._widths:
            columns[name] = pa.FixedSizeListArray.from_arrays(columns[name], type=self._schema.field(name).type)
        self._waiting.append(pa.table(columns, self._schema))
        self.rows += len(table["action"])
        if sum(map(len, self._waiting)) >= _GROUP_ROWS:
            self._hand_over()

    def close(self) -> None:
        with self._writer, self._thread:
            self._hand_over()
            self._hand_over()  # This waits for the first.
        self._buffer.detach()
        self.is_whole = True

    def _hand_over(self) -> None:
        """Wait for the last rows to be written, and begin on those that came since."""
        if self._written:
            self._written.result()
        waiting, self._waiting = self._waiting, []
        if waiting:
            self._written = self._thread.submit(self._writer.write_table, pa.concat_tables(waiting))


@contextlib.contextmanager
def writing(path: Path, rules: Rules, seed: int | None) -> Iterator[TableWriter]:
    writer = None

    def has_rows() -> bool:
        return bool(writer and writer.is_whole and writer.rows)

    with games_file(path, "wb", has_rows) as file:
        writer = TableWriter(file, rules, seed)
        with contextlib.closing(writer):
            yield writer
        if not writer.rows:
            raise SorryError("these games have no choice to record, since every move was forced")


class TableReader:
    """Reads these columns, also from a file that another program has filtered and saved without our metadata."""

    def __init__(self, path: Path, columns: Collection[str]) -> None:
        self.path, self._columns = path, list(dict.fromkeys([*columns, "position"]))
        with self._opened() as file:
            self.rows, schema = file.metadata.num_rows, file.schema_arrow
            stored = (schema.metadata or {}).get(_KEY)
            head = stored and parse_json(stored, str(path), _FORMAT, _VERSION, SorryError)
            if head and "position" not in (*columns, *schema.names):
                self._columns.remove("position")
            if missing := [name for name in self._columns if name not in schema.names]:
                raise SorryError(f"{path} lacks columns that `sorry record` writes: {', '.join(missing)}")
            if not self.rows:
                raise SorryError(f"{path} has no rows")
            self.rules = read_rules(head.get("rules")) if head else self._first_rules(file)

    def tables(self) -> Iterator[Table]:
        """A few thousand rows at a time."""
        first, rules_texts, widths = 0, set[str](), _widths(self.rules)
        with self._opened() as file:
            for batch in file.iter_batches(_READ_ROWS, columns=self._columns, use_threads=False):
                table = {name: self._column(batch[name], name, widths.get(name)) for name in self._columns}
                self._check(table, first)
                for text in {position.partition(";")[0] for position in table.get("position", ())} - rules_texts:
                    if (rules := self._rules_in(text)) != self.rules:
                        raise SorryError(f"{self.path} has games of both {self.rules} and {rules}; keep them apart")
                    rules_texts.add(text)
                first += len(batch)
                yield table

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            source = self.path.open("rb")
        except OSError as error:
            raise SorryError(f"cannot read {self.path}: {error.strerror}") from None
        try:
            with source:
                yield pq.ParquetFile(source, page_checksum_verification=True)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SorryError(f"{self.path} is cut short, damaged or no Parquet file: {str(error)[:200]}") from None

    def _first_rules(self, file: Any) -> Rules:
        return self._rules_in(self._column(next(file.iter_batches(1, columns=["position"]))[0], "position")[0])

    def _rules_in(self, position: str) -> Rules:
        try:
            return story.rules_in(position)
        except SorryError as error:
            raise SorryError(f"{self.path} has a position that cannot be read: {error}") from None

    def _column(self, values: Any, name: str, width: int | None = None) -> Array:
        try:
            if width and not values.null_count:
                if (widths := pc.unique(pc.list_value_length(values)).to_pylist()) != [width]:
                    found = next(each for each in widths if each != width)
                    raise SorryError(f"{self.path} has {found} numbers in an {name}, but {self.rules} has {width}")
                values = pc.list_flatten(values)
            if values.null_count and name not in _MAY_BE_BLANK:
                raise SorryError(f"{self.path} has a blank in the column {name!r}")
            column = values.cast(_entry_type(name)).to_numpy(zero_copy_only=False, writable=True)
        except pa.ArrowException:
            raise SorryError(f"the column {name!r} of {self.path} cannot hold such values of {values.type}") from None
        return column.reshape(-1, width) if width else column

    def _check(self, table: Table, first: int) -> None:
        rules, actions = self.rules, table["action"]
        ranges = {
            "seat": (0, rules.players - 1), "winner": (NOBODY, rules.sides - 1), "choices_left": (0, 2**31),
            "action": (0, rules.layout.action_count - 1), "return": (-1e6, 1e6), "lead": (-1e6, 1e6),
            "turn": (1, 2**31), "game_turns": (0, 2**31), "deal": (0, 2**53),
        }  # fmt: skip
        for name, (low, high) in ranges.items():
            if name in table and not (fits := (low <= table[name]) & (table[name] <= high)).all():
                row = int(fits.argmin())
                raise SorryError(f"row {first + row:,} of {self.path} has {table[name][row]} for its {name}")
        if not (allowed := table["action_mask"][np.arange(len(actions)), actions]).all():
            row = int(allowed.argmin())
            raise SorryError(f"row {first + row:,} of {self.path} has the action {actions[row]}, outside its mask")
        choices = choices_from(rules, table["observation"], table["action_mask"])
        if (row := first_unsound(choices, action_buffer(rules))) != NO_ROW:
            fault = f"an observation or a mask that no game of {rules} gives"
            raise SorryError(f"row {first + row:,} of {self.path} has {fault}")
