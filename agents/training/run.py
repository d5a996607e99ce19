"""A training run, from its recipe to its best checkpoint."""

import contextlib
import importlib.util
import json
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sorry_env import Agent
from sorry_env._files import write_atomically
from sorry_env._inputs import shown

from .. import arena
from ..loading import load
from ..nets import agent_from
from ..plots import learning_curve
from .algorithms import ALGORITHMS
from .folder import COLUMNS, FIRST_COLUMNS, Row, RunFolder, check_same
from .recipe import Recipe, RecipeError

_CURVE, _CHALLENGE, _FINAL = range(3)  # Each kind of match has deals of its own.

Watcher = Callable[[list[Row]], None]


def load_opponents(recipe: Recipe) -> dict[str, Agent]:
    return {name: load(name, recipe.rules) for name in (*_training_opponents(recipe), recipe.evaluation.opponent)}


def _training_opponents(recipe: Recipe) -> tuple[str, ...]:
    return recipe.opponents if ALGORITHMS[recipe.algorithm].plays_opponents else ()


class Run:
    """`Run.start(recipe, folder).train()`, or `Run.resume(folder).train()`. All input is checked before any write."""

    def __init__(self, recipe: Recipe, folder: RunFolder, opponents: Mapping[str, Agent] | None = None) -> None:
        self.recipe, self.folder = recipe, folder
        self.opponents = opponents or load_opponents(recipe)
        self.log: list[Row] = []
        _check_device(recipe.device)
        with _torch_settings(recipe):
            named = [self.opponents[name] for name in _training_opponents(recipe)]
            self.learner = ALGORITHMS[recipe.algorithm].new_learner(recipe, named)

    @classmethod
    def start(cls, recipe: Recipe, path: str | os.PathLike[str], opponents: Mapping[str, Agent] | None = None) -> "Run":
        folder = RunFolder(Path(path))
        folder.check_free()
        run = cls(recipe, folder, opponents)
        folder.create(recipe)
        return run

    @classmethod
    def resume(cls, path: str | os.PathLike[str], recipe: Recipe | None = None) -> "Run":
        """`recipe` may differ from the run's own in its device and threads."""
        folder = RunFolder(Path(path))
        own = folder.recipe()
        state = folder.read_state(own)
        check_same(own, recipe or own)
        run = cls(recipe or own, folder)
        if state:
            run._restore(*state)
        return run

    def train(self, watcher: Watcher | None = None) -> arena.Result | None:
        """Returns the best checkpoint's final match, if the recipe has one. Ctrl-C saves before it is raised."""
        recipe, learner = self.recipe, self.learner
        with self.folder.claimed(), _torch_settings(recipe), _tensorboard(self.folder, learner.steps) as board:
            self._save_state()
            learner.reseed()
            with _deferred_interrupt() as interrupted:
                while learner.steps < recipe.steps:
                    legs_done = self._legs_done()
                    self._update()
                    if self._legs_done() > legs_done or interrupted.is_set():
                        self._checkpoint(evaluate=self._legs_done() > legs_done)
                        learner.reseed()
                    board(self.log[-1])
                    if watcher:
                        watcher(self.log)
                    if interrupted.is_set() and self._saved_steps == learner.steps:
                        raise KeyboardInterrupt
            return self._finish()

    def _legs_done(self) -> int:
        return min(self.learner.steps, self.recipe.steps) * self.recipe.checkpoints // self.recipe.steps

    def _update(self) -> None:
        began = time.perf_counter()
        figures = self.learner.update()
        seconds = time.perf_counter() - began + (self.log[-1]["seconds"] if self.log else 0)
        self.log.append(dict.fromkeys(COLUMNS, math.nan) | figures | {"steps": self.learner.steps, "seconds": seconds})

    def _checkpoint(self, evaluate: bool) -> None:
        steps, evaluation = self.learner.steps, self.recipe.evaluation
        checkpoint = self.learner.checkpoint()
        if not all(np.isfinite(tensor).all() for tensor in checkpoint.tensors.values()):
            raise RecipeError("the weights are no longer finite; train anew with a lower learning rate")
        checkpoint.notes.update(algorithm=self.recipe.algorithm, steps=steps, seed=self.recipe.seed)
        checkpoint.write(self.folder.checkpoint_path(steps))
        if evaluate and evaluation.games:
            opponent = self.opponents[evaluation.opponent]
            own = self._match(self._agent_at(steps), opponent, evaluation.games, _CURVE).agents[0]
            self.log[-1].update(win_rate=own.win_rate, low=own.low, high=own.high)
        self.learner.admit(checkpoint)
        self._save_state()  # last, so that all it refers to is there

    def _save_state(self) -> None:
        header, tensors = self.learner.state()
        log = np.array([[row[name] for name in COLUMNS] for row in self.log]).reshape(-1, len(COLUMNS))
        self.folder.write_state(
            self.recipe, {**header, "opponents": self._digests(), "columns": COLUMNS}, {**tensors, "log": log}
        )
        self._saved_steps = self.learner.steps
        self.folder.write_log(self.log)

    def _restore(self, header: dict[str, Any], tensors: dict[str, Any]) -> None:
        try:
            changed = [name for name, digest in self._digests().items() if header["opponents"][name] != digest]
            self.learner.restore(header, tensors, self.folder.checkpoint_at)
            columns, blank = header.get("columns", FIRST_COLUMNS), dict.fromkeys(COLUMNS, math.nan)
            if not set(FIRST_COLUMNS) <= set(columns) <= set(COLUMNS):
                raise ValueError(f"its log cannot have the columns {shown(columns)}")
            self.log = [blank | dict(zip(columns, row, strict=True)) for row in tensors["log"].tolist()]
            if self.learner.steps != (self.log[-1]["steps"] if self.log else 0):
                raise ValueError("its log does not end at its count of steps")
            for steps in self._evaluated_steps():
                self.folder.checkpoint_at(steps)
        except KeyError as error:
            raise RecipeError(f"cannot resume, for {self.folder.path} is damaged: {error} is missing") from None
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise RecipeError(f"cannot resume, for {self.folder.path} is damaged: {error}") from None
        if changed:
            raise RecipeError(f"cannot resume: the opponent {changed[0]} has other weights than when the run began")

    def _finish(self) -> arena.Result | None:
        evaluation = self.recipe.evaluation
        self.folder.write_log(self.log)
        self.folder.checkpoint_at(self._best_steps()).write(self.folder.best)
        write_atomically(self.folder.curve, learning_curve(self.log, self.recipe.rules, evaluation.opponent))
        if not evaluation.final_games:
            return None
        best = load(self.folder.path, self.recipe.rules)
        result = self._match(best, self.opponents[evaluation.opponent], evaluation.final_games, _FINAL)
        write_atomically(self.folder.result, json.dumps(result.to_dict(), indent=2))
        return result

    def _best_steps(self) -> int:
        """The last checkpoint, unless an earlier one beats it so clearly that the interval lies above par."""
        evaluation, best = self.recipe.evaluation, self.learner.steps
        promising = [steps for steps in self._evaluated_steps() if steps != best]
        for steps in promising[: evaluation.challengers]:
            duel = self._match(self._agent_at(steps), self._agent_at(best), evaluation.challenge_games, _CHALLENGE)
            if duel.agents[0].low > duel.par:
                best = steps
        return best

    def _evaluated_steps(self) -> list[int]:
        """Of the checkpoints on the learning curve, the highest first."""
        rows = sorted((row for row in self.log if row["win_rate"] >= 0), key=lambda row: -row["win_rate"])
        return [int(row["steps"]) for row in rows]

    def _agent_at(self, steps: int) -> Agent:
        return agent_from(self.folder.checkpoint_at(steps), f"step {steps}", self.recipe.rules)

    def _match(self, agent: Agent, opponent: Agent, games: int, kind: int) -> arena.Result:
        return arena.run([agent, opponent], self.recipe.rules, games, seed=(3 * self.recipe.seed + kind) % 2**64)

    def _digests(self) -> dict[str, str | None]:
        return {name: getattr(agent, "digest", None) for name, agent in self.opponents.items()}


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise RecipeError(f"the device {device!r} cannot be used: {str(error).splitlines()[0][:200]}") from None


@contextlib.contextmanager
def _torch_settings(recipe: Recipe) -> Iterator[None]:
    threads, validates = torch.get_num_threads(), torch.distributions.Distribution._validate_args
    torch.set_num_threads(recipe.threads)
    torch.distributions.Distribution.set_default_validate_args(False)  # It costs more than a small net.
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.distributions.Distribution.set_default_validate_args(validates)


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event; a second stops at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)


@contextlib.contextmanager
def _tensorboard(folder: RunFolder, steps: int) -> Iterator[Callable[[Row], None]]:
    if not importlib.util.find_spec("tensorboard"):
        yield lambda row: None
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder.path / "tensorboard"), purge_step=steps + 1) as writer:

        def write(row: Row) -> None:
            for name, value in row.items():
                if name != "steps" and not math.isnan(value):
                    writer.add_scalar(name, value, int(row["steps"]))

        yield write
