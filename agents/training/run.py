"""A training run, from its recipe to its best checkpoint."""

import contextlib
import json
import math
import os
import pkgutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from sorry_env.internal import as_path, dismiss, dismissing, shown

from .. import arena
from ..errors import RecipeError
from ..frames import frame_of
from ..models.torch_state import DrawingFrom, unchecked_distributions
from ..models.weights import reseated
from ..runtime.signals import Deferred, deferred_signals
from ..store.checkpoints import Checkpoint
from ..store.run_folder import Row, RunFolder, write_report
from . import evaluation, limits
from .curves import learning_curve
from .demonstrations import Recorded
from .inputs import RunInputs, load_inputs, misfit
from .learner import Learner, UpdateAbandoned
from .recipe import ALGORITHMS, Recipe
from .recipe_files import RunState, check_same, keep_recipe, recipe_in, state_in
from .tensorboard import TensorBoardLog
from .trust import CallerInput

if TYPE_CHECKING:
    from pandas import DataFrame

# It gets the log after each update. A true answer saves the run and stops it.
Watcher = Callable[[list[Row]], bool | None]

_CHECKED_WITH_INPUTS = ("opponents", "partners", "evaluation.opponent", "start_positions")
# Those of a stored log that does not name its own. A column that a log lacks is left blank when its run goes on.
FIRST_COLUMNS = ("steps", "seconds", "games", "wins", "loss", "entropy", "win_rate", "low", "high")


def log_columns(recipe: Recipe) -> tuple[str, ...]:
    """Every run's log has all algorithms' columns, so that one script reads any."""
    own = (name for algorithm in ALGORITHMS.values() for name in algorithm.columns)
    return tuple(dict.fromkeys([*FIRST_COLUMNS, "learning_rate", *own, *evaluation.curve_columns(recipe)]))


