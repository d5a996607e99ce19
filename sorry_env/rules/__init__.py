"""The rules classes: frozen, validated descriptions of a game."""

from typing import Any

from .._inputs import as_choice, build, shown, tidy, tidy_keys
from ..errors import RulesError
from .base import Rules
from .classic import Classic, TimesTable
from .registry import GAMES
from .revenge import CardRevenge

__all__ = ["GAMES", "CardRevenge", "Classic", "Rules", "TimesTable", "make_rules"]


def make_rules(game: str = "classic", **fields: Any) -> Rules:
    """Rules by the game's name, as files and registered envs give them. It is the inverse of `Rules.to_dict`.

    Args:
        game: "classic", "times_table", "card_revenge", or a name that was registered. Letter case does not matter.
        **fields: Fields of `Classic`, `TimesTable` or `CardRevenge`.

    Raises:
        RulesError: The game or a field is unknown, or a value is not allowed.
    """
    spelt = tidy(game).replace("-", "_").replace(" ", "_")
    name = list(GAMES)[as_choice(spelt, "game", GAMES, RulesError)]
    return build(GAMES[name], fields, name, RulesError)


def read_rules(table: object) -> Rules:
    """Rules from whatever a file holds in their place."""
    return make_rules(**tidy_keys(table, "rules", RulesError))


def as_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise RulesError(f"expected rules such as sorry_env.Classic(), not {shown(rules)}")
    return rules
