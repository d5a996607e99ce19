"""A run folder. Every file in it is written whole or not at all, so a run may be killed at any moment."""

import contextlib
import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from sorry_env import SorryError
from sorry_env._files import write_atomically

from ..checkpoints import SUFFIX, Checkpoint, Tensors, read_tensors, write_tensors
from ..loading import BEST, checkpoints_in
from .recipe import Recipe, RecipeError, read_recipe

# Those of a stored log that does not name its own. A column that a log lacks is left blank when its run goes on.
FIRST_COLUMNS = ("steps", "seconds", "games", "wins", "loss", "entropy", "win_rate", "low", "high")
COLUMNS = FIRST_COLUMNS
_STATE = "sorry-run"
_MAY_CHANGE = ("device", "threads")

Row = dict[str, float]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / BEST
        self.result = path / "result.json"
        self.curve = path / "curve.png"
        self._recipe = path / "recipe.toml"
        self._state = path / f"resume{SUFFIX}"

    def check_free(self) -> None:
        path = self.path
        if path.exists() and not (path.is_dir() and all(each.suffix == ".draft" for each in path.iterdir())):
            hint = f", or go on with --resume {path}" if self._recipe.exists() else ""
            raise RecipeError(f"{path} exists and is never overwritten; choose another folder{hint}")

    def create(self, recipe: Recipe) -> None:
        self.check_free()
        self.path.mkdir(parents=True, exist_ok=True)
        write_atomically(self._recipe, recipe.to_toml())

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes from training here, and clear away what a killed one half wrote."""
        try:
            with filelock.FileLock(self.path / ".lock", timeout=0):
                for draft in self.path.rglob(".*.draft"):
                    draft.unlink()
                (self.path / "checkpoints").mkdir(exist_ok=True)
                yield
        except filelock.Timeout:
            raise RecipeError(f"another process is training in {self.path}") from None

    def recipe(self) -> Recipe:
        if not self._recipe.is_file():
            raise RecipeError(f"{self.path} is not a run folder: it has no {self._recipe.name}")
        return read_recipe(self._recipe)

    def checkpoint_path(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"step-{steps:012}{SUFFIX}"

    def checkpoint_at(self, steps: int) -> Checkpoint:
        return Checkpoint.read(self.checkpoint_path(steps))

    def write_state(self, recipe: Recipe, header: dict[str, Any], tensors: Tensors) -> None:
        write_tensors(self._state, _STATE, {"recipe": recipe.to_dict(), **header}, tensors)

    def read_state(self, recipe: Recipe) -> tuple[dict[str, Any], Tensors] | None:
        """None if the run was stopped before it saved anything."""
        if not self._state.exists():
            if checkpoints_in(self.path):
                raise RecipeError(f"{self.path} is damaged: {self._state.name} is missing")
            return None
        try:
            header, tensors = read_tensors(self._state, _STATE)
            began = Recipe.from_dict(header.get("recipe", ()))
        except SorryError as error:
            raise RecipeError(f"cannot resume: {error}") from None
        check_same(began, recipe)
        return header, tensors

    def write_log(self, rows: list[Row]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
        write_atomically(self.path / "progress.csv", text.getvalue())


def _cell(value: float) -> str:
    return "" if math.isnan(value) else str(int(value)) if float(value).is_integer() else f"{value:.5g}"


def check_same(began: Recipe, now: Recipe) -> None:
    old, new = _flat(began.to_dict()), _flat(now.to_dict())
    changes = [
        f"{name} was {old.get(name, 'the default')} and is now {new.get(name, 'the default')}"
        for name in old | new
        if old.get(name) != new.get(name) and name not in _MAY_CHANGE
    ]
    if changes:
        raise RecipeError(f"cannot resume with a changed recipe: {'; '.join(changes)}")


def _flat(table: dict[str, Any]) -> dict[str, Any]:
    sections = {name: value for name, value in table.items() if isinstance(value, dict)}
    inner = {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}
    return {name: value for name, value in table.items() if name not in sections} | inner
