"""Rules, numbers, the options of a reset, rendering and spaces, as all adapters need them."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from .._util.inputs import as_choice, as_int, check_keywords, shown, suggest
from .._util.settings import tidy_keys
from ..engine.records import Array
from ..errors import (
    RulesError,
    SorryError,
    UnknownArgumentError,  # noqa: F401 (where its pickles look for it)
)
from ..game import Game
from ..games.registry import make_rules, read_rules
from ..games.rules import Rules, as_rules, as_rules_list, counted

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
RESET_OPTIONS = ("first", "game", "seat")


def rules_from(
    rules: Rules | Mapping[str, Any] | None, game: str | None, fields: dict[str, Any],
    env: Callable[..., object], settings: Collection[str] = (),
) -> Rules:  # fmt: skip
    """Registered envs take their rules whole, as `Rules.to_dict` gives them, or as fields beside the id's game.

    `fields` are the keywords that are left when the `env` has taken its parameters and its `settings`.
    """
    if rules is not None:
        rules = read_rules({"game": game or "classic", **rules}) if isinstance(rules, Mapping) else as_rules(rules)
    known = [field.name for field in dataclasses.fields(rules or make_rules(game or "classic"))]
    check_keywords(env, tidy_keys(fields, "the arguments", RulesError), [*known, *settings])
    if rules is None:
        return make_rules(game or "classic", **fields)
    if fields:
        raise RulesError(f"give either rules or fields such as {next(iter(fields))}, not both")
    if rules.name != (game or rules.name):
        raise RulesError(f"this env plays {game}, but the rules are {rules}")
    return rules


def mixed_rules_from(
    rules: Any, game: str | None, fields: dict[str, Any], env: Callable[..., object], settings: Collection[str]
) -> Rules | tuple[Rules, ...]:
    """As `rules_from`, which here takes a list too."""
    read = functools.partial(rules_from, game=game, fields=fields, env=env, settings=settings)
    if isinstance(rules, list | tuple):
        return as_rules_list([None if each is None else read(each) for each in rules])
    return read(rules)


def observation_box(rules: Rules) -> spaces.Box:
    return spaces.Box(np.zeros_like(rules.layout.high), rules.layout.high, dtype=np.float32)


def as_number(value: Any, name: str) -> float:
    if not (isinstance(value, int | float | np.number) and math.isfinite(value)):
        raise SorryError(f"{name} must be a number, not {shown(value)}")
    return float(value)


def as_switch(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise SorryError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def as_bonuses(bonuses: Any, rules: Rules) -> Array | None:
    """A multiple for each kind of count."""
    if not isinstance(bonuses, Mapping | None):
        raise SorryError(f'bonuses must be a dict such as {{"home": 0.2}}, not {shown(bonuses)}')
    if not bonuses:
        return None
    kinds = counted(rules)
    multiples = np.zeros(len(kinds))
    for name, multiple in bonuses.items():
        multiples[as_choice(name, "count", kinds)] += as_number(multiple, f"the bonus for {name}")
    return multiples


def as_step_limit(limit: Any, name: str) -> int | None:
    """Both Gymnasium and PettingZoo write no limit as None or -1."""
    return None if limit is None or (isinstance(limit, int) and limit == -1) else as_int(limit, name, 1, 2**62)


def checked_options(options: object, known: Collection[str] = RESET_OPTIONS) -> Mapping[str, Any]:
    """Wrappers pass their own options down, so an unknown one only warns."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise SorryError(f"options must be a dict, not {shown(options)}")
    for name in options:
        if name not in known and name != "options":  # PettingZoo's checkers pass {"options": 1}.
            warnings.warn(f"reset ignores the unknown option {shown(name)}; {suggest(name, known)}", stacklevel=4)
    return options


def refuse_both(first: object, game: object) -> None:
    if first is not None and game is not None:
        raise SorryError('give either the option "game" or "first", not both: a position says who is to act')


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else RENDER_MODES[as_choice(mode, "render_mode", RENDER_MODES)]


class IllegalShare:
    """Tells when a learner does not see the masks. The env adds each action to `taken`."""

    _ENOUGH = 200

    def __init__(self) -> None:
        self.taken = self._illegal = 0
        self._warned = False

    def note(self, illegal: int, on_illegal: str) -> None:
        self._illegal += illegal
        share = self._illegal / self.taken
        if self.taken >= self._ENOUGH and share > 0.5 and not self._warned:
            self._warned = True
            fate = "lost their games" if on_illegal == "forfeit" else "were replaced by random legal ones"
            warnings.warn(
                f"{share:.0%} of the first {self.taken:,} actions were illegal and {fate}, so an agent learns little "
                "here. Plain PPO, A2C and DQN do not read the action mask. Use sb3_contrib.MaskablePPO or "
                "sorry_agents.train, or choose only among the actions that the mask allows",
                stacklevel=1,
            )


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


def _as_int8(mask: Any) -> Any:
    """Gymnasium takes only int8, where Stable-Baselines3 and torch want truth values, and RLlib floats."""
    return (mask != 0).view(np.int8) if isinstance(mask, np.ndarray) and mask.dtype.kind in "bf" else mask


class Actions(spaces.Discrete[np.int64]):
    """One game's."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(_as_int8(mask), probability)


class ManyActions(spaces.MultiDiscrete):
    """A vector env's. A mask may be one array, with a row for each game."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, np.ndarray | tuple):
            mask = tuple(map(_as_int8, mask))
        return super().sample(mask, probability)
