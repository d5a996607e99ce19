"""The rules classes: frozen, validated descriptions of a game."""

from typing import Any

from .._inputs import as_choice, build, shown, tidy, tidy_keys
from ..errors import RulesError
from .base import Rules
from .classic import Classic, TimesTable
from .revenge import CardRevenge

__all__ = ["GAMES", "CardRevenge", "Classic", "Rules", "TimesTable", "make_rules"]

GAMES: dict[str, type[Rules]] = {game.name: game for game in (Classic, TimesTable, CardRevenge)}


def make_rules(game: str = "classic", **fields: Any) -> Rules:
    """Rules by the game's name, as files and registered envs give them. The inverse of `Rules.to_dict`."""
    spelt = tidy(game).replace("-", "_").replace(" ", "_")
    name = list(GAMES)[as_choice(spelt, "game", GAMES, RulesError)]
    return build(GAMES[name], fields, name, RulesError)


def read_rules(table: Any) -> Rules:
    """Rules from whatever a file holds in their place."""
    return make_rules(**tidy_keys(table, "rules", RulesError))


def as_rules(rules: Any) -> Rules:
    if not isinstance(rules, Rules):
        raise RulesError(f"expected rules such as sorry_env.Classic(), not {shown(rules)}")
    return rules
