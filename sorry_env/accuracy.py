"""Save a player's Times Table results to a file, and load them as a seat's `accuracy` table."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from typing import Annotated

import msgspec

from ._util.files import parse_json, read_text
from ._util.inputs import as_path, shown, tidy
from .errors import RulesError, SorryError
from .game import Fact
from .games.board.rules import TimesTable
from .games.rules import Rules

__all__ = ["from_json", "load", "to_json"]

_FORMAT, _VERSION = "sorry-accuracy", 1
_NUMBERS = range(13)
_Thirteen = msgspec.Meta(min_length=len(_NUMBERS), max_length=len(_NUMBERS))
_Table = Annotated[list[Annotated[list[Annotated[float, msgspec.Meta(ge=0, le=1)]], _Thirteen]], _Thirteen]


class UnnamedOperationWarning(UserWarning):
    """The file does not name its operation, so it may record another one than the game uses."""


def merged(facts: Mapping[tuple[int, int], Fact]) -> dict[tuple[int, int], Fact]:
    """7 x 8 and 8 x 7 as one fact, with the larger number first."""
    result: dict[tuple[int, int], Fact] = {}
    for numbers, fact in facts.items():
        asked, missed = result.get((max(numbers), min(numbers)), (0, 0))
        result[max(numbers), min(numbers)] = Fact(asked + fact.asked, missed + fact.missed)
    return dict(sorted(result.items()))


def to_json(facts: Mapping[tuple[int, int], Fact], name: str = "", *, rules: TimesTable | None = None) -> str:
    """The text of a file with a player's accuracy table.

    The accuracy for a pair of numbers is the share of its answers that were right, with both orders counted together. A
    pair that was never asked gets the player's overall share, or 1 if nothing was asked at all.

    Args:
        facts: One seat's entry in `Game.facts`.
        name: The player's name.
        rules: The game's rules. The file then records whether the questions were products, sums or differences.

    Raises:
        SorryError: The facts are not one seat's.
    """
    if not isinstance(facts, Mapping):
        raise SorryError(f"facts must be one seat's, such as game.facts[0], not {shown(facts)}")
    facts = merged(facts)
    overall = Fact(sum(fact.asked for fact in facts.values()) or 1, sum(fact.missed for fact in facts.values()))
    table = [[facts.get((max(a, b), min(a, b)), overall) for b in _NUMBERS] for a in _NUMBERS]
    rows = ",\n".join(f"  {[round(1 - fact.missed / fact.asked, 3) for fact in row]}" for row in table)
    missed = [{"numbers": numbers, **fact._asdict()} for numbers, fact in facts.items() if fact.missed]
    operation = {"operation": rules.operation} if rules else {}
    head = json.dumps({"format": _FORMAT, "version": _VERSION, "name": name, **operation, "missed": missed})
    return f'{head[:-1]},\n "accuracy": [\n{rows}\n]}}\n'  # a row a line, for a teacher who edits it


def from_json(text: str | bytes, what: str = "the accuracy table", *, rules: Rules | None = None) -> list[list[float]]:
    """The accuracy table in a file's text.

    Args:
        text: What `to_json` gave.
        what: The name that error messages use for the text.
        rules: The rules that the table will be used with. If they are given, the table is checked against them.

    Returns:
        13 by 13 probabilities, for the numbers 0 to 12, as one seat's entry in `TimesTable(accuracy=[...])`.

    Raises:
        RulesError: The text is damaged, or the game would ignore the table or has another operation.
    """
    content = parse_json(text, what, _FORMAT, _VERSION, RulesError)
    if rules is not None:
        _check_fit(content.get("operation"), what, rules)
    try:
        return msgspec.convert(content.get("accuracy"), _Table)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`", "").replace("$", "accuracy")
        raise RulesError(f"{what} must have 13 rows of 13 numbers from 0 to 1. {reason}") from None


def load(path: str | os.PathLike[str], *, rules: Rules | None = None) -> list[list[float]]:
    """The accuracy table in a file.

    Args:
        path: A file with what `to_json` gave.
        rules: The rules that the table will be used with. If they are given, the table is checked against them.

    Returns:
        13 by 13 probabilities, for the numbers 0 to 12, as one seat's entry in `TimesTable(accuracy=[...])`.

    Raises:
        RulesError: The file cannot be read or is damaged, or the game would ignore the table or has another operation.
    """
    return from_json(read_text(as_path(path), RulesError), os.fspath(path), rules=rules)


def _check_fit(operation: object, what: str, rules: Rules) -> None:
    if not isinstance(rules, TimesTable):
        raise RulesError(f"{what} would do nothing: only Times Table asks questions")
    if rules.answers == "agent":
        raise RulesError(f"{what} would do nothing while agents answer for themselves; set answers to chance")
    if operation is None:
        message = f"{what} does not name its operation, so it is taken to be {rules.operation}"
        warnings.warn(message, UnnamedOperationWarning, stacklevel=3)
    elif tidy(operation) != rules.operation:
        raise RulesError(
            f"{what} was saved with the operation {shown(operation)}, but this game's is {rules.operation!r}"
        )
