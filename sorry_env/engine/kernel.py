"""The kernel interface, for compiled code. Each call goes to the kernel whose record `game` is.

The choice is made while compiling, so it costs nothing, and a loop written once serves every game.
A game alternates two kinds of step: while `awaits_chance`, an outcome is applied; otherwise `game.player` acts.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import overload

from .. import board, revenge
from ..core.jit import OPTIONS
from ..core.records import Array, BaseRules, BaseState

MOST_ACTIONS = 545
MOST_OUTCOMES = max(board.OUTCOMES, revenge.OUTCOMES)

_Function = TypeVar("_Function", bound=Callable[..., Any])


def action_list() -> Array:
    """Room for a list of legal actions."""
    return np.empty(MOST_ACTIONS, np.int16)


def by_game(on_board: Any, in_revenge: Any) -> Callable[[_Function], _Function]:
    """Make the decorated signature stand for one of two compiled functions, by its first argument."""

    def register(signature: _Function) -> _Function:
        @overload(signature, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
        def choose(game: Any, *args: Any) -> Any:
            chosen = on_board if game == numba.from_dtype(board.STATE) else in_revenge
            return lambda game, *args: chosen(game, *args)

        return signature

    return register


def _interface(signature: _Function) -> _Function:
    return by_game(getattr(board, signature.__name__), getattr(revenge, signature.__name__))(signature)


@_interface
def set_up(game: BaseState, rules: BaseRules, seed: np.uint64, first: int) -> None:
    """Begin a game, with the deal still to come. `first` is a seat, or NOBODY to let the seed choose."""


@_interface
def list_actions(game: BaseState, rules: BaseRules, out: Array) -> int:
    """Write the legal actions into `out` and count them. A seat must be to act."""


@_interface
def act(game: BaseState, rules: BaseRules, action: int) -> None:
    """Apply a legal action, up to the next chance."""


@_interface
def awaits_chance(game: BaseState, rules: BaseRules) -> bool:
    """Whether a running game needs a card drawn, dice rolled or the like."""


@_interface
def chance_odds(game: BaseState, rules: BaseRules, out: Array) -> None:
    """Write each possible outcome's probability into `out`, which holds zeros."""


@_interface
def random_outcome(game: BaseState, rules: BaseRules) -> int:
    """Pick an outcome by those odds, from the game's own streams."""


@_interface
def apply_outcome(game: BaseState, rules: BaseRules, outcome: int) -> None:
    """Apply a possible outcome."""


@_interface
def observe(game: BaseState, rules: BaseRules, seat: int, out: Array) -> None:
    """Write all of `seat`'s observation."""


@_interface
def guess_seat(game: BaseState, rules: BaseRules, observation: Array) -> int:
    """The first seat that could have made this observation, or NOBODY."""


@_interface
def rebuild(game: BaseState, rules: BaseRules, seat: int, observation: Array, seed: np.uint64) -> None:
    """Make a game that `seat` would observe so, sampling what is hidden. Safe on any numbers."""


@_interface
def fault(game: BaseState, rules: BaseRules) -> int:
    """What is impossible in this state, as an index into the kernel's FAULTS; 0 if nothing. Safe on any state."""


@_interface
def score(game: BaseState, rules: BaseRules, side: int) -> int:
    """The side's points if the rules keep them, else its pawns in Home."""


@_interface
def lead(game: BaseState, rules: BaseRules, side: int) -> float:
    """The side's progress minus the mean of the others', where a whole game's progress is 1."""


@_interface
def right_action(game: BaseState, rules: BaseRules) -> int:
    """The right answer to the open question, or -1 if there is none."""


@_interface
def assume_right(game: BaseState, rules: BaseRules) -> None:
    """Answer rightly all questions that the last move has raised."""
