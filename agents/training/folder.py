"""A run folder. Every file in it is written whole or not at all, so a run may be killed at any moment."""

import contextlib
import csv
import io
import itertools
import math
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from sorry_env import SorryError
from sorry_env.internal import write_atomically

from ..loading import BEST, checkpoints_in
from ..store.checkpoints import SUFFIX, Checkpoint, Tensors, read_tensors, write_tensors
from .recipe import Recipe, RecipeError, flat, read_recipe

# Those of a stored log that does not name its own. A column that a log lacks is left blank when its run goes on.
FIRST_COLUMNS = ("steps", "seconds", "games", "wins", "loss", "entropy", "win_rate", "low", "high")
SB3_COLUMNS = ("approx_kl", "clip_fraction", "explained_variance", "policy_gradient_loss", "value_loss")
COLUMNS = (*FIRST_COLUMNS, "learning_rate", *SB3_COLUMNS, "total_loss")
_RECIPE, _LOCK = "recipe.toml", ".lock"
_STATE = "sorry-run"
_MAY_CHANGE = ("steps", "device", "threads")

Row = dict[str, float]


class State(NamedTuple):
    recipe: Recipe
    header: dict[str, Any]
    tensors: Tensors


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / BEST
        self.result = path / "result.json"
        self.curve = path / "curve.png"
        self.inputs = path / "inputs"
        self._recipe = path / _RECIPE
        self._state = path / f"resume{SUFFIX}"

    @classmethod
    def reserved(cls, name: str) -> "RunFolder":
        """The first free one under runs/. Making it is the test, so runs that start together get one each."""
        _make(Path("runs"))
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (path := Path("runs") / (name if number == 1 else f"{name}-{number}")).mkdir()
                break
        return cls(path)

    def seeds(self) -> dict[int, "RunFolder"]:
        """The runs in it, if it is a folder of seeds."""
        found = (re.fullmatch(r"seed-(0|[1-9][0-9]*)", path.parent.name) for path in self.path.glob(f"*/{_RECIPE}"))
        numbers = [] if self._recipe.exists() else sorted(int(match[1]) for match in found if match)
        return {number: self.seed(number) for number in numbers}

    def seed(self, number: int) -> "RunFolder":
        return RunFolder(self.path / f"seed-{number}")

    def check_free(self) -> None:
        path = self.path
        if path.exists() and not (path.is_dir() and all(map(_is_litter, path.iterdir()))):
            hint = f", or go on with --resume {path}" if self._recipe.exists() or self.seeds() else ""
            raise RecipeError(f"{path} exists and is never overwritten; choose another folder{hint}")

    def create(self, recipe: Recipe) -> None:
        self.check_free()
        _make(self.path)
        with self._locked():
            self.check_free()  # Another run may have been quicker.
            self.write_recipe(recipe)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes from training here, and clear away what a killed one half wrote."""
        with self._locked():
            for draft in self.path.rglob(".*.draft"):
                draft.unlink()
            (self.path / "checkpoints").mkdir(exist_ok=True)
            yield

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = filelock.FileLock(self.path / _LOCK, timeout=0).acquire()
        except filelock.Timeout:
            raise RecipeError(f"another process is training in {self.path}") from None
        with lock:
            yield

    def recipe(self) -> Recipe:
        if not self._recipe.is_file():
            raise RecipeError(f"{self.path} is not a run folder: it has no {self._recipe.name}")
        return read_recipe(self._recipe)

    def write_recipe(self, recipe: Recipe) -> None:
        write_atomically(self._recipe, recipe.to_toml())

    def checkpoint_path(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"step-{steps:012}{SUFFIX}"

    def checkpoint_at(self, steps: int) -> Checkpoint:
        return Checkpoint.read(self.checkpoint_path(steps))

    def reopen(self) -> None:
        """A run that trains on has no best or result yet. The old best stays among the checkpoints."""
        if self.best.exists():
            with contextlib.suppress(SorryError):
                steps = Checkpoint.read(self.best).notes.get("steps")
                if isinstance(steps, int) and not self.checkpoint_path(steps).exists():
                    self.best.replace(self.checkpoint_path(steps))
        for path in (self.best, self.result):
            with only_warning(path):
                path.unlink(missing_ok=True)

    def write_state(self, recipe: Recipe, header: dict[str, Any], tensors: Tensors) -> None:
        write_tensors(self._state, _STATE, {"recipe": recipe.to_dict(), **header}, tensors)

    def read_state(self) -> State | None:
        """None if the run was stopped before it saved anything."""
        if not self._state.exists():
            if checkpoints_in(self.path):
                raise RecipeError(f"{self.path} is damaged: {self._state.name} is missing; begin a run with --init")
            return None
        try:
            header, tensors = read_tensors(self._state, _STATE)
            return State(Recipe.from_dict(header.get("recipe", ())), header, tensors)
        except SorryError as error:
            raise RecipeError(f"cannot resume: {error}") from None

    def write_log(self, rows: list[Row]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
        write_report(self.path / "progress.csv", text.getvalue())


def write_report(path: Path, content: bytes | str) -> None:
    """For a file that resuming writes again. Windows will not replace one that is open in Excel or a viewer."""
    with only_warning(path):
        write_atomically(path, content)


@contextlib.contextmanager
def only_warning(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        warnings.warn(f"{path} is out of date, for it cannot be replaced: {error.strerror}", stacklevel=1)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecipeError(f"cannot make the folder {folder}: {error.strerror}") from None


def _is_litter(path: Path) -> bool:
    return path.suffix == ".draft" or path.name == _LOCK


def _cell(value: float) -> str:
    return "" if math.isnan(value) else str(int(value)) if float(value).is_integer() else f"{value:.5g}"


def check_same(began: Recipe, now: Recipe, but: Collection[str] = ()) -> None:
    old, new = flat(began.to_dict()), flat(now.to_dict())
    changes = [
        f"{name} was {old.get(name, 'the default')} and is now {new.get(name, 'the default')}"
        for name in old | new
        if old.get(name) != new.get(name) and name not in (*_MAY_CHANGE, *but)
    ]
    if changes:
        raise RecipeError(
            f"cannot resume with a changed recipe: {'; '.join(changes)}. A new run can start from this one with --init"
        )
