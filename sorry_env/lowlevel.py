"""The one door to the kernels: for compiled agents, and for games of your own.

A *kernel* is the rules of one game, compiled by numba. A game is a NumPy record and its rules are a second one.
Compiled code gets both in arrays, and works on them through `kernel`, whose functions serve every game, and `flow`,
which joins these into larger steps. `streams` has the random numbers. Nothing here checks its arguments, and a bad
index is silent: set NUMBA_BOUNDSCHECK=1 while you develop.

`RUNNING` and `WON` are values of a record's `status`, `NOBODY` stands for no seat or side, and `Array` is any NumPy
array, for annotations.

The names in `__all__` are kept from release to release. The rest serve the shipped agents and may change, as may the
fields of the built-in games' records.
"""

from typing import Any

from . import board as board
from . import revenge as revenge
from ._buffers import action_buffer, new_states, odds_buffer
from ._choices import as_choices as as_choices
from ._choices import check_row as check_row
from ._episodes import ask_about as ask_about
from ._episodes import choices_in as choices_in
from ._episodes import has_memory as has_memory
from ._seeds import derived as derived
from ._seeds import spread_seed as spread_seed
from ._threads import in_parts as in_parts
from .core import bits as bits
from .core import streams
from .core import vectors as vectors
from .core.common import clear_base, count_turn
from .core.common import fill as fill
from .core.common import hot as hot
from .core.common import total as total
from .core.jit import jit
from .core.jit import jit_inline as jit_inline
from .core.jit import jit_math as jit_math
from .core.jit import source_hash as source_hash
from .core.layout import Fields, Layout
from .core.records import COLORS as COLORS
from .core.records import FORFEITED as FORFEITED
from .core.records import MAX_SEATS as MAX_SEATS
from .core.records import NO_ROW as NO_ROW
from .core.records import NOBODY, RUNNING, WON, Array, BaseRules, BaseState, dtype_of
from .core.records import record_dtype as record_dtype
from .engine import flow, kernel
from .engine import seated as seated
from .engine.dispatch import implements, per_game
from .game import Game
from .games.questions import Questions as Questions
from .games.revenge.narration import ORDER_WORDS as ORDER_WORDS
from .games.spec import GameSpec
from .rules import Rules
from .rules.base import option
from .rules.registry import register_game
from .seated import SeatedGames as SeatedGames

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


def spec_of(rules: Rules) -> GameSpec:
    return rules._spec


def questions_of(rules: Rules) -> Questions | None:
    """The spec, if the game asks questions."""
    return rules._questions


def rules_fields(rules: Rules) -> Any:
    """The rules' record as a spec's methods take it."""
    return rules._fields


def has_hidden_cards(rules: Rules) -> bool:
    return rules._has_hidden_cards


def answer_count(rules: Rules) -> int:
    """How many of the actions, all at the end, are answers to the dice."""
    layout = rules.layout
    firsts = [field.start for field in layout.actions.fields if field.name == "answer" and rules._questions]
    return layout.action_count - firsts[0] if firsts else 0
