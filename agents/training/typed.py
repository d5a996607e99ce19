"""Settings that come as text, from the command line or in quotes. Each is read as its own type asks."""

import decimal
import json
import re
import typing
from collections.abc import Mapping
from typing import Any

from sorry_env import SorryError
from sorry_env.internal import GAMES, as_count, field_types, shown, tidy

from .settings import RecipeError

_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_NUMBER = re.compile(r"[-+]?[\d.,_]+(e\+?\d+)?", re.IGNORECASE)
_BETWEEN_NAMES = re.compile(r",(?!\d{3}(?:,\d{3})*:)")  # but not in search:10,000:expert


class _MaybeThousands(float):
    """10.000 in a file: a fine fraction, but no count."""

    text: str


def toml_float(text: str) -> float:
    if not _THOUSANDS.fullmatch(text):
        return float(text)
    number = _MaybeThousands(text)
    number.text = text
    return number


def typed(kind: Any, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """What cannot be read is left as it is, for the dataclass `kind` to refuse."""
    hints = field_types(kind)
    try:
        return {name: _read(value, hints.get(name), prefix + name) for name, value in values.items()}
    except SorryError as error:
        raise RecipeError(str(error)) from None


def typed_rules(values: Mapping[str, Any]) -> dict[str, Any]:
    """Games that share a field's name share its type."""
    for kind in GAMES.values():
        values = typed(kind, values, "rules.")
    return {name: _plain(value) for name, value in values.items()}


def as_names(text: str) -> Any:
    """Agents or files, as JSON or between commas. A program's arguments and a position may hold their own."""
    try:
        return json.loads(text) if text.strip().startswith(('["', "[]")) else _split(text)
    except (ValueError, RecursionError):
        return text


def _split(text: str) -> list[str]:
    text = text.strip()
    if "cmd:" in text.lower() or ";" in text:
        return [text]
    parts = _BETWEEN_NAMES.split(text[1:-1] if text.startswith("[") and text.endswith("]") else text)
    return [part.strip() for part in parts if part.strip()]


def _read(value: Any, hint: Any, name: str) -> Any:
    if typing.get_origin(hint) is typing.Annotated:
        hint = typing.get_args(hint)[0]
    if typing.get_origin(hint) is tuple:
        item = typing.get_args(hint)[0]
        if isinstance(value, str) and not name.startswith("rules."):
            value = as_names(value) if item is str else _sizes(value, name)
        return [_read(each, item, name) for each in value] if isinstance(value, list | tuple) else value
    if isinstance(value, _MaybeThousands) and hint is not None:
        return as_count(value.text, name) if hint is int else float(value)
    if not isinstance(value, str):
        return value
    text = value.strip()
    if hint is bool:
        return {"true": True, "yes": True, "false": False, "no": False}.get(tidy(text), value)
    if hint is int and _NUMBER.fullmatch(text):
        return as_count(text, name)
    if hint is float and re.fullmatch(r"\d+,\d+ *%?", text):
        raise RecipeError(f"{name} is ambiguous: write {shown(text)} with a point, or without the comma")
    is_fraction = hint is float or (name.startswith("rules.") and hint and text.endswith("%"))
    try:
        return (
            float(decimal.Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
            if is_fraction
            else value
        )
    except (ArithmeticError, ValueError):
        return value


def _sizes(text: str, name: str) -> list[str]:
    parts = _split(text)
    if any(re.fullmatch(r"0\d\d", part) for part in parts):
        raise RecipeError(f"{name} is ambiguous: in {shown(text)} a comma parts the sizes, and cannot mark thousands")
    return parts


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return float(value) if isinstance(value, _MaybeThousands) else value