@dataclass(frozen=True)
class TrainedRun:
    """A run that `train` returned. Use it in place of its folder's path: as an agent, as `init` or as `resume`.

    Attributes:
        folder: The run folder.
        best: The checkpoint that the folder stands for: the best, or the latest of a run that was stopped. None if
            it was stopped before its first update.
        result: The best checkpoint's final match; None if the run was stopped or `evaluation.final_games` is 0.
            With a list of rules it is the match under the first.
        progress: The rows of progress.csv, with NaN for a blank.
        finished: Whether it trained for all its steps.
        results: The final match under each of the rules, in their order; empty where `result` is None.
    """

    folder: Path
    best: Path | None
    result: arena.Result | None
    progress: list[Row] = field(repr=False)
    finished: bool
    results: list[arena.Result] = field(default_factory=list, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        results = [state["result"]] if state["result"] else []  # An older pickle lacks them.
        vars(self).update({"results": results} | state)

    def to_frame(self) -> "DataFrame":
        """`progress` as a pandas DataFrame. It needs the extra "data".

        Returns:
            A row for each update, by its `steps`.
        """
        return frame_of(self.progress, "steps")

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


class Run:
    """`Run.start(recipe, folder).train()`, or `Run.resume(folder).train()`. All input is checked before any write."""

    folder: RunFolder

    def __init__(self, recipe: Recipe, inputs: RunInputs) -> None:
        self.recipe, self.inputs = recipe, inputs
        self.log: list[Row] = []
        self.results: list[arena.Result] = []  # the final match under each of the rules
        self._blank_row = dict.fromkeys(log_columns(recipe), math.nan)
        self._saved_steps: int | None = None  # None until the net has its first weights
        limits.check_device(recipe.device)
        limits.check_memory(recipe)
        with _own_torch(recipe), limits.explaining_memory(recipe):
            kind = pkgutil.resolve_name(recipe.method.learner)
            with DrawingFrom(torch.Generator().manual_seed(recipe.seed)):
                self.learner: Learner = kind(recipe, inputs.opponents)
            if inputs.partners:
                self.learner.play_with(inputs.partners)
            if inputs.start_positions is not None:
                self.learner.start_games_from(inputs.start_positions)
            if inputs.init_weights and not inputs.teacher:
                self.learner.take_weights(reseated(inputs.init_weights, recipe.all_rules))

    @classmethod
    def checked(cls, recipe: Recipe, given: CallerInput | None = None) -> "Run":
        """A new run that has no folder yet."""
        limits.check_file_size(recipe)
        return cls(recipe, load_inputs(recipe, given or CallerInput()))

    @classmethod
    def start(cls, recipe: Recipe, path: str | os.PathLike[str], given: CallerInput | None = None) -> "Run":
        folder = RunFolder(as_path(path))
        folder.check_free()
        return cls.checked(recipe, given).placed_in(folder)

    def placed_in(self, folder: RunFolder) -> "Run":
        folder.create(self.recipe.to_toml())
        self.inputs.keep_in(folder)
        self.folder = folder
        return self

    @classmethod
    def resume(
        cls, path: str | os.PathLike[str], recipe: Recipe | None = None, given: CallerInput | None = None,
        inputs: RunInputs | None = None,
    ) -> "Run":  # fmt: skip
        """`recipe` may differ from the run's own in its steps, device and threads, and in where its agents are."""
        folder = RunFolder(as_path(path))
        own, state = recipe_in(folder), state_in(folder)
        recipe, began = recipe or own, state.recipe if state else own
        check_same(began, recipe, but=_CHECKED_WITH_INPUTS)
        run = cls(recipe, inputs or load_inputs(recipe, given or CallerInput(), folder, state, init=not state))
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

    @property
    def complete(self) -> bool:
        """Whether it is finished, and has left all that it should."""
        folder = self.folder
        return (
            self.finished
            and folder.best.exists()
            and (folder.result.exists() or not self.recipe.evaluation.final_games)
        )

    def recalled(self) -> TrainedRun:
        """The outcome of a complete run. Its final match is played again, and nothing is written."""
        dismiss(self.inputs.loaded)  # A match starts programs of its own.
        self._play_final(Checkpoint.read(self.folder.best), str(self.folder.path))
        return self.outcome()

    def beginning(self) -> str | None:
        """In words, how `init` will be used."""
        init, weights = self.recipe.init, self.inputs.init_weights
        if not init or self._saved_steps is not None:
            return None
        if isinstance(self.inputs.teacher, Recorded):
            return f"Imitating the {len(self.inputs.teacher.demonstrations.actions):,} choices in {init} first"
        if not self.inputs.teacher:
            return f"Starting from the weights of {init}"
        reason = weights and misfit(weights, self.recipe)
        return f"Imitating {init} first" + (f", because {reason}" if reason else "")

    def train(
        self, watcher: Watcher | None = None, callbacks: Sequence[BaseCallback] = (), name: str | None = None
    ) -> arena.Result | None:
        """Returns the best checkpoint's final match, in which it is called `name`; None if it stops early or has none.

        Ctrl-C and the signals that end a job save before they are raised.
        """
        recipe, learner = self.recipe, self.learner
        with (
            dismissing(self.inputs.loaded),
            self.folder.claimed(),
            _own_torch(recipe),
            limits.explaining_memory(recipe),
        ):
            keep_recipe(recipe, self.folder)
            self.inputs.keep_in(self.folder)
            if self._saved_steps is None and self.inputs.teacher:
                learner.imitate(self.inputs.teacher)
            with (
                deferred_signals(always_stop=True) as signals,
                contextlib.closing(TensorBoardLog(self.folder.tensorboard, learner.steps + bool(self.log))) as board,
            ):
                logger = Logger(str(self.folder.tensorboard), [board] if board.working else [])
                with learner.calling(callbacks, logger):
                    self._learn(watcher, signals, board, logger)
            write_report(self.folder.curve, learning_curve(self.log, recipe))
            if self.finished:
                self._finish(name or str(self.folder.path))
            return next(iter(self.results), None)

    def outcome(self, path: Path | None = None) -> TrainedRun:
        """`path` is where the run's folder belongs, if it was trained elsewhere."""
        folder = RunFolder(path) if path else self.folder
        best = folder.best if self.finished else folder.agent_file()
        return TrainedRun(folder.path, best, next(iter(self.results), None), self.log, self.finished, self.results)

    def _learn(self, watcher: Watcher | None, signals: Deferred, board: TensorBoardLog, logger: Logger) -> None:
        def report(row: Row) -> None:
            board.write_row(row)
            if row["win_rate"] >= 0:  # for callbacks; TensorBoard has it from the row
                logger.record("eval/win_rate", row["win_rate"], exclude="tensorboard")

        self._save_state()
        if self.recipe.init and not self.log:  # The curve begins with what `init` gave.
            self.log.append(self._blank_row | {"steps": 0, "seconds": 0})
            self._checkpoint(evaluate=True)
            report(self.log[-1])
        self.learner.reseed()
        stop = False
        while not (self.finished or stop):
            legs_done = self._legs_done()
            if not self._update():
                break
            signalled, leg_ended = bool(signals), self._legs_done() > legs_done
            if leg_ended or signalled:
                self._checkpoint(evaluate=leg_ended)
            report(self.log[-1])
            if signalled:
                signals.hand_over()
            stop = bool(watcher and watcher(self.log)) or (signalled and bool(signals))
        if not self.saved:
            self._checkpoint(evaluate=False)

    def _legs_done(self) -> int:
        return min(self.learner.steps, self.recipe.steps) * self.recipe.checkpoints // self.recipe.steps

    def _update(self) -> bool:
        began = time.perf_counter()
        try:
            figures = self.learner.update()
        except UpdateAbandoned:
            return False
        seconds = time.perf_counter() - began + (self.log[-1]["seconds"] if self.log else 0)
        self.log.append(self._blank_row | figures | {"steps": self.learner.steps, "seconds": seconds})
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
            self.log[-1].update(evaluation.curve_point(self.recipe, checkpoint, self.inputs.evaluation_opponent))
        self.learner.admit(checkpoint)
        self.folder.reopen()
        self._save_state()  # last, so that all it refers to is there
        self.learner.reseed()

    def _save_state(self) -> None:
        header, tensors = self.learner.state()
        columns = log_columns(self.recipe)
        log = np.array([[row[name] for name in columns] for row in self.log]).reshape(-1, len(columns))
        header = {
            "recipe": self.recipe.to_dict(),
            **header,
            **self.inputs.fingerprints(self.recipe),
            "columns": columns,
        }
        self.folder.write_state(header, {**tensors, "log": log})
        self._saved_steps = self.learner.steps
        self.folder.write_log(self.log, columns)

    def _restore(self, state: RunState) -> None:
        try:
            self.learner.restore(state.header, state.tensors, self.folder.checkpoint_at)
            columns, blank = state.header.get("columns", FIRST_COLUMNS), self._blank_row
            if not set(FIRST_COLUMNS) <= set(columns) <= set(blank):
                raise ValueError(f"its log cannot have the columns {shown(columns)}")
            self.log = [blank | dict(zip(columns, row, strict=True)) for row in state.tensors["log"].tolist()]
            if self.learner.steps != (self.log[-1]["steps"] if self.log else 0):
                raise ValueError("its log does not end at its count of steps")
            for row in self.log:
                row["steps"] = int(row["steps"])
        except KeyError as error:
            raise RecipeError(f"cannot resume, because {self.folder.path} is damaged: {error} is missing") from None
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise RecipeError(f"cannot resume, because {self.folder.path} is damaged: {error}") from None
        self._saved_steps = self.learner.steps

    def _finish(self, name: str) -> None:
        best = evaluation.choose_best(self.recipe, self.folder, self.log, self._snapshot())
        best.write(self.folder.best)
        self._play_final(best, name)
        for index, result in reversed(list(enumerate(self.results))):  # The first tells that all are there.
            write_report(self.folder.result_path(index), json.dumps(result.to_dict(), indent=2))

    def _play_final(self, best: Checkpoint, name: str) -> None:
        if self.recipe.evaluation.final_games:
            self.results = evaluation.final_matches(self.recipe, best, name, self.inputs.evaluation_opponent)


@contextlib.contextmanager
def _own_torch(recipe: Recipe) -> Iterator[None]:
    """The run's own settings, whatever the caller's thread had."""
    if torch.get_default_dtype() is not torch.float32:
        raise RecipeError(f"training needs torch's default type to be float32, not {torch.get_default_dtype()}")
    threads = torch.get_num_threads()
    # The afterstate net shares its rows out itself, and torch's idle threads would spin on the same cores.
    torch.set_num_threads(recipe.threads if recipe.net.policy == "mlp" else 1)
    try:
        with unchecked_distributions(), torch.inference_mode(False), torch.autocast("cpu", enabled=False):
            yield
    finally:
        torch.set_num_threads(threads)
