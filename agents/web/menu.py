"""What the form for a new game offers, read off the rules classes."""

import dataclasses
import typing
from typing import Any

from sorry_env import Rules, make_rules

_TITLES = {
    "classic": ("Classic", "Race your pawns Home, and bump the others."),
    "times_table": ("Times Table", "The same race, with sums to answer on the stickers."),
    "card_revenge": ("Card Revenge", "Shed your cards, and obey the Big Red Pawn."),
}
_NOT_OFFERED = ("players", "version")


def games(start: Rules) -> list[dict[str, Any]]:
    """Each game with its options. `start` gives the first values for its own game."""
    menu = []
    for name, (title, about) in _TITLES.items():
        rules = start if name == start.name else make_rules(name)
        options = [_option(rules, field) for field in dataclasses.fields(rules) if field.name not in _NOT_OFFERED]
        menu.append(
            {"name": name, "title": title, "about": about, "options": [*filter(None, options[1:] + options[:1])]}
        )
    return menu


def _option(rules: Rules, field: dataclasses.Field[Any]) -> dict[str, Any] | None:
    """None for lists and tables, which only the command line sets."""
    value, hint = getattr(rules, field.name), typing.get_type_hints(type(rules))[field.name]
    if not isinstance(value, int | float | str):
        return None
    choices = typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else None
    return {"name": field.name, "help": field.metadata["help"], "value": value, "choices": choices}
