"""Flags and output that several commands share."""

import argparse
import dataclasses
import decimal
import json
import os
from pathlib import Path
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from sorry_env import Rules, RulesError, SorryError, accuracy, make_rules
from sorry_env.internal import GAMES, as_count, as_path, read_text, shown

from ..arena import Result, report
from ..loading import trained_rules

_LISTS = ("colors", "accuracy", "number_cards", "slides", "orders")


def _rule_fields() -> dict[str, tuple[dataclasses.Field[Any], list[str]]]:
    """Each field, with the games that have it."""
    fields: dict[str, tuple[dataclasses.Field[Any], list[str]]] = {}
    for game, kind in GAMES.items():
        for field in dataclasses.fields(kind):
            fields.setdefault(field.name, (field, []))[1].append(game)
    del fields["version"]
    return fields


def add_rule_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rules", "Lists take commas, JSON, or the path of a JSON file.")
    group.add_argument("--game", help=f"{', '.join(GAMES)} (default classic)")
    for name, (field, games) in _rule_fields().items():
        only = "" if len(games) == len(GAMES) else f"{', '.join(games)}: "
        flag, meaning = f"--{name.replace('_', '-')}", only + field.metadata["help"]
        if isinstance(field.default, bool):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning)
        else:
            default = f" (default {field.default})" if isinstance(field.default, int | float | str) else ""
            group.add_argument(flag, metavar="X", help=meaning + default)


def rule_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The rules that were given as flags."""
    given = {name: value for name in ("game", *_rule_fields()) if (value := getattr(args, name)) is not None}
    return {name: rule_value(name, value) if isinstance(value, str) else value for name, value in given.items()}


def rules_from(args: argparse.Namespace, base: Rules | None = None) -> Rules:
    rules = make_rules(**(base.to_dict() if base and not args.game else {}) | rule_flags(args))
    check_saved_facts(args.accuracy, rules)
    return rules


def check_saved_facts(typed: str | None, rules: Rules) -> None:
    """The files among what was typed for `accuracy` must be of use under these rules."""
    if typed and isinstance(parse_value(typed), str) and not os.path.isfile(as_path(typed)):
        for part in typed.split(","):
            if isinstance(parse_value(part), str):
                accuracy.load(part, rules=rules)


def rules_for_agents(args: argparse.Namespace) -> Rules:
    """Those of the first checkpoint among the agents, changed by any flags."""
    return rules_from(args, next(filter(None, map(trained_rules, args.agents)), None))


def rule_value(name: str, text: str) -> Any:
    """A rule's value from what was typed for it."""
    if name in _LISTS and text.strip() and os.path.isfile(as_path(text)):
        try:
            value = json.loads(read_text(as_path(text), RulesError))
        except (ValueError, RecursionError) as error:
            raise RulesError(f"{text} does not hold {name} as JSON: {error}") from None
        if name == "accuracy" and isinstance(value, dict):
            raise RulesError(f"a player's saved facts are for one seat; list all seats, as in --accuracy {text},0.85")
        return value
    if name in _rule_fields() and type(_rule_fields()[name][0].default) is int and text.strip()[:1].isdigit():
        return as_count(text, name)
    value = parse_value(text)
    if not isinstance(value, str) or name not in _LISTS:
        return value
    parts = [parse_value(part) for part in text.split(",")]
    # A seat's entry may be the facts that a player saved.
    return [accuracy.load(part) if name == "accuracy" and isinstance(part, str) else part for part in parts]


def parse_value(text: str) -> Any:
    """A number, a percentage, a truth value or JSON, else the text itself."""
    text = text.strip()
    for parse in (int, float, _percentage, json.loads):
        try:
            return parse(text.lower() if text.lower() in ("true", "false") else text)
        except (ValueError, ArithmeticError, RecursionError):
            continue
    return text


def _percentage(text: str) -> float:
    if not text.endswith("%"):
        raise ValueError(text)
    return float(decimal.Decimal(text[:-1]) / 100)


def count(text: str) -> int:
    """For argparse: a whole number as people write it, such as 20000, 20,000, 20_000 or 2e4."""
    try:
        return as_count(text, "the number")
    except SorryError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def number(text: str) -> float:
    """For argparse: 0.05, 5e-2 or 5%."""
    value = parse_value(text)
    if type(value) in (int, float) and abs(value) < 1e300:
        return float(value)
    advice = "; write a fraction with a point" if "," in text else ""
    raise argparse.ArgumentTypeError(f"{shown(text)} is not a number{advice}")


def path(text: str) -> Path:
    """For argparse. A shell leaves the ~ in --out=~/run as it is."""
    try:
        return as_path(text, "it")
    except SorryError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_worker_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=count, default=1, metavar="N", help="processes on this machine (default 1)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to work on")


def progress_bar() -> Progress:
    """On standard error, and only on a terminal."""
    console = Console(stderr=True)
    columns = BarColumn(24), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)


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


def print_result(result: Result) -> None:
    print(report.title(result), end="\n\n")
    for headings, *rows in report.tables(result):
        print_table(headings, rows)
    print(*report.notes(result), sep="\n")
