"""What `train` returns."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import arena
from ..loading import checkpoints_in
from .folder import Row, RunFolder
from .run import Run


@dataclass(frozen=True)
class TrainedRun:
    """It serves wherever its folder's path does: as an agent, as `init` and as `resume`.

    Attributes:
        folder: The run folder.
        best: The checkpoint that the folder stands for: the best, or the latest of a run that was stopped. None if
            it was stopped before its first update.
        result: The best checkpoint's final match; None if the run was stopped or `evaluation.final_games` is 0.
        progress: The rows of progress.csv, with NaN for a blank.
        finished: Whether it trained for all its steps.
    """

    folder: Path
    best: Path | None
    result: arena.Result | None
    progress: list[Row] = field(repr=False)
    finished: bool

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


@dataclass(frozen=True)
class TrainedSeeds:
    """It serves as its folder's path in the arena and as `resume`.

    Attributes:
        folder: It holds a run folder `seed-N` for each seed.
        runs: By seed.
        summary: What summary.json holds: `seeds`, `win_rates`, `mean`, `standard_deviation`, `low` and `high`.
    """

    folder: Path
    runs: dict[int, TrainedRun] = field(repr=False)
    summary: dict[str, Any]

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


def trained(run: Run, result: arena.Result | None, path: Path | None = None) -> TrainedRun:
    """`path` is where the run's folder belongs, if it was trained elsewhere."""
    folder = RunFolder(path) if path else run.folder
    best = folder.best if run.finished or folder.best.exists() else max(checkpoints_in(folder.path), default=None)
    return TrainedRun(folder.path, best, result, run.log, run.finished)
