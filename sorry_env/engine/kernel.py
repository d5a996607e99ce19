"""The kernel interface, for compiled code. Each call goes to the kernel whose record `game` is.

A game alternates two kinds of step: while `awaits_chance`, an outcome is applied; otherwise `game.player` acts.
"""

from types import ModuleType

import numpy as np

from ..core.jit import jit
from ..core.records import Array, BaseRules, BaseState
from ..errors import SorryError
from .dispatch import implements, per_game


@per_game
def set_up(game: BaseState, rules: BaseRules, seed: np.uint64, first: int) -> None:
    """Begin a game, with the deal still to come. `first` is a seat, or NOBODY to let the seed choose."""


@per_game
def list_actions(game: BaseState, rules: BaseRules, out: Array) -> int:
    """Write the legal actions into `out` and count them. A seat must be to act."""


@per_game
def act(game: BaseState, rules: BaseRules, action: int) -> None:
    """Apply a legal action, up to the next chance."""


@per_game
def awaits_chance(game: BaseState, rules: BaseRules) -> bool:
    """Whether a running game needs a card drawn, dice rolled or the like."""


@per_game
def chance_odds(game: BaseState, rules: BaseRules, out: Array) -> None:
    """Write each possible outcome's probability into `out`, which holds zeros."""


@per_game
def random_outcome(game: BaseState, rules: BaseRules) -> int:
    """Pick an outcome by those odds, from the game's own streams."""


@per_game
def apply_outcome(game: BaseState, rules: BaseRules, outcome: int) -> None:
    """Apply a possible outcome."""


@per_game
def observe(game: BaseState, rules: BaseRules, seat: int, out: Array) -> None:
    """Write all of `seat`'s observation."""


@per_game
def guess_seat(game: BaseState, rules: BaseRules, observation: Array) -> int:
    """The first seat that could have made this observation, or NOBODY."""


@per_game
def rebuild(game: BaseState, rules: BaseRules, seat: int, observation: Array, seed: np.uint64) -> None:
    """Make a game that `seat` would observe so, sampling what is hidden. Safe on any numbers."""


@per_game
def fault(game: BaseState, rules: BaseRules) -> int:
    """What is impossible in this state, as an index into the kernel's FAULTS; 0 if nothing. Safe on any state."""


@per_game
def score(game: BaseState, rules: BaseRules, side: int) -> int:
    """The side's points if the rules keep them, else its pawns in Home."""


@per_game
def lead(game: BaseState, rules: BaseRules, side: int) -> float:
    """The side's progress minus the mean of the others', where a whole game's progress is 1."""


@per_game
def right_action(game: BaseState, rules: BaseRules) -> int:
    """The right answer to the open question, or -1 if there is none."""


@per_game
def assume_right(game: BaseState, rules: BaseRules) -> None:
    """Answer rightly all questions that the last move has raised."""


@implements(right_action)
@jit
def _no_question(game: BaseState, rules: BaseRules) -> int:
    return -1


@implements(assume_right)
@jit
def _nothing_to_answer(game: BaseState, rules: BaseRules) -> None:
    pass


_REQUIRED = (
    set_up, list_actions, act, awaits_chance, chance_odds, random_outcome, apply_outcome, observe, guess_seat, rebuild,
    fault, score, lead,
)  # fmt: skip
_OPTIONAL = (right_action, assume_right)


def register(kernel: ModuleType) -> None:
    """Take the module's functions of the names above as the versions for its STATE."""
    needed = ["STATE", "RULES", "FAULTS", *(function.__name__ for function in _REQUIRED)]
    if missing := [name for name in needed if not hasattr(kernel, name)]:
        raise SorryError(f"the kernel {kernel.__name__} lacks {', '.join(missing)}")
    for function in (*_REQUIRED, *_OPTIONAL):
        if hasattr(kernel, function.__name__):
            implements(function, kernel.STATE)(getattr(kernel, function.__name__))
