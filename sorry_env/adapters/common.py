"""Spaces, rules and rendering, as all adapters need them."""

from typing import Any

import numpy as np
from gymnasium import spaces

from .._inputs import as_choice
from ..errors import RulesError
from ..game import Game
from ..rules import Rules, as_rules, make_rules

RENDER_MODES = ["ansi", "human", "rgb_array"]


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


class Renderer:
    """Shows the whole position, hidden cards included: it is for people who watch."""

    def __init__(self) -> None:
        self._window: Any = None

    def render(self, game: Game, mode: str | None, fps: float) -> Any:
        if mode is None:
            return None
        from ..drawing import picture, text, window  # Pillow is loaded only for those who look.

        if mode == "human":
            self._window = self._window or window.Window(fps)
            return self._window.show(game)
        return text(game) if mode == "ansi" else np.array(picture(game))

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # A copy of an env gets a window of its own.
