"""Train an agent from a recipe: a TOML file, or the name of a packaged one ("sorry agents" lists them).

The run folder gets the resolved recipe, checkpoints, a CSV log and a learning curve. Ctrl-C saves and stops.

examples:
  sorry train quick --out runs/first
  sorry train quick --players 2 --opponents runs/first greedy
  sorry train my.toml steps=5e6 ppo.entropy=0.01 net.hidden=[128,32]
  sorry train --resume runs/first
  sorry train quick --seeds 0 1 2 3 --workers 2
"""

import argparse
import itertools
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..training.folder import Row, RunFolder
from ..training.recipe import Recipe, RecipeError, read_recipe
from ..workers import executor_for
from . import common

if TYPE_CHECKING:
    from ..training.run import Run

_RECENT_UPDATES = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="RECIPE [SETTING=VALUE]", help="a recipe, and changes to it")
    parser.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE", help="the same, as a flag")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new run folder (default runs/RECIPE)")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="go on with a run that was stopped")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--steps", type=common.count)
    parser.add_argument("--device", help="cpu, cuda, ...")
    parser.add_argument("--opponents", nargs="+", metavar="AGENT", help="built-in names, checkpoints or run folders")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="N", help="train once for each, and report the spread")
    common.add_worker_flags(parser)
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    names = [word for word in args.words if "=" not in word or Path(word).suffix == ".toml"]
    if len(names) > 1 or not (names or args.resume):
        raise RecipeError("name one recipe, as in: sorry train quick")
    if args.resume and (args.out or args.seeds):
        raise RecipeError("--resume goes on with one run in its own folder, so it takes neither --out nor --seeds")
    if not args.seeds and (args.workers != 1 or args.scheduler):
        raise RecipeError("workers share out --seeds; one run uses one process")
    base = read_recipe(names[0]) if names else RunFolder(args.resume).recipe()
    recipe = base.changed(_overrides(args, [word for word in args.words if word not in names])).with_absolute_paths()
    path = args.resume or args.out or _free_folder(Path(names[0]).stem)
    if args.seeds:
        _train_seeds(recipe, path, args)
        return
    from ..training.run import Run  # It loads torch.

    _train(Run.resume(path, recipe) if args.resume else Run.start(recipe, path))


def _overrides(args: argparse.Namespace, settings: list[str]) -> dict[str, Any]:
    overrides = {}
    for setting in settings + args.set:
        name, equals, value = setting.partition("=")
        if not equals:
            raise RecipeError(f"write a setting as NAME=VALUE, not {setting!r}")
        overrides[name] = common.parse_value(value)
    flags = {name: getattr(args, name) for name in ("seed", "steps", "device", "opponents")}
    rules = {f"rules.{name}": value for name, value in common.rule_flags(args).items()}
    return overrides | {name: value for name, value in flags.items() if value is not None} | rules


def _free_folder(name: str) -> Path:
    paths = (Path("runs") / (name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _train(run: "Run") -> None:
    recipe, path = run.recipe, run.folder.path
    print(f"Training on {recipe.rules} for {recipe.steps:,} steps, into {path}", file=sys.stderr)
    advice = f"go on with: sorry train --resume {path}"
    with common.progress_bar() as bar:
        task = bar.add_task("starting", total=recipe.steps, completed=run.learner.steps)

        def show(log: list[Row]) -> None:
            bar.update(task, completed=log[-1]["steps"], description=_status(log))
            if not math.isnan(log[-1]["win_rate"]):
                rate = f"{log[-1]['win_rate']:.1%} against {recipe.evaluation.opponent}"
                bar.console.print(f"{int(log[-1]['steps']):>13,} steps  {rate}", markup=False, highlight=False)

        try:
            result = run.train(show)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(advice) from None
        except OSError as error:
            error.add_note(f"The last checkpoint is whole; once that is mended, {advice}")
            raise
    if result:
        common.print_result(result)
    print(f"The agent is {run.folder.best}, and its learning curve {run.folder.curve}.")


def _status(log: list[Row]) -> str:
    recent = log[-_RECENT_UPDATES - 1 :]
    before = recent.pop(0) if len(recent) > 1 else {"steps": 0.0, "seconds": 0.0}
    speed = (log[-1]["steps"] - before["steps"]) / (log[-1]["seconds"] - before["seconds"])
    rate = sum(row["wins"] for row in recent) / max(sum(row["games"] for row in recent), 1)
    if math.isnan(rate):  # In self-play only the checkpoints' matches tell.
        rate = next((row["win_rate"] for row in reversed(log) if row["win_rate"] >= 0), math.nan)
    return f"{speed:,.0f} steps/s" + ("" if math.isnan(rate) else f", win rate {rate:.1%}")


def _train_seeds(recipe: Recipe, path: Path, args: argparse.Namespace) -> None:
    from ..training.seeds import train_seeds  # It loads torch.

    print(f"Training {len(args.seeds)} seeds on {recipe.rules}, into {path}", file=sys.stderr)
    with executor_for(args.workers, args.scheduler) as executor:
        summary = train_seeds(recipe, args.seeds, path, executor)
    rows = [[str(seed), f"{rate:.1%}"] for seed, rate in zip(args.seeds, summary["win_rates"], strict=True)]
    common.print_table(["seed", f"against {recipe.evaluation.opponent}"], rows)
    print(
        f"mean {summary['mean']:.1%} (95%: {summary['low']:.1%} to {summary['high']:.1%}), "
        f"standard deviation {100 * summary['standard_deviation']:.1f} points"
    )
