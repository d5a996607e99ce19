"""The log for TensorBoard, if that is installed. Its own writers use a thread, whose failure would end the run."""

import importlib
import importlib.util
import math
import secrets
import time
import warnings
from pathlib import Path
from typing import Any

from ..store.run_folder import Row


class TensorBoardLog:
    def __init__(self, folder: Path, first_step: int) -> None:
        """Whatever an earlier session logged from `first_step` on was lost with it, and is hidden."""
        self._path = folder / f"events.out.tfevents.{time.time():017.6f}.{secrets.token_hex(4)}"
        self._working = importlib.util.find_spec("tensorboard") is not None
        self._append({"file_version": "brain.Event:2"}, {"step": first_step, "session_log": {"status": "START"}})

    def write(self, row: Row) -> None:
        figures = {name: value for name, value in row.items() if name != "steps" and not math.isnan(value)}
        values = [{"tag": name, "simple_value": value} for name, value in figures.items()]
        self._append({"step": int(row["steps"]), "summary": {"value": values}})

    def _append(self, *events: dict[str, Any]) -> None:
        if not self._working:
            return
        try:
            protos = importlib.import_module("tensorboard.compat.proto.event_pb2")
            records = importlib.import_module("tensorboard.summary.writer.record_writer")
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                for event in events:
                    records.RecordWriter(file).write(protos.Event(wall_time=time.time(), **event).SerializeToString())
        except Exception as error:  # A broken install can fail in any way.
            self._working = False
            warnings.warn(f"training goes on without TensorBoard: {type(error).__name__}: {error}", stacklevel=1)
