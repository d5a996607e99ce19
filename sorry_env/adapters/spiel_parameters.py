"""Rules as OpenSpiel's parameters, each of which is one number or text of a fixed type."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from .._util.inputs import shown
from .._util.settings import build
from ..errors import RulesError
from ..games.rules import Rules


def _order(text: str) -> tuple[str, float]:
    name, _, weight = text.partition(":")
    return name.replace("_", " "), float(weight)


# By parameter: the field that it fills, and how to read one entry.
_LISTS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "colors": ("colors", str),
    "orders": ("orders", _order),
    "accuracy_list": ("accuracy", float),
    "number_cards_list": ("number_cards", int),
    "slides_list": ("slides", int),
}


def defaults_of(rules_class: type[Rules]) -> dict[str, Any]:
    fields = {field.name: field.default for field in dataclasses.fields(rules_class)}
    return fields | {parameter: "" for parameter, (field, _) in _LISTS.items() if field in fields}


def rules_of(rules_class: type[Rules], parameters: Mapping[str, Any]) -> Rules:
    defaults = defaults_of(rules_class)
    fields = {name: value for name, value in parameters.items() if name not in _LISTS}
    for parameter, (field, read) in _LISTS.items():
        if not (text := parameters.get(parameter)):
            continue
        if field in fields and fields[field] != defaults.get(field):
            raise RulesError(f"give either {field} or {parameter}, not both")
        joint = "+" if parameter == "colors" else ";"  # In a game's name, OpenSpiel would read "1+2" as a number.
        try:
            fields[field] = [read(entry) for entry in text.split(joint)]
        except (ValueError, AttributeError):
            raise RulesError(f'{parameter} cannot be {shown(text)}: it is a list that is joined by "{joint}"') from None
    return build(rules_class, fields, rules_class.name, RulesError)
