"""Flags and output that several commands share."""

import argparse
import contextlib
import dataclasses
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from sorry_env import AgentError, Rules, RulesError, SorryError, accuracy
from sorry_env.internal import (
    GAMES,
    as_count,
    as_fraction,
    as_path,
    read_text,
    read_typed_rules,
    read_value,
    shown,
    takes_list,
)

from ..arena import CrossPlay, Result, executor_for
from ..arena.entrants import expanded
from ..coach import Profile
from ..errors import RecipeError
from ..runtime.signals import Terminated
from ..spec import parse

_Value = TypeVar("_Value")


def _rule_fields() -> dict[str, tuple[dataclasses.Field[Any], list[str]]]:
    """Each field, with the games that have it."""
    fields: dict[str, tuple[dataclasses.Field[Any], list[str]]] = {}
    for game, kind in GAMES.items():
        for field in dataclasses.fields(kind):
            fields.setdefault(field.name, (field, []))[1].append(game)
    del fields["version"]
    return fields


def add_rule_flags(parser: argparse.ArgumentParser, base: Rules | None = None) -> None:
    """`base` is for a command whose defaults are not the game's own."""
    parser.set_defaults(respell_arguments=without_typed_switches)
    group = parser.add_argument_group("rules", "Lists take commas, JSON, or the path of a JSON file.")
    group.add_argument("--game", help=f"{', '.join(GAMES)} (default classic)")
    for name, (field, games) in _rule_fields().items():
        only = "" if len(games) == len(GAMES) else f"{', '.join(games)}: "
        flag, meaning = f"--{name.replace('_', '-')}", only + field.metadata["help"]
        if isinstance(field.default, bool):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning)
        else:
            default = getattr(base, name, field.default)
            told = f" (default {default})" if isinstance(default, int | float | str) else ""
            group.add_argument(flag, metavar="X", help=meaning + told)


def without_typed_switches(arguments: list[str]) -> list[str]:
    """With --teams=yes as --teams. argparse cannot let a switch have a value without its taking the next word."""
    switches = [name.replace("_", "-") for name, (field, _) in _rule_fields().items() if type(field.default) is bool]

    def plain(argument: str) -> str:
        name, _, text = argument.removeprefix("--").partition("=")
        on = read_value(text, bool, name) if argument.startswith("--") and name in switches else None
        return f"--{name}" if on is True else f"--no-{name}" if on is False else argument

    return list(map(plain, arguments))


def rule_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The rules that were given as flags, as `read_typed_rules` takes them."""
    given = {name: value for name in ("game", *_rule_fields()) if (value := getattr(args, name)) is not None}
    return {name: with_files_read(name, value) if isinstance(value, str) else value for name, value in given.items()}


def rules_from(args: argparse.Namespace, base: Rules | None = None) -> Rules:
    rules = read_typed_rules((base.to_dict() if base and not args.game else {}) | rule_flags(args))
    check_saved_facts(args.accuracy, rules)
    return rules


def rules_if_given(args: argparse.Namespace) -> Rules | None:
    """The rules from the flags, or None without any, so that saved games keep their own rules."""
    return rules_from(args) if rule_flags(args) else None


def check_saved_facts(typed: str | None, rules: Rules) -> None:
    """The files among what was typed for `accuracy` must be of use under these rules."""
    if typed and not os.path.isfile(as_path(typed)):
        for part in _saved_facts_in(typed):
            accuracy.load(part, rules=rules)


def _saved_facts_in(typed: str) -> list[str]:
    """A seat's entry in `accuracy` may be the file of facts that a player saved."""
    parts = [] if typed.strip().startswith(("[", "{")) else typed.split(",")
    return [part for part in parts if as_fraction(part, "accuracy") is None]


def agent_groups(args: argparse.Namespace) -> list[list[str]]:
    """For each name, the agents that it stands for. A folder may hold several."""
    return [list(map(str, expanded(name))) for name in args.agents]


def rules_for_agents(args: argparse.Namespace, groups: list[list[str]] | None = None) -> Rules:
    """Those of the first checkpoint among the agents, changed by any flags.

    The agents of a folder are one of the `groups`, which has the rules that most of them have.
    """
    for group in groups or [[name] for name in args.agents]:
        found = Counter[Rules | None]()
        for name in group:
            with contextlib.suppress(AgentError):  # A damaged one is told of when it loads.
                found[parse(name).trained_rules()] += 1
        if own := max(found, key=found.__getitem__, default=None):
            return rules_from(args, own)
    return rules_from(args)


