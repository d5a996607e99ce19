"""What the form for a new game offers, read off the rules classes, and its errors in people's words."""

import dataclasses
import typing
from typing import Any, NamedTuple

from sorry_env import CardRevenge, Classic, Rules, RulesError, TimesTable
from sorry_env.internal import GAMES, Setting, field_types, fields_of, list_words, read_rules, reworded


class _Choice(NamedTuple):
    title: str
    about: str
    rules: Rules


_CHOICES = {
    "classic": _Choice("Standard", "Race your pawns Home, and bump the others.", Classic()),
    "adult": _Choice("Adult", "Choose from a hand of five, and play for points.", Classic.adult()),
    "teams": _Choice("Teams", "Red and yellow against blue and green.", Classic(teams=True)),
    "times_table": _Choice("Times Table", "Answer sums on the stickers, by the printed rules.", TimesTable.printed()),
    "card_revenge": _Choice("Card Revenge", "Shed your cards, and obey the Big Red Pawn.", CardRevenge()),
}
_NOT_OFFERED = ("players", "version")


def name_of(rules: Rules) -> str:
    """The game on the form that is most like these rules."""
    if isinstance(rules, Classic):
        return "teams" if rules.teams else "adult" if rules.scoring == "points" else "classic"
    return rules.name


def title_of(rules: Rules) -> str:
    return _CHOICES[name].title if (name := name_of(rules)) in _CHOICES else name


def words_for(rules: Rules) -> str:
    """As in "Adult for 2 players, with pawns set to 2"."""
    usual = _CHOICES[name].rules if (name := name_of(rules)) in _CHOICES else type(rules)()
    changes = []
    for field in dataclasses.fields(rules):
        if field.name != "players" and (value := getattr(rules, field.name)) != getattr(usual, field.name):
            said = ("on" if value else "off") if isinstance(value, bool) else value
            changes.append(_as_on_the_form(Setting(field.name, "a list" if isinstance(value, tuple) else said)))
    return f"{title_of(rules)} for {rules.players} players" + (f", with {list_words(changes)}" if changes else "")


def games(start: Rules) -> list[dict[str, Any]]:
    """Each game with its options. `start` gives the first values for the one that is most like it."""
    menu = []
    for name, (title, about, rules) in _CHOICES.items():
        rules = start if name == name_of(start) else rules
        fields = [field for field in dataclasses.fields(rules) if field.name not in _NOT_OFFERED]
        fields.sort(key=lambda field: field.name == "max_turns")  # It comes last.
        offered = [option for field in fields if (option := _option(rules, field))]
        menu.append({"name": name, "game": rules.name, "title": title, "about": about, "options": offered})
    return menu


def _option(rules: Rules, field: dataclasses.Field[Any]) -> dict[str, Any] | None:
    """None for lists and tables, which only the command line sets."""
    value, hint = getattr(rules, field.name), typing.get_type_hints(type(rules))[field.name]
    if not isinstance(value, int | float | str):
        return None
    choices = typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else None
    return {"name": field.name, "help": field.metadata["help"], "value": value, "choices": choices}


def read(values: dict[str, Any]) -> Rules:
    try:
        return read_rules(values)
    except RulesError as error:
        raise RulesError(_for_people(error, values)) from None


def _for_people(error: RulesError, values: dict[str, Any]) -> str:
    """With options called as the form calls them, and without Python's types."""
    kinds: Any = GAMES.values()
    hints = {name: hint for kind in kinds for name, hint in field_types(kind).items()}
    fields = fields_of(error)
    refused = fields.get("refused")
    if refused and isinstance(values.get(refused.name), int | float) and (wanted := _numbers_of(hints[refused.name])):
        return f"{_as_on_the_form(refused)} must be {wanted}, not {fields['value']}"
    return reworded(error, _as_on_the_form)


def _as_on_the_form(setting: Setting) -> str:
    name = setting.name.replace("_", " ")
    return name if setting.value is None else f"{name} set to " + str(setting.value).strip('"')


def _numbers_of(hint: Any) -> str | None:
    """The numbers that a field takes, if it takes a range of them."""
    for option in (hint, *typing.get_args(hint)):
        if typing.get_origin(option) is typing.Annotated:
            kind, bounds = typing.get_args(option)
            number = "a whole number" if kind is int else "a number"
            if bounds.gt is not None:
                return f"{number} above {bounds.gt:,} and up to {bounds.le:,}"
            return f"{number} from {bounds.ge:,} " + ("up" if bounds.le is None else f"to {bounds.le:,}")
    return None
