"""Train an agent from a recipe: a TOML file, or the name of a packaged one ("sorry agents" lists them).

The run folder gets the resolved recipe, checkpoints, a CSV log and a learning curve. Ctrl-C saves and stops, and so do
SIGTERM, SIGHUP, SIGUSR1 and SIGUSR2.

examples:
  sorry train quick --out runs/first
  sorry train quick --players 2 --opponents runs/first greedy bots.py:Hunter
  sorry train quick --init expert
  sorry train my.toml steps=5e6 ent_coef=0.01 net.hidden=128,32
  sorry train --resume runs/first --steps 6e6
  sorry train quick --out runs/job --resume
  sorry train quick --seeds 0 1 2 3 --workers 2
"""

import argparse
import contextlib
import math
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sorry_env import SorryError
from sorry_env.internal import as_json, rules_words, tidy

from ..errors import RecipeError
from ..runtime import signals
from ..runtime.pool import executor_for
from ..runtime.signals import stopping_on_signals
from ..spec import parse
from ..store.run_folder import Row
from ..training.recipe import Recipe
from ..training.recipe_files import read_recipe
from ..warm_up import head_start
from . import common

if TYPE_CHECKING:
    from ..training.run import Run
    from ..training.seeds import Seeds

_RECENT_UPDATES = 5
_SETTINGS = ("seed", "steps", "device", "opponents", "partners", "init")
_RESUME_HELP = "resume a run or a folder of seeds. Without DIR, start or resume the run in --out, unless it is finished"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="RECIPE [SETTING=VALUE]", help="a recipe, and changes to it")
    add("--set", action="append", default=[], metavar="SETTING=VALUE", help="change a setting of the recipe")
    add("--out", type=common.path, metavar="DIR", help="a new run folder (default runs/RECIPE)")
    add("--resume", nargs="?", const=True, metavar="DIR", help=_RESUME_HELP)
    add(
        "--init", metavar="AGENT",
        help="start from this agent's weights if they fit the recipe's net, and otherwise imitate it first. "
        "A .parquet file of recorded games is imitated too",
    )  # fmt: skip
    add("--seed", type=common.count, help="overrides the recipe's seed")
    add("--steps", type=common.count, help="total steps; with --resume, a larger number trains the run longer")
    add("--device", help="cpu, cuda, ...")
    add("--opponents", nargs="+", metavar="AGENT", help="built-in names, checkpoints, run folders or FILE.py:NAME")
    add("--partners", nargs="+", metavar="AGENT", help="with --teams, who takes the learner's other seat")
    add("--seeds", type=_seed, nargs="+", metavar="N", help="train once for each seed, and report the spread")
    add("--trust", action="store_true", help="run the code that a recipe file or a resumed run names")
    common.add_worker_flags(parser)
    common.add_rule_flags(parser)


def _seed(word: str) -> int | str:
    return word if _is_setting(word) else common.count(word)


def _is_setting(word: int | str) -> bool:
    return isinstance(word, str) and bool(re.match(r"[\w.-]+=", word)) and not os.path.exists(word)


def run(args: argparse.Namespace) -> None:
    # These flags swallow the settings that follow them.
    for listed in (args.seeds or [], args.opponents or [], args.partners or []):
        args.words += filter(_is_setting, listed)
        listed[:] = [word for word in listed if not _is_setting(word)]
    if _is_setting(args.resume) or (args.out and isinstance(args.resume, str) and not os.path.isdir(args.resume)):
        args.words, args.resume = [*args.words, args.resume], True  # It has swallowed a setting or the recipe.
    names = [word for word in args.words if "=" not in word or Path(word).suffix.lower() == ".toml"]
    if len(names) > 1 or not (names or args.resume):
        raise RecipeError("name one recipe, as in: sorry train quick")
    settings = _settings(args, [word for word in args.words if word not in names])
    if names and args.accuracy:
        common.check_saved_facts(args.accuracy, read_recipe(names[0]).changed(settings).rules)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(SorryError):  # What is wrong with the recipe is said when the run is prepared.
            for name in names:
                stack.enter_context(head_start(read_recipe(name).changed(settings)))
        _carry_out(args, next(iter(names), None), settings)


