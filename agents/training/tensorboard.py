"""The log for TensorBoard, by the standard writer, which experiment trackers follow."""

import contextlib
import importlib
import importlib.util
import math
import numbers
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import TensorBoardOutputFormat

from ..store.run_folder import Row


def tag_of(name: str) -> str:
    """What a callback records must not be taken for a column of the log."""
    return name if "/" in name else f"custom/{name}"


class TensorBoardLog(TensorBoardOutputFormat):
    """Without TensorBoard it writes nothing. A failure gives one warning, and the run goes on."""

    def __init__(self, folder: Path, first_step: int) -> None:
        """Whatever the run logged from `first_step` on before it was killed is hidden."""
        self.working = importlib.util.find_spec("tensorboard") is not None
        if self.working:
            with self._surviving():
                super().__init__(str(folder))
                events = importlib.import_module("tensorboard.compat.proto.event_pb2")
                assert self.writer.file_writer
                self.writer.file_writer.add_event(events.Event(session_log={"status": "START"}), first_step)

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        """For the Stable-Baselines3 logger."""
        values, excluded = ({tag_of(name): each[name] for name in each} for each in (key_values, key_excluded))
        for tag in [tag for tag, value in values.items() if not isinstance(value, numbers.Real) and self.working]:
            try:  # Alone, so that a picture or an array that cannot be written costs no curve.
                super().write({tag: values.pop(tag)}, {tag: excluded.pop(tag)}, step)
            except Exception as error:
                warnings.warn(f"TensorBoard cannot show {tag}: {type(error).__name__}: {error}", stacklevel=1)
        self._write(values, excluded, step)

    def write_row(self, row: Row) -> None:
        figures = {name: row[name] for name in row if name != "steps" and "/" not in name and not math.isnan(row[name])}
        self._write(figures, dict.fromkeys(figures, ()), int(row["steps"]))

    def close(self) -> None:
        if hasattr(self, "writer"):
            with self._surviving():
                super().close()

    def _write(self, values: dict[str, Any], excluded: dict[str, tuple[str, ...]], step: int) -> None:
        if self.working:
            with self._surviving():
                super().write(values, excluded, step)

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A broken install can fail in any way.
            if self.working:
                warnings.warn(f"training goes on without TensorBoard: {type(error).__name__}: {error}", stacklevel=1)
            self.working = False
