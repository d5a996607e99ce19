"""A training run, from its recipe to its best checkpoint."""

import contextlib
import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from sorry_env.internal import as_path, shown

from .. import arena
from ..models.reseating import reseated
from ..models.weights import misfit
from ..runtime.signals import deferred_signals
from ..store.checkpoints import Checkpoint
from . import evaluation, limits
from .algorithms import ALGORITHMS
from .algorithms.learner import UpdateAbandoned
from .curves import learning_curve
from .folder import COLUMNS, FIRST_COLUMNS, Row, RunFolder, State, check_same, write_report
from .imitation import imitate
from .recipe import Recipe, RecipeError
from .sources import Cast, load_cast
from .tensorboard import Board
from .trust import Given

# It gets the log after each update. A true answer saves the run and stops it.
Watcher = Callable[[list[Row]], bool | None]

_CHECKED_BY_CAST = ("opponents", "evaluation.opponent", "start_positions")


class Run:
    """`Run.start(recipe, folder).train()`, or `Run.resume(folder).train()`. All input is checked before any write."""

    folder: RunFolder

    def __init__(self, recipe: Recipe, cast: Cast) -> None:
        self.recipe, self.cast = recipe, cast
        self.log: list[Row] = []
        self._saved_steps: int | None = None  # None until the net has its first weights
        limits.check_device(recipe.device)
        limits.check_memory(recipe)
        with _own_torch(recipe), limits.explaining_memory(recipe):
            self.learner = ALGORITHMS[recipe.algorithm].new_learner(recipe, cast.opponents)
            if cast.start_positions is not None:
                self.learner.start_games_from(cast.start_positions)
            if cast.init_weights and not cast.teacher:
                self.learner.take_weights(reseated(cast.init_weights, recipe.rules))

    @classmethod
    def checked(cls, recipe: Recipe, given: Given | None = None) -> "Run":
        """A new run that has no folder yet."""
        limits.check_file_size(recipe)
        return cls(recipe, load_cast(recipe, given or Given()))

    @classmethod
    def start(cls, recipe: Recipe, path: str | os.PathLike[str], given: Given | None = None) -> "Run":
        folder = RunFolder(as_path(path))
        folder.check_free()
        return cls.checked(recipe, given).placed_in(folder)

    def placed_in(self, folder: RunFolder) -> "Run":
        folder.create(self.recipe)
        self.cast.keep_in(folder)
        self.folder = folder
        return self

    @classmethod
    def resume(
        cls, path: str | os.PathLike[str], recipe: Recipe | None = None, given: Given | None = None,
        cast: Cast | None = None,
    ) -> "Run":  # fmt: skip
        """`recipe` may differ from the run's own in its steps, device and threads, and in where its agents are."""
        folder = RunFolder(as_path(path))
        own, state = folder.recipe(), folder.read_state()
        recipe, began = recipe or own, state.recipe if state else own
        check_same(began, recipe, but=_CHECKED_BY_CAST)
        run = cls(recipe, cast or load_cast(recipe, given or Given(), folder, state, init=not state))
        run.folder = folder
        if state:
            run._restore(state)
        if recipe.steps != began.steps and recipe.steps < run.learner.steps:
            raise RecipeError(
                f"{folder.path} has trained for {run.learner.steps:,} steps already. The steps count from its start, "
                f"so for {recipe.steps:,} more give {run.learner.steps + recipe.steps:,}"
            )
        return run

    @property
    def finished(self) -> bool:
        return self.learner.steps >= self.recipe.steps

    @property
    def saved(self) -> bool:
        return self._saved_steps == self.learner.steps

    def beginning(self) -> str | None:
        """In words, how `init` will be used."""
        init, weights = self.recipe.init, self.cast.init_weights
        if not init or self._saved_steps is not None:
            return None
        if not self.cast.teacher:
            return f"Starting from the weights of {init}"
        reason = weights and misfit(weights, self.recipe)
        return f"Imitating {init} first" + (f", for {reason}" if reason else "")

    def train(
        self, watcher: Watcher | None = None, callbacks: Sequence[BaseCallback] = (), name: str | None = None
    ) -> arena.Result | None:
        """Returns the best checkpoint's final match, in which it is called `name`; None if it stops early or has none.

        Ctrl-C and SIGTERM save before they are raised.
        """
        recipe, learner = self.recipe, self.learner
        with self.folder.claimed(), _own_torch(recipe), limits.explaining_memory(recipe):
            if self.folder.recipe() != recipe:
                self.folder.write_recipe(recipe)
            self.cast.keep_in(self.folder)
            if self._saved_steps is None and self.cast.teacher:
                imitate(learner, self.cast.teacher)
            board = Board(self.folder.path / "tensorboard", learner.steps + bool(self.log))
            with deferred_signals() as interruption, learner.calling(callbacks):
                self._begin(board)
                stop = False
                while not (self.finished or stop):
                    legs_done = self._legs_done()
                    if not self._update():
                        break
                    stop, leg_ended = interruption.signal is not None, self._legs_done() > legs_done
                    if leg_ended or stop:
                        self._checkpoint(evaluate=leg_ended)
                    board.write(self.log[-1])
                    stop = bool(watcher and watcher(self.log)) or stop
                if not self.saved:
                    self._checkpoint(evaluate=False)
            write_report(self.folder.curve, learning_curve(self.log, recipe))
            return self._finish(name or str(self.folder.path)) if self.finished else None

    def _begin(self, board: Board) -> None:
        self._save_state()
        if self.recipe.init and not self.log:  # The curve begins with what `init` gave.
            self.log.append(dict.fromkeys(COLUMNS, math.nan) | {"steps": 0, "seconds": 0})
            self._checkpoint(evaluate=True)
            board.write(self.log[-1])
        self.learner.reseed()

    def _legs_done(self) -> int:
        return min(self.learner.steps, self.recipe.steps) * self.recipe.checkpoints // self.recipe.steps

    def _update(self) -> bool:
        began = time.perf_counter()
        try:
            figures = self.learner.update()
        except UpdateAbandoned:
            return False
        seconds = time.perf_counter() - began + (self.log[-1]["seconds"] if self.log else 0)
        self.log.append(dict.fromkeys(COLUMNS, math.nan) | figures | {"steps": self.learner.steps, "seconds": seconds})
        return True

    def _snapshot(self) -> Checkpoint:
        checkpoint = self.learner.checkpoint()
        if not all(np.isfinite(tensor).all() for tensor in checkpoint.tensors.values()):
            raise RecipeError("the weights are no longer finite; train anew with a lower learning rate")
        checkpoint.notes.update(algorithm=self.recipe.algorithm, steps=self.learner.steps, seed=self.recipe.seed)
        return checkpoint

    def _checkpoint(self, evaluate: bool) -> None:
        checkpoint = self._snapshot()
        checkpoint.write(self.folder.checkpoint_path(self.learner.steps))
        if evaluate and self.recipe.evaluation.games:
            self.log[-1].update(evaluation.curve_point(self.recipe, checkpoint, self.cast.yardstick))
        self.learner.admit(checkpoint)
        self.folder.reopen()
        self._save_state()  # last, so that all it refers to is there
        self.learner.reseed()

    def _save_state(self) -> None:
        header, tensors = self.learner.state()
        log = np.array([[row[name] for name in COLUMNS] for row in self.log]).reshape(-1, len(COLUMNS))
        header |= {**self.cast.fingerprints(self.recipe), "columns": COLUMNS}
        self.folder.write_state(self.recipe, header, {**tensors, "log": log})
        self._saved_steps = self.learner.steps
        self.folder.write_log(self.log)

    def _restore(self, state: State) -> None:
        try:
            self.learner.restore(state.header, state.tensors, self.folder.checkpoint_at)
            columns, blank = state.header.get("columns", FIRST_COLUMNS), dict.fromkeys(COLUMNS, math.nan)
            if not set(FIRST_COLUMNS) <= set(columns) <= set(COLUMNS):
                raise ValueError(f"its log cannot have the columns {shown(columns)}")
            self.log = [blank | dict(zip(columns, row, strict=True)) for row in state.tensors["log"].tolist()]
            if self.learner.steps != (self.log[-1]["steps"] if self.log else 0):
                raise ValueError("its log does not end at its count of steps")
            for row in self.log:
                row["steps"] = int(row["steps"])
        except KeyError as error:
            raise RecipeError(f"cannot resume, for {self.folder.path} is damaged: {error} is missing") from None
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise RecipeError(f"cannot resume, for {self.folder.path} is damaged: {error}") from None
        self._saved_steps = self.learner.steps

    def _finish(self, name: str) -> arena.Result | None:
        best = evaluation.choose_best(self.recipe, self.folder, self.log, self._snapshot())
        best.write(self.folder.best)
        if not self.recipe.evaluation.final_games:
            return None
        result = evaluation.final_match(self.recipe, best, name, self.cast.yardstick)
        write_report(self.folder.result, json.dumps(result.to_dict(), indent=2))
        return result


@contextlib.contextmanager
def _own_torch(recipe: Recipe) -> Iterator[None]:
    """SB3 draws on the global generators. The caller gets its own back, or a random search would repeat itself."""
    threads, validates = torch.get_num_threads(), torch.distributions.Distribution._validate_args
    numpy_state: Any = np.random.get_state()
    # The afterstate net shares its rows out itself, and torch's idle threads would spin on the same cores.
    torch.set_num_threads(recipe.threads if recipe.net.policy == "mlp" else 1)
    torch.distributions.Distribution.set_default_validate_args(False)  # It costs more than a small net.
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        np.random.set_state(numpy_state)
        torch.set_num_threads(threads)
        torch.distributions.Distribution.set_default_validate_args(validates)
