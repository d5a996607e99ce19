"""One recipe over several seeds, on any executor. Workers on other machines need no disk in common with this one."""

import json
import os
import pickle
import statistics
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sorry_env import SorryError
from sorry_env.internal import dismiss

from ..arena import Result
from ..errors import RecipeError
from ..frames import frame_of
from ..runtime.pool import Pool, pack
from ..runtime.signals import WAKING_SECONDS, ending_worker_if_terminated
from ..store.run_folder import Row, RunFolder, only_warning, unshare, write_report
from .curves import over_seeds, seeds_curve
from .evaluation import mean_win_rate, warn_if_weak
from .inputs import RunInputs, load_inputs
from .recipe import NAMING, Recipe
from .recipe_files import check_same, keep_recipe, recipe_in, state_in
from .run import Run, TrainedRun
from .trust import CallerInput

if TYPE_CHECKING:
    from pandas import DataFrame

_ONE_AT_A_TIME = threading.Lock()  # Seeds share their opponents, and a worker may have several threads.
_TRIPS = 10  # at most, of a run's folder to a worker on another machine and back

_Files = dict[str, bytes]


@dataclass(frozen=True)
class TrainedSeeds:
    """The runs that `train` made for `seeds`. Use it in place of its folder's path, in the arena or as `resume`.

    Attributes:
        folder: It holds a run folder `seed-N` for each seed.
        runs: The run of each seed, by seed.
        summary: What summary.json holds: `seeds`, `win_rates`, `mean`, `standard_deviation`, `low` and `high`.
            With a list of rules these are of the mean over the rules, and `by_rules` has the same for each.
    """

    folder: Path
    runs: dict[int, TrainedRun] = field(repr=False)
    summary: dict[str, Any]

    def to_frame(self) -> "DataFrame":
        """All runs' `progress` as a pandas DataFrame. It needs the extra "data".

        Returns:
            A row for each update, by its `seed` and `steps`.
        """
        return frame_of(
            ({"seed": seed} | row for seed, run in self.runs.items() for row in run.progress), "seed", "steps"
        )

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


class _Task(NamedTuple):
    recipe: Recipe
    inputs: RunInputs
    path: Path

    def run(self) -> Run:
        return Run.resume(self.path, self.recipe, inputs=self.inputs)


@dataclass(frozen=True)
class Seeds:
    """`Seeds.start(...).train()`, or `Seeds.resume(...).train()`. Each seed's folder is made before any training."""

    folder: RunFolder
    tasks: list[_Task]
    complete: bool = False  # whether all runs were, and their summary was there

    @classmethod
    def start(
        cls,
        recipe: Recipe,
        seeds: Sequence[int],
        folder: RunFolder | str,
        given: CallerInput,
        executor: Executor | None,
    ) -> "Seeds":
        """`folder` may be a name, for the first free folder under runs/."""
        recipes = _for_each(recipe, seeds)
        if isinstance(folder, RunFolder):
            folder.check_free()
        inputs = Run.checked(recipe, given).inputs
        _check_travels(inputs, executor)
        folder = folder if isinstance(folder, RunFolder) else RunFolder.reserved(folder)
        return cls(folder, [_created(each, inputs, folder) for each in recipes])

    @classmethod
    def resume(
        cls, recipe: Recipe, more: Sequence[int], folder: RunFolder, given: CallerInput, executor: Executor | None
    ) -> "Seeds":
        """All the folder's seeds, and `more`."""
        old, tasks, complete = folder.seeds(), {}, folder.summary.exists()
        recipes = _for_each(recipe, [*old, *(seed for seed in more if seed not in old)])
        for each in recipes[: len(old)]:
            check_same(recipe_in(old[each.seed]), each, but=NAMING)
            run = Run.resume(old[each.seed].path, each, given)
            tasks[each.seed], complete = _Task(each, run.inputs, run.folder.path), complete and run.complete
        first, new = old[min(old)], recipes[len(old) :]
        inputs = load_inputs(recipes[0], given, first, state_in(first), init=bool(new))
        _check_travels(inputs, executor)
        for each in new:
            folder.seed(each.seed).check_free()
        tasks |= {each.seed: _created(each, inputs, folder) for each in new}
        return cls(folder, [task for _, task in sorted(tasks.items())], complete and not new)

    @property
    def recipe(self) -> Recipe:
        return self.tasks[0].recipe

    def train(self, executor: Executor | None = None) -> TrainedSeeds:
        with only_warning(self.folder.summary):
            self.folder.summary.unlink(missing_ok=True)  # It must not describe other seeds or steps.
        for task in self.tasks:  # so that a seed which is still waiting at a kill knows its steps
            unshare(task.path)
            dismiss(task.inputs.loaded)  # Each run starts them again, perhaps in a worker.
            if recipe_in(own := RunFolder(task.path)) != task.recipe:
                with own.claimed():
                    keep_recipe(task.recipe, own)
        finished = dict(self._on_workers(executor)) if executor else {task.path: _in_place(task) for task in self.tasks}
        trained = self._summed_up({task.recipe.seed: finished[task.path] for task in self.tasks})
        write_report(self.folder.summary, json.dumps(trained.summary, indent=2))
        write_report(self.folder.curve, seeds_curve([run.progress for run in trained.runs.values()], self.recipe))
        for task in self.tasks:
            run = finished[task.path]
            warn_if_weak(task.recipe, RunFolder(task.path), run.progress, run.results)
        return trained

    def recalled(self) -> TrainedSeeds:
        """The outcome of complete seeds. Nothing is written."""
        return self._summed_up({task.recipe.seed: task.run().recalled() for task in self.tasks})

    def _summed_up(self, runs: dict[int, TrainedRun]) -> TrainedSeeds:
        by_seed = [run.results for run in runs.values()]
        summary = {"format": "sorry-seeds", "version": 1, "seeds": list(runs), **_spread(by_seed)}
        if self.recipe.more_rules:
            summary["by_rules"] = [
                {"rules": rules.to_dict(), **_spread([results[index : index + 1] for results in by_seed])}
                for index, rules in enumerate(self.recipe.all_rules)
            ]
        return TrainedSeeds(self.folder.path, runs, summary)

    def _on_workers(self, executor: Executor) -> Iterator[tuple[Path, TrainedRun]]:
        running: dict[Future[Any], _Task] = {}
        local = isinstance(executor, ProcessPoolExecutor | ThreadPoolExecutor)

        def submit(task: _Task) -> None:
            if local:
                running[executor.submit(_here, task)] = task
            else:
                running[executor.submit(_elsewhere, task, RunFolder(task.path).read_files())] = task

        try:
            for task in self.tasks:
                submit(task)
            while running:
                for future in wait(running, WAKING_SECONDS, FIRST_COMPLETED).done:
                    task, (run, files) = running.pop(future), future.result()
                    _bring_home(files, RunFolder(task.path))
                    if run:
                        yield task.path, run
                    else:
                        submit(task)
        except (SorryError, OSError):
            raise
        except Exception as error:
            raise SorryError(f"a worker failed: {type(error).__name__}: {error}") from error
        finally:
            for future in running:
                future.cancel()


