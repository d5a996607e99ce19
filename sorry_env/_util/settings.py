"""Frozen dataclasses of settings, such as rules and recipes: reading values that were typed, and checking them."""

import dataclasses
import decimal
import functools
import json
import re
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from ..errors import Setting, SorryError, with_fields
from .inputs import as_choice, as_count, shown, suggest, tidy

_Settings = TypeVar("_Settings")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_NUMBER = re.compile(r"[-+]?[\d.,_]+(e\+?\d+)?", re.IGNORECASE)


def read_typed(settings: Any, values: Mapping[str, Any], error: type[SorryError], prefix: str = "") -> dict[str, Any]:
    """The values for a dataclass, with text read as each field's type asks. Flags, recipes and positions all use this.

    What cannot be read is left as it is, for the dataclass to refuse.
    """
    hints = field_types(settings)
    try:
        return {name: read_value(value, hints.get(name, str), prefix + name) for name, value in values.items()}
    except SorryError as problem:
        raise error(str(problem)) from None


def read_value(value: Any, hint: Any, name: str) -> Any:
    """Text as people type it: yes, 2,000, 70%, "red,blue" or JSON. A number that could mean two things is refused."""
    kinds, items = _kinds_in(hint)
    if isinstance(value, list | tuple):
        return [read_value(each, items, name) for each in value] if items else value
    if isinstance(value, Mapping):
        return {key: read_value(each, items, name) for key, each in value.items()} if items else value
    if not isinstance(value, str):
        return int(value) if kinds == {int} and isinstance(value, float) and value.is_integer() else value
    text = value.strip()
    if items and "," in text and not text.startswith(("[", "{")):
        return read_value(_between_commas(text, items, name), hint, name)
    if bool in kinds and tidy(text) in _TRUTH:
        return _TRUTH[tidy(text)]
    if float in kinds and (fraction := as_fraction(text, name)) is not None:
        return fraction
    if int in kinds and _NUMBER.fullmatch(text):
        return as_count(text, name)
    if str not in kinds and not (items and _NUMBER.fullmatch(text)) and (decoded := as_json(text)) != text:
        return read_value(decoded, hint, name)
    if items and not kinds & {bool, int, float, str} and not text.startswith("{"):
        return read_value(_between_commas(text.removeprefix("[").removesuffix("]"), items, name), hint, name)
    return value


def as_fraction(text: str, name: str) -> float | None:
    """0.05, 5e-2 or 5%; None for anything else."""
    text = text.strip()
    if re.fullmatch(r"\d+,\d+ *%?", text):
        raise SorryError(f"{name} is ambiguous: write {shown(text)} with a point, or without the comma")
    try:
        return float(decimal.Decimal(text[:-1]) / 100) if text.endswith("%") else float(text)
    except (ArithmeticError, ValueError):
        return None


def takes_list(hint: Any) -> bool:
    return bool(_kinds_in(hint)[1])


def as_json(text: str) -> Any:
    """The text itself if it is no JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _kinds_in(hint: Any) -> tuple[set[Any], list[Any]]:
    """The single values that an annotation, or a list of them, allows; and the annotations of its containers' items."""
    kinds, items = set(), []
    for option in (pending := list(hint) if isinstance(hint, list) else [hint]):
        origin, arguments = typing.get_origin(option), typing.get_args(option)
        if origin is typing.Annotated:
            pending.append(arguments[0])
        elif origin in (typing.Union, types.UnionType):
            pending += arguments
        elif origin is typing.Literal:
            kinds |= {type(choice) for choice in arguments} - {str}  # A word may still stand in JSON's quotes.
        elif origin:
            items += [each for each in arguments if each is not ...]
        else:
            kinds.add(option)
    return kinds, items


def _between_commas(text: str, items: list[Any], name: str) -> list[str]:
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if int in _kinds_in(items)[0] and any(re.fullmatch(r"0\d\d", part) for part in parts):
        raise SorryError(f"{name} is ambiguous: in {shown(text)} a comma separates numbers, and cannot mark thousands")
    return parts


def plain(value: Any) -> Any:
    """NumPy values and paths as the built-in values that files hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else value


@functools.cache
def field_types(settings: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(settings, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(settings)}


def check_fields(settings: Any, error: type[SorryError], prefix: str = "") -> None:
    """Check a frozen dataclass's values against its annotations, and store them in the annotated types."""
    for name, hint in field_types(settings.__class__).items():
        value = getattr(settings, name)
        if typing.get_origin(hint) is typing.Literal and isinstance(value, str):
            choices = [str(choice) for choice in typing.get_args(hint)]
            value = typing.get_args(hint)[as_choice(value, prefix + name, choices, error)]
        if isinstance(value, str) and tidy(value) in _words_among(hint):
            value = tidy(value)
        if isinstance(value, float) and value.is_integer() and typing.get_args(hint)[:1] == (int,):
            value = int(value)  # People write 2e6, which TOML and JSON make a float.
        try:
            object.__setattr__(settings, name, msgspec.convert(plain(value), hint))
        except (msgspec.ValidationError, RecursionError, OverflowError, UnicodeError) as problem:
            reason = str(problem).replace("`", "").replace("Expected", "expected")
            if typing.get_origin(hint) is typing.Literal:
                reason = f"choose from {', '.join(map(str, typing.get_args(hint)))}"
            fields = {"refused": Setting(prefix + name), "value": shown(value), "reason": reason}
            raise with_fields(error, "{refused} cannot be {value}: {reason}", **fields) from None


def _words_among(hint: Any) -> list[Any]:
    """Those that a union allows, as `float | Literal["auto"]` does."""
    literals = (each for each in typing.get_args(hint) if typing.get_origin(each) is typing.Literal)
    return [word for literal in literals for word in typing.get_args(literal)]


def tidy_keys(values: Any, what: str, error: type[SorryError]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise error(f"{what} must be a table of names and values, not {shown(values)}")
    tidied = {tidy(key).replace("-", "_"): value for key, value in values.items()}
    if len(tidied) < len(values):
        raise error(f"{what} has a name twice, spelt in two ways: {shown(list(values))}")
    return tidied


def build(settings: type[_Settings], values: Any, what: str, error: type[SorryError]) -> _Settings:
    """A dataclass from a table in a file, with a suggestion for a misspelt name."""
    values = tidy_keys(values, what, error)
    known = [field.name for field in dataclasses.fields(settings)]  # type: ignore[arg-type]
    for name in values:
        if name not in known:
            raise error(f"{what} has no setting {shown(name)}; {suggest(name, known)}")
    return settings(**values)
