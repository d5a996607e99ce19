"""One recipe over several seeds, on any executor. Workers need no disk in common."""

import json
import statistics
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import Any

from sorry_env import Agent
from sorry_env._files import write_atomically

from ..arena.stats import mean_interval
from .folder import RunFolder
from .recipe import Recipe, RecipeError
from .run import Run, load_opponents

_ONE_AT_A_TIME = threading.Lock()  # SB3 draws on global generators, and a Dask worker may have several threads.

_Files = dict[str, bytes]


def train_seeds(recipe: Recipe, seeds: Sequence[int], path: Path, executor: Executor | None = None) -> dict[str, Any]:
    """Leaves a run folder `seed-N` in `path` for each, and returns the summary that `summary.json` holds."""
    if len(set(seeds)) < len(seeds) or len(seeds) < 2 or not recipe.evaluation.final_games:
        raise RecipeError("comparing seeds needs two or more different ones, and evaluation.final_games above 0")
    RunFolder(path).check_free()
    recipes, opponents = [recipe.changed({"seed": seed}) for seed in seeds], load_opponents(recipe)
    if executor:
        futures = [executor.submit(_train_elsewhere, each, opponents) for each in recipes]
        finished = (future.result() for future in as_completed(futures))
    else:
        finished = (_train_elsewhere(each, opponents) for each in recipes)
    rates = {}
    for seed, rate, files in finished:
        rates[seed] = rate
        for name, content in files.items():
            (path / f"seed-{seed}" / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path / f"seed-{seed}" / name, content)
    values = [rates[seed] for seed in seeds]
    mean, low, high = mean_interval(values)
    summary = {
        "format": "sorry-seeds", "version": 1, "seeds": list(seeds), "win_rates": values, "mean": mean,
        "standard_deviation": statistics.stdev(values), "low": low, "high": high,
    }  # fmt: skip
    write_atomically(path / "summary.json", json.dumps(summary, indent=2))
    return summary


def _train_elsewhere(recipe: Recipe, opponents: Mapping[str, Agent]) -> tuple[int, float, _Files]:
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / f"seed-{recipe.seed}"
        result = Run.start(recipe, folder, opponents).train()
        assert result
        files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
    return recipe.seed, result.agents[0].win_rate, files
