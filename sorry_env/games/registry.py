"""The games that there are, and their rules by name."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args, get_origin

import gymnasium
import pettingzoo

from .._util.inputs import as_choice, check_keywords, tidy
from .._util.settings import build, read_typed, tidy_keys
from ..engine import kernel
from ..errors import RulesError, SorryError
from .rules import Rules
from .spec import GameSpec

GAMES: dict[str, type[Rules]] = {}

_RulesClass = TypeVar("_RulesClass", bound=type[Rules])


def register_game(spec: GameSpec) -> Callable[[_RulesClass], _RulesClass]:
    """A decorator that registers a rules class as a game, for every env, `Batch`, `make_rules` and the arena.

    It also registers the id `sorry/NAME-v0` with Gymnasium and PettingZoo, and adds the fields to the class's
    docstring.

    Args:
        spec: The game's kernel and words.

    Raises:
        SorryError: The class's `name` is taken, or the kernel is incomplete or has another kernel's record.
    """

    def register(rules_class: _RulesClass) -> _RulesClass:
        name = rules_class.name
        if name in GAMES:
            raise RulesError(f"there is already a game called {name!r}")
        kernel.register(spec.kernel)
        rules_class._spec, GAMES[name] = spec, rules_class
        rules_class.__doc__ = _with_fields(rules_class)
        rules_class.__init__ = _checking_keywords(rules_class.__init__)  # type: ignore[method-assign]
        _register_envs(name)
        return rules_class

    return register


def _checking_keywords(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def checked(rules: Rules, *arguments: object, **fields: object) -> None:
        check_keywords(init, fields)
        init(rules, *arguments, **fields)

    return checked


def _with_fields(rules_class: type[Rules]) -> str:
    """The class's docstring, and then each field as its `option` describes it."""
    lines = [inspect.cleandoc(rules_class.__doc__ or ""), "", "Args:"]
    for field in dataclasses.fields(rules_class):
        meaning = field.metadata.get("help", "")
        words = [f"{field.name}:", f"{meaning[0].upper()}{meaning[1:]}." if meaning else ""]
        if get_origin(field.type) is Literal and len(choices := get_args(field.type)) > 1:
            words.append(f"One of {', '.join(map(repr, choices))}.")
        if field.default is not dataclasses.MISSING:
            words.append(f"Default {field.default!r}.")
        lines += textwrap.wrap(" ".join(filter(None, words)), 110, initial_indent=" " * 4, subsequent_indent=" " * 8)
    refusal = "RulesError: A value has the wrong type or is out of range, or two do not combine."
    return "\n".join([*lines, "", "Raises:", f"    {refusal}"])


def _register_envs(game: str) -> None:
    name, adapters = f"sorry/{game}-v0", "sorry_env.adapters"
    pettingzoo.register("aec", name, f"{adapters}.pettingzoo:SorryEnv", kwargs={"game": game})
    pettingzoo.register("parallel", name, f"{adapters}.pettingzoo:SorryParallelEnv", kwargs={"game": game})
    gymnasium.register(
        name,
        entry_point=f"{adapters}.gym:SorryGymEnv",
        vector_entry_point=f"{adapters}.gym:SorryVectorEnv",
        kwargs={"game": game},
    )


def make_rules(game: str = "classic", **fields: Any) -> Rules:
    """Rules by the game's name, as files and registered envs give them. It is the inverse of `Rules.to_dict`.

    Args:
        game: "classic", "times_table", "card_revenge", or a name that was registered. Letter case does not matter.
        **fields: Fields of `Classic`, `TimesTable` or `CardRevenge`.

    Raises:
        RulesError: The game or a field is unknown, or a value is not allowed.
    """
    kind = _rules_class(game)
    return build(kind, fields, kind.name, RulesError)


def _rules_class(game: object) -> type[Rules]:
    spelt = tidy(game).replace("-", "_").replace(" ", "_")
    return list(GAMES.values())[as_choice(spelt, "game", GAMES, RulesError)]


def read_rules(table: object) -> Rules:
    """Rules from whatever a file holds in their place."""
    return make_rules(**tidy_keys(table, "rules", RulesError))


def read_typed_rules(table: object, error: type[SorryError] = RulesError, prefix: str = "") -> Rules:
    """Rules from flags, a recipe or a position's text, where any value may be text such as "yes" or "2,000"."""
    values = tidy_keys(table, "rules", RulesError)
    return make_rules(**read_typed(_rules_class(values.get("game", "classic")), values, error, prefix))