def _carry_out(args: argparse.Namespace, name: str | None, settings: dict[str, Any]) -> None:
    from ..training.api import prepare  # It loads torch.
    from ..training.seeds import Seeds

    # The advice comes last, when the workers have saved.
    with (
        contextlib.ExitStack() as advice,
        stopping_on_signals(),
        executor_for(args.workers, args.scheduler) as executor,
    ):
        job = prepare(name, args.out, settings, args.resume, args.seeds, executor, args.trust)
        advice.enter_context(common.advising(_how_to_go_on(job.folder.path, job.recipe)))
        if args.resume is True and job.complete:
            print(f"{job.folder.path} is finished already.")
        elif isinstance(job, Seeds):
            _train_seeds(job, executor)
        else:
            _train(job)


def _settings(args: argparse.Namespace, words: list[str]) -> dict[str, Any]:
    """Values stay text, for the recipe knows their types."""
    settings: dict[str, Any] = {}
    for word in words + args.set:
        name, equals, text = word.partition("=")
        if not equals:
            raise RecipeError(f"write a setting as NAME=VALUE, not {word!r}")
        name, text = tidy(name).replace("-", "_"), text.strip()
        if name.startswith("rules."):
            settings[name] = common.with_files_read(name.removeprefix("rules."), text)
        else:
            settings[name] = as_json(text) if text.startswith(("{", '"', "[")) else text
    flags = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    return settings | flags | {f"rules.{name}": value for name, value in common.rule_flags(args).items()}


def _how_to_go_on(path: Path, recipe: Recipe) -> str:
    trust = " --trust" * any(parse(name).runs_code for name in recipe.names)
    word = subprocess.list2cmdline([path]) if signals.ON_WINDOWS else shlex.quote(str(path))
    return f"go on with: sorry train --resume {word}{trust}"


def _train(run: "Run") -> None:
    from ..training.api import carry_out
    from ..training.evaluation import rules_columns

    recipe, path = run.recipe, run.folder.path
    print(f"Training on {rules_words(recipe.all_rules)} for {recipe.steps:,} steps, into {path}", file=sys.stderr)
    if beginning := run.beginning():
        print(beginning, file=sys.stderr)
    with common.progress_bar() as bar:
        task = bar.add_task("starting", total=recipe.steps, completed=run.learner.steps)
        told = len(run.log)

        def show(row: Row) -> None:
            nonlocal told
            bar.update(task, completed=row["steps"], description=_status(run.log))
            for each in (each for each in run.log[told:] if each["win_rate"] >= 0):
                apart = "; ".join(f"{name}: {each[column]:.1%}" for column, name in rules_columns(recipe).items())
                rate = f"{each['win_rate']:.1%} against {recipe.evaluation.opponent}" + f" ({apart})" * bool(apart)
                line = f"{int(each['steps']):>13,} steps  {rate}"
                bar.console.print(line, markup=False, highlight=False, soft_wrap=True)
            told = len(run.log)

        trained = carry_out(run, [show])
    for result in trained.results:
        common.print_result(result)
        print(end="\n" * bool(recipe.more_rules))
    print(f"The agent is {trained.best}, and its learning curve {run.folder.curve}.")


def _status(log: list[Row]) -> str:
    recent = log[-_RECENT_UPDATES - 1 :]
    before = recent.pop(0) if len(recent) > 1 else {"steps": 0.0, "seconds": 0.0}
    speed = (log[-1]["steps"] - before["steps"]) / (log[-1]["seconds"] - before["seconds"])
    rate = sum(row["wins"] for row in recent) / max(sum(row["games"] for row in recent), 1)
    if math.isnan(rate):  # In self-play only the checkpoints' matches tell.
        rate = next((row["win_rate"] for row in reversed(log) if row["win_rate"] >= 0), math.nan)
    return f"{speed:,.0f} steps/s" + ("" if math.isnan(rate) else f", win rate {rate:.1%}")


def _train_seeds(seeds: "Seeds", executor: Executor | None) -> None:
    recipe, path = seeds.recipe, seeds.folder.path
    print(f"Training {len(seeds.tasks)} seeds on {rules_words(recipe.all_rules)}, into {path}", file=sys.stderr)
    summary = seeds.train(executor).summary
    for rules, own in zip(recipe.all_rules, summary.get("by_rules", [summary]), strict=True):
        rows = [[str(seed), f"{rate:.1%}"] for seed, rate in zip(summary["seeds"], own["win_rates"], strict=True)]
        against = f"against {recipe.evaluation.opponent}" + f" in {rules}" * bool(recipe.more_rules)
        common.print_table(["seed", against], rows)
        print(
            f"mean {own['mean']:.1%} (95%: {own['low']:.1%} to {own['high']:.1%}), "
            f"standard deviation {100 * own['standard_deviation']:.1f} points"
        )
    print(f"Their learning curve is {seeds.folder.curve}.")
