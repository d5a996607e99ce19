"""`sorry_agents.train`, which the command is built on."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import overload

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sorry_env.internal import as_path, shown

from ..errors import RecipeError
from ..store.run_folder import Row, RunFolder
from .evaluation import warn_if_weak
from .limits import warn_of_settings
from .recipe import Recipe, algorithms_with
from .recipe_files import as_it_began, read_recipe, recipe_in
from .run import Run, TrainedRun
from .seeds import Seeds, TrainedSeeds
from .trust import CallerInput

StrPath = str | os.PathLike[str]
Settings = Mapping[str, object]
Callback = Callable[[Row], object] | BaseCallback


@overload
def train(
    recipe: StrPath | Settings | None = None, out: StrPath | None = None, settings: Settings | None = None,
    callback: Callback | Sequence[Callback] | None = None, *, resume: bool | None = None, seeds: None = None,
    trust: bool = False,
) -> TrainedRun: ...  # fmt: skip
@overload
def train(
    recipe: StrPath | Settings | None = None, out: StrPath | None = None, settings: Settings | None = None, *,
    resume: StrPath | bool | None = None, seeds: Sequence[int], executor: Executor | None = None, trust: bool = False,
) -> TrainedSeeds: ...  # fmt: skip
@overload
def train(
    recipe: StrPath | Settings | None = None, *, settings: Settings | None = None,
    callback: Callback | Sequence[Callback] | None = None, resume: StrPath, trust: bool = False,
) -> TrainedRun: ...  # fmt: skip
def train(
    recipe: StrPath | Settings | None = None, out: StrPath | None = None, settings: Settings | None = None,
    callback: Callback | Sequence[Callback] | None = None, *, resume: StrPath | bool | None = None,
    seeds: Sequence[int] | None = None, executor: Executor | None = None, trust: bool = False,
) -> TrainedRun | TrainedSeeds:  # fmt: skip
    """Train an agent into a run folder, as `sorry train` does.

    Ctrl-C, SIGTERM, SIGHUP, SIGUSR1 and SIGUSR2 save the run before they end it. A run that ends clearly below par, or
    clearly below an earlier checkpoint, gives a warning.

    Args:
        recipe: A packaged recipe's name, the path of a TOML file, or a dict of the same shape. With `resume`, the
            default is the resumed run's recipe.
        out: A new folder; by default the first free one under runs/.
        settings: Changes to the recipe, such as {"rules.players": 2, "n_envs": 256}. Here and in a dict recipe,
            `opponents`, `partners`, `init` and `evaluation.opponent` accept anything that `load` accepts, `rules` may
            be a list, and `start_positions` takes a list of Games or a function from a NumPy generator to a Game.
        callback: A function, a Stable-Baselines3 callback, or a list of these. A function gets a row of the log after
            each update. When any of them returns False, the run is saved and stops. The same happens when a function
            raises an exception.
        resume: A run folder to resume. A larger `steps` among the settings trains it longer. Pass True in a job that
            may be restarted. It starts the run in `out`, resumes it if it exists, and leaves it alone if it is
            finished.
        seeds: Train one run for each seed. With `resume`, these seeds are added to a folder of seeds. Pass () to add
            none.
        executor: Trains the runs of `seeds` in parallel.
        trust: Whether a recipe file or a resumed run may name code. Code that you name in this call runs without it.

    Returns:
        The run, with `folder`, `best`, `result`, `progress` and `finished`. With `seeds` it has `folder`, `runs` and
        `summary`.

    Raises:
        SorryError: The recipe or an argument cannot be used. This is checked before a folder is made.
    """
    listed = list(callback) if isinstance(callback, Sequence) else [] if callback is None else [callback]
    for each in listed:
        if not (isinstance(each, BaseCallback) or (callable(each) and not isinstance(each, type))):
            raise RecipeError(f"a callback is a function or a Stable-Baselines3 callback object, not {shown(each)}")
    if listed and seeds is not None:
        raise RecipeError("a callback follows one run, so call train once for each seed")
    if seeds is None and (old := _run_to_resume(out, resume)) and old.seeds():
        raise RecipeError(f"{old.path} is a folder of seeds: pass seeds=(), or those to add")
    needs_sb3 = any(isinstance(each, BaseCallback) for each in listed)
    job = prepare(recipe, out, settings, resume, seeds, executor, trust, needs_sb3)
    if resume is True and job.complete:
        return job.recalled()
    return job.train(executor) if isinstance(job, Seeds) else carry_out(job, listed)


def _run_to_resume(out: StrPath | None, resume: StrPath | bool | None) -> RunFolder | None:
    if resume is None or resume is False:
        return None
    if resume is not True:
        if out is not None:
            raise RecipeError(
                "a resumed run goes on in its own folder; to begin another from it, give it as init. To start or go on "
                "with the run in out, give --resume no value (in Python, resume=True)"
            )
        return RunFolder(as_path(resume, "resume"))
    if out is None:
        raise RecipeError("say which run to resume, as in --resume runs/first, or --out runs/first --resume")
    folder = RunFolder(as_path(out, "out"))
    return folder if folder.begun else None


def prepare(
    recipe: StrPath | Settings | None, out: StrPath | None, settings: Settings | None, resume: StrPath | bool | None,
    seeds: Sequence[int] | None, executor: Executor | None, trust: bool, needs_sb3: bool = False,
) -> Run | Seeds:  # fmt: skip
    """Check everything, and only then make the folder."""
    old = _run_to_resume(out, resume)
    if recipe is None and not old:
        raise RecipeError('name a recipe, such as "quick", or a run to resume')
    if isinstance(seeds, str) or not isinstance(seeds, Sequence | np.ndarray | None):
        raise RecipeError(f"seeds must be a list of seeds, not {shown(seeds)}")
    given = CallerInput(trust)
    began = recipe_in(next(iter(old.seeds().values()), old)) if old else None
    base = began if recipe is None else _read(recipe, given)
    assert base
    changes = given.taken({} if settings is None else settings, base.algorithm)
    resolved = as_it_began(began, base.changed(changes), changes) if began else base.changed(changes)
    several = seeds is not None or bool(old and old.seeds())
    if executor and not several:
        raise RecipeError("workers train several seeds in parallel; one run uses one process")
    if several and "seed" in changes:
        warnings.warn("seed is ignored: there are several seeds", stacklevel=3)
    if needs_sb3 and not resolved.method.takes_sb3_callbacks:
        able = algorithms_with("takes_sb3_callbacks")
        raise RecipeError(f"Stable-Baselines3 callbacks need the algorithm {able}, not {resolved.algorithm}")
    more = [] if seeds is None else list(seeds)
    if old and several:
        _check_seeds(old, "steps" in changes)
        return Seeds.resume(resolved, more, old, given, executor)
    if old:
        return Run.resume(old.path, resolved, given)
    warn_of_settings(resolved, changes)
    name = "run" if recipe is None or isinstance(recipe, Mapping) else as_path(recipe).stem
    new = None if out is None else RunFolder(as_path(out, "out"))
    if several:
        return Seeds.start(resolved, more, new or name, given, executor)
    if new:
        return Run.start(resolved, new.path, given)
    return Run.checked(resolved, given).placed_in(RunFolder.reserved(name))


def carry_out(run: Run, callbacks: Sequence[Callback]) -> TrainedRun:
    functions = [each for each in callbacks if not isinstance(each, BaseCallback)]
    raised: list[Exception] = []

    def stops(log: list[Row]) -> bool:
        try:
            answers = [function(dict(log[-1])) for function in functions]
        except Exception as error:  # as Optuna prunes a trial
            raised.append(error)
            return True
        return any(answer is False or answer is np.False_ for answer in answers)

    run.train(stops, [each for each in callbacks if isinstance(each, BaseCallback)])
    if raised:
        raise raised[0]
    if run.finished:
        warn_if_weak(run.recipe, run.folder, run.log, run.results)
    return run.outcome()


def _read(recipe: StrPath | Settings, given: CallerInput) -> Recipe:
    if isinstance(recipe, Mapping):
        return Recipe.from_dict(given.taken(recipe))
    return read_recipe(recipe).with_absolute_paths()


def _check_seeds(folder: RunFolder, steps_given: bool) -> None:
    if not folder.seeds():
        recipe_in(folder)
        raise RecipeError(f"{folder.path} is one run, and seeds can be added only to a folder of seeds")
    if not steps_given and len(lengths := {recipe_in(each).steps for each in folder.seeds().values()}) > 1:
        raise RecipeError(f"the seeds in {folder.path} differ in length; to make them equal, give steps={max(lengths)}")