def _spread(by_seed: list[list[Result]]) -> dict[str, Any]:
    rates = [mean_win_rate(results).value for results in by_seed]
    mean, low, high = over_seeds(rates, sum(result.games for result in by_seed[0]))
    return {"win_rates": rates, "mean": mean, "standard_deviation": statistics.stdev(rates), "low": low, "high": high}


def _for_each(recipe: Recipe, seeds: Sequence[int]) -> list[Recipe]:
    recipes = [recipe.changed({"seed": seed}) for seed in seeds]
    if len({each.seed for each in recipes}) < max(len(seeds), 2) or not recipe.evaluation.final_games:
        raise RecipeError("comparing seeds needs two or more different ones, and evaluation.final_games above 0")
    return recipes


def _check_travels(inputs: RunInputs, executor: Executor | None) -> None:
    try:
        if isinstance(executor, ProcessPoolExecutor):
            (pack if isinstance(executor, Pool) else pickle.dumps)(inputs)
    except Exception as error:  # Pickling can fail in any way.
        raise RecipeError(f'workers need what can be pickled, or named as "file.py:Name": {error}') from None


def _created(recipe: Recipe, inputs: RunInputs, parent: RunFolder) -> _Task:
    folder = parent.seed(recipe.seed)
    folder.create(recipe.to_toml())
    inputs.keep_in(folder)
    return _Task(recipe, inputs, folder.path)


def _in_place(task: _Task) -> TrainedRun:
    with _ONE_AT_A_TIME:
        run = task.run()
        run.train()
        return run.outcome()


def _here(task: _Task) -> tuple[TrainedRun, _Files]:
    with ending_worker_if_terminated():
        return _in_place(task), {}


def _elsewhere(task: _Task, files: _Files) -> tuple[TrainedRun | None, _Files]:
    """Train a part in a temporary folder, and hand that back. It stops at a checkpoint, which changes no weight."""
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as scratch:
        RunFolder(Path(scratch)).write_files(files)
        run = Run.resume(scratch, task.recipe, inputs=task.inputs)
        goal = run.learner.steps + task.recipe.steps / _TRIPS

        def far_enough(log: list[Row]) -> bool:
            return log[-1]["steps"] >= goal and run.saved

        run.train(far_enough, name=str(task.path))
        return run.outcome(task.path) if run.finished else None, run.folder.read_files()


def _bring_home(files: _Files, folder: RunFolder) -> None:
    if files:
        with folder.claimed():
            folder.reopen()
            folder.write_files(files)
