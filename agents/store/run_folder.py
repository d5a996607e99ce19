"""The layout of a run folder.

Every file in it is written whole or not at all, so a run may be killed at any moment. Nothing is written through a link
in it, for the folder may be a copy made of links, as in a model hub's cache.
"""

import contextlib
import csv
import errno
import io
import itertools
import math
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from sorry_env import SorryError
from sorry_env.internal import listed, write_atomically

from ..errors import RecipeError
from .checkpoints import SUFFIX, Checkpoint, Tensors, read_tensors, write_tensors

_CHECKPOINTS, _STEPS, _LOCK = "checkpoints", f"step-*{SUFFIX}", ".lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # as NFS and Lustre can answer
_LEASE, _LEASE_SECONDS = ".lease", 20.0
_STATE_FORMAT = "sorry-run"

Row = dict[str, float]  # of the log


class RunFolder:
    """Where everything of a run lies. A folder of seeds is one too: it has `seeds`, `summary` and `curve`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.toml"
        self.best = path / f"best{SUFFIX}"
        self.result = path / "result.json"
        self.curve = path / "curve.png"
        self.summary = path / "summary.json"
        self.tensorboard = path / "tensorboard"
        self.inputs = path / "inputs"
        self.start_positions = self.inputs / "start_positions.jsonl"
        self.demonstrations = self.inputs / "init.parquet"
        self._log = path / "progress.csv"
        self._resume_file = path / f"resume{SUFFIX}"

    def checkpoint_path(self, steps: int) -> Path:
        return self.path / _CHECKPOINTS / f"step-{steps:012}{SUFFIX}"

    def result_path(self, rules_index: int) -> Path:
        """The final match under one of the run's rules."""
        return self.path / f"result-{rules_index}.json" if rules_index else self.result

    def input_path(self, role: str) -> Path:
        """The run's copy of an opponent's weights, or of those that it began with."""
        return self.inputs / f"{role}{SUFFIX}"

    def seed(self, number: int) -> "RunFolder":
        return RunFolder(self.path / f"seed-{number}")

    # Finding things

    @classmethod
    def of_step(cls, file: Path) -> "RunFolder | None":
        """The folder from which a checkpoint on the way came, going by its path alone."""
        if not file.match(_STEPS):
            return None
        return cls(file.parent.parent if file.parent.name == _CHECKPOINTS else file.parent)

    @classmethod
    def holding(cls, file: Path) -> "RunFolder | None":
        """The run that has this checkpoint, if any."""
        return next((run for run in map(cls, file.absolute().parents[:2]) if run.recipe.is_file()), None)

    @classmethod
    def agents_at(cls, path: Path) -> list[Path]:
        """Each run of a folder of seeds, or each file of a folder of checkpoints that is no run. Others have none."""
        folder = cls(path)
        if path.name == _CHECKPOINTS:
            return cls(path.parent).checkpoints()
        if seeds := folder.seed_folders():
            return [run.path for run in seeds.values()]
        if not os.path.isdir(path) or folder.recipe.exists():
            return []
        files = [file for file in listed(path) if file.suffix.lower() == SUFFIX and file != folder._resume_file]
        if not (own := folder.agent_file()):
            return files
        if any(file != own and not file.match(_STEPS) for file in files):
            warnings.warn(f"{path} is taken for a run, so only {own.name} plays; name the others too", stacklevel=1)
        return []

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        return listed(self.path / _CHECKPOINTS, f"*{SUFFIX}")

    def checkpoint_at(self, steps: int) -> Checkpoint:
        return Checkpoint.read(self.checkpoint_path(steps))

    def agent_file(self) -> Path | None:
        """What the folder stands for as an agent: its best checkpoint, or else its latest."""
        if self.best.exists():
            return self.best
        return max(self.checkpoints() or self.path.glob(_STEPS), default=None)

    def seed_folders(self) -> dict[int, "RunFolder"]:
        """By seed, if it is a folder of seeds. They may have been pruned to their best checkpoints."""
        if not os.path.isdir(self.path) or self.recipe.exists():
            return {}
        found = (re.fullmatch(r"seed-([0-9]+)", path.name) for path in self.path.glob("seed-*") if path.is_dir())
        return {seed: RunFolder(self.path / name) for seed, name in sorted((int(m[1]), m[0]) for m in found if m)}

    def seeds(self) -> dict[int, "RunFolder"]:
        """Those of `seed_folders` that can be resumed."""
        return {seed: self.seed(seed) for seed in self.seed_folders() if self.seed(seed).recipe.exists()}

    # Making and claiming it

    @classmethod
    def reserved(cls, name: str) -> "RunFolder":
        """The first free one under runs/. Making it is the test, so runs that start together get one each."""
        _make(Path("runs"))
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (path := Path("runs") / (name if number == 1 else f"{name}-{number}")).mkdir()
                break
        return cls(path)

    @property
    def begun(self) -> bool:
        """Whether it holds a run, or seeds, to go on with."""
        return os.path.exists(self.recipe) or bool(self.seeds())

    def check_free(self) -> None:
        path = self.path
        if path.exists() and (not path.is_dir() or listed(path)):
            hint = ", or go on with it by adding --resume (in Python, resume=True)" if self.begun else ""
            raise RecipeError(f"{path} exists and is never overwritten; choose another folder{hint}")

    def create(self, recipe_text: str) -> None:
        self.check_free()
        _make(self.path)
        with self._locked():
            self.check_free()  # Another run may have been quicker.
            write_atomically(self.recipe, recipe_text, follow_links=False)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes from training here, and clear away what a killed one half wrote."""
        with self._locked():
            for folder in (self.path / _CHECKPOINTS, self.inputs, self.tensorboard):
                unshare(folder)
            for draft in self.path.rglob(".*.draft"):
                draft.unlink()
            (self.path / _CHECKPOINTS).mkdir(exist_ok=True)
            yield

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        for path in (self.path / _LOCK, self.path / _LEASE):
            if path.is_symlink():
                path.unlink(missing_ok=True)
        try:
            lock = self._acquired()
        except filelock.Timeout:
            raise RecipeError(f"another process is training in {self.path}") from None
        with lock:
            yield

    def _acquired(self) -> contextlib.AbstractContextManager[object]:
        try:
            return filelock.FileLock(self.path / _LOCK, fallback_to_soft=False).acquire(timeout=0)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
        # A lease lapses when its holder stops renewing it, so a job that was killed can go on on another machine.
        lease = filelock.SoftFileLease(self.path / _LEASE, lease_duration=_LEASE_SECONDS)
        return lease.acquire(timeout=_LEASE_SECONDS * 1.5, poll_interval=_LEASE_SECONDS / 20)

    # Reading and writing

    def reopen(self) -> None:
        """A run that trains on has no best or result yet. The old best stays among the checkpoints."""
        if self.best.exists():
            with contextlib.suppress(SorryError):
                steps = Checkpoint.read(self.best).notes.get("steps")
                if isinstance(steps, int) and not self.checkpoint_path(steps).exists():
                    write_atomically(self.checkpoint_path(steps), self.best.read_bytes(), follow_links=False)
        for path in (self.best, self.result, *self.path.glob("result-[0-9]*.json")):
            with only_warning(path):
                path.unlink(missing_ok=True)

    def write_state(self, header: dict[str, Any], tensors: Tensors) -> None:
        write_tensors(self._resume_file, _STATE_FORMAT, header, tensors)

    def read_state(self) -> tuple[dict[str, Any], Tensors] | None:
        """None if the run was stopped before it saved anything."""
        if self._resume_file.exists():
            return read_tensors(self._resume_file, _STATE_FORMAT)
        if self.checkpoints():
            raise RecipeError(f"{self.path} is damaged: {self._resume_file.name} is missing; begin a run with --init")
        return None

    def write_log(self, rows: list[Row], columns: Sequence[str]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
        write_report(self._log, text.getvalue())

    def read_files(self) -> dict[str, bytes]:
        """All of it, for another machine."""
        files = (path for path in self.path.rglob("[!.]*") if path.is_file())
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in files}

    def write_files(self, files: Mapping[str, bytes]) -> None:
        """The state goes last, so that all it refers to is there."""
        for name in sorted(files, key=lambda name: name == self._resume_file.name):
            (path := self.path / name).parent.mkdir(exist_ok=True)
            if path.is_file() and path.read_bytes() == files[name]:
                continue
            with only_warning(path) if path in (self._log, self.curve, self.result) else contextlib.nullcontext():
                write_atomically(path, files[name], follow_links=False)


def unshare(folder: Path) -> None:
    """If this is a link to a folder, make it a folder of links to what that one holds."""
    if folder.is_symlink():
        entries = list(folder.resolve().iterdir()) if folder.is_dir() else []
        folder.unlink()
        folder.mkdir()
        for entry in entries:
            (folder / entry.name).symlink_to(entry, entry.is_dir())


def write_report(path: Path, content: bytes | str) -> None:
    """For a file that resuming writes again. Windows will not replace one that is open in Excel or a viewer."""
    with only_warning(path):
        write_atomically(path, content, follow_links=False)


@contextlib.contextmanager
def only_warning(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        warnings.warn(f"{path} is out of date, because it cannot be replaced: {error.strerror}", stacklevel=1)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecipeError(f"cannot make the folder {folder}: {error.strerror}") from None


def _cell(value: float) -> str:
    return "" if math.isnan(value) else str(int(value)) if float(value).is_integer() else f"{value:.5g}"
