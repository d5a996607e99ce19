"""The kernels: for compiled agents, and for games of your own.

A *kernel* is the rules of one game, compiled by numba. A game is a NumPy record and its rules are a second one.
Compiled code gets both in arrays, and works on them through `kernel`, whose functions serve every game, and `flow`,
which joins these into larger steps. `streams` has the random numbers. Nothing here checks its arguments, and a bad
index is silent: set NUMBA_BOUNDSCHECK=1 while you develop.

`RUNNING` and `WON` are values of a record's `status`, `NOBODY` stands for no seat or side, and `Array` is any NumPy
array, for annotations.

The names here are kept from release to release, but the fields of the built-in games' records may change.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._jit import jit
from ._jit.dispatch import implements, per_game
from ._moved import moved_from
from ._state.buffers import action_buffer, new_states, odds_buffer
from .engine import flow, kernel, streams
from .engine.common import clear_base, count_turn
from .engine.layout import Fields, Layout
from .engine.records import NOBODY, RUNNING, WON, Array, BaseRules, BaseState, dtype_of
from .game import Game
from .games.registry import register_game
from .games.rules import Rules, option
from .games.spec import GameSpec

__all__ = [
    "NOBODY",
    "RUNNING",
    "WON",
    "Array",
    "BaseRules",
    "BaseState",
    "Fields",
    "GameSpec",
    "Layout",
    "action_buffer",
    "clear_base",
    "count_turn",
    "dtype_of",
    "flow",
    "implements",
    "jit",
    "kernel",
    "new_states",
    "odds_buffer",
    "option",
    "per_game",
    "register_game",
    "rules_record",
    "state_of",
    "streams",
]

if not TYPE_CHECKING:
    __getattr__ = moved_from(__name__)


def rules_record(rules: Rules) -> Array:
    """The kernel's record of the rules, in an array of one. Do not change it.

    Args:
        rules: Any rules.
    """
    return rules._record


def state_of(game: Game) -> Array:
    """A copy of the game's record, in an array of one. It holds the hidden cards and the random streams.

    Args:
        game: Any game.
    """
    return game._state.copy()