def with_files_read(name: str, text: str) -> Any:
    """What was typed for a rule. Only on the command line may it name files."""
    is_list = name in _rule_fields() and takes_list(_rule_fields()[name][0].type)
    if is_list and text.strip() and os.path.isfile(as_path(text)):
        try:
            value = json.loads(read_text(as_path(text), RulesError))
        except (ValueError, RecursionError) as error:
            raise RulesError(f"{text} does not hold {name} as JSON: {error}") from None
        if name == "accuracy" and isinstance(value, dict):
            raise RulesError(f"a player's saved facts are for one seat; list all seats, as in --accuracy {text},0.85")
        return value
    if name == "accuracy" and (files := _saved_facts_in(text)):
        return [accuracy.load(part) if part in files else part for part in text.split(",")]
    return text


def _for_argparse(read: Callable[[str, str], _Value], name: str) -> Callable[[str], _Value]:
    def convert(text: str) -> _Value:
        try:
            return read(text, name)
        except SorryError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _as_number(text: str, name: str) -> float:
    if "," not in text and (value := as_fraction(text, name)) is not None and abs(value) < 1e300:
        return value
    raise SorryError(f"{shown(text)} is not a number{'; write a fraction with a point' * (',' in text)}")


count = _for_argparse(as_count, "the number")  # 20000, 20,000, 20_000 or 2e4
number = _for_argparse(_as_number, "the number")  # 0.05, 5e-2 or 5%
path = _for_argparse(as_path, "it")  # A shell leaves the ~ in --out=~/run as it is.


def add_coach_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--coach", metavar="AGENT", help="who judges: a value net, or an agent for rollouts (default expert)"
    )


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_sample_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sample", action="store_true", help="policies sample actions instead of taking the best")


def add_worker_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=count, default=1, metavar="N", help="processes on this machine (default 1)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to work on")


def add_playing_flags(parser: argparse.ArgumentParser) -> None:
    """For a command that works on the games of a plain match. It gets them through `playing`."""
    parser.add_argument("--games", type=count, help="play at least this many (default 1,000)")
    parser.add_argument("--seed", type=count, help="decides the deals (default 0)")
    add_sample_flag(parser)
    add_worker_flags(parser)
    add_rule_flags(parser)


@contextlib.contextmanager
def playing(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The keywords for `record` or `profile`. Within this, the workers run and a bar shows the progress."""
    rules = rules_for_agents(args, agent_groups(args))
    with progress_bar() as bar, executor_for(args.workers, args.scheduler) as executor:
        task = bar.add_task("", total=None)

        def show(result: Result) -> None:
            bar.update(task, completed=result.games, total=result.planned_games, description=f"{result.games:,} games")

        given = {name: value for name in ("games", "seed") if (value := getattr(args, name)) is not None}
        yield given | {"rules": rules, "deterministic": not args.sample, "executor": executor, "on_progress": show}


def check_nothing_is_played(args: argparse.Namespace, source: str) -> None:
    for name, default in {"games": None, "seed": None, "scheduler": None, "sample": False, "workers": 1}.items():
        if getattr(args, name) != default:
            raise SorryError(f"--{name} is for games that agents play, and does not go with {source}")


def png_path(text: str) -> Path:
    if (file := path(text)).suffix.lower() != ".png":
        raise argparse.ArgumentTypeError(f"the plot is a PNG, so its name must end in .png, unlike {shown(text)}")
    return file


@contextlib.contextmanager
def output_diverted() -> Iterator[None]:
    """What users' agents print must not end up in the JSON, even if it comes from C or from a worker."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


@contextlib.contextmanager
def advising(advice: str) -> Iterator[None]:
    """Tells how to go on with work that is interrupted."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(advice) from None
    except Terminated:
        with contextlib.suppress(OSError):
            print(f"sorry: terminated; {advice}", file=sys.stderr)
        raise
    except (OSError, SorryError) as error:
        if not isinstance(error, RecipeError):
            error.add_note(f"What was saved is intact. Once the error is fixed, {advice}")
        raise


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, and only on a terminal."""
    console = Console(stderr=True)
    columns = BarColumn(24), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
    try:
        bar.start()
        yield bar
    finally:
        with contextlib.suppress(OSError):  # After SIGHUP the terminal is gone.
            bar.stop()


def print_table(headings: list[str], rows: list[list[str]], numbers: bool = True) -> None:
    table = Table(box=SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column, heading in enumerate(headings):
        table.add_column(heading, justify="right" if column and numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)
    print()


def print_result(result: Result | CrossPlay | Profile) -> None:
    sheet = result._sheet()
    print(sheet.title, end="\n\n")
    for headings, *rows in sheet.tables:
        print_table(headings, rows)
    print(*sheet.notes(), sep="\n")
