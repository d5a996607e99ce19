"""Spaces, rules and rendering, as all adapters need them."""

from typing import Any

import numpy as np
from gymnasium import spaces

from .._inputs import as_choice
from ..errors import RulesError
from ..game import Game
from ..rules import Rules, as_rules, make_rules

RENDER_MODES = ["ansi", "human"]


def rules_from(rules: Rules | None, game: str | None, fields: dict[str, Any]) -> Rules:
    """Registered envs take their rules whole, or as fields beside the id's game."""
    if rules is None:
        return make_rules(game or "classic", **fields)
    if fields:
        raise RulesError(f"give either rules or fields such as {next(iter(fields))}, not both")
    if as_rules(rules).name != (game or rules.name):
        raise RulesError(f"this env plays {game}, but the rules are {rules}")
    return rules


def observation_box(rules: Rules) -> spaces.Box:
    return spaces.Box(np.zeros_like(rules.layout.high), rules.layout.high, dtype=np.float32)


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else RENDER_MODES[as_choice(mode, "render_mode", RENDER_MODES)]


def render(game: Game, mode: str | None) -> Any:
    """The whole position, hidden cards included: it is for people who watch."""
    if mode == "human":
        print(game, end="\n\n")
    return str(game) if mode == "ansi" else None
