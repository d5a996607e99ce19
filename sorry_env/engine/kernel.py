"""The kernel interface, for compiled code. Each call goes to the kernel whose record `game` is.

A kernel is the compiled rules of one game: a module with the functions below, the dtypes `STATE` and `RULES` of its two
records, and `FAULTS`, a tuple of messages that begins with "". A game alternates two kinds of step: while
`awaits_chance`, an outcome is applied; otherwise `game.player` acts. Nothing here checks its arguments.
"""

from types import ModuleType

import numpy as np

from .._jit import jit
from .._jit.dispatch import implements, per_game
from ..errors import SorryError
from .records import Array, BaseRules, BaseState


@per_game
def set_up(game: BaseState, rules: BaseRules, seed: np.uint64, first: int) -> None:
    """Begin a game, with the deal still to come.

    Args:
        game: The record to overwrite.
        rules: The rules' record.
        seed: Seeds the game's random streams.
        first: The seat that begins, or NOBODY to let the seed choose.
    """


@per_game
def list_actions(game: BaseState, rules: BaseRules, out: Array) -> int:
    """List the legal actions, in any order. A seat must be to act; `flow.list_legal` works at any moment.

    Args:
        game: The game's record.
        rules: The rules' record.
        out: From `action_buffer`. The actions are written at its beginning.

    Returns:
        How many there are, which is 1 or more.
    """


@per_game
def act(game: BaseState, rules: BaseRules, action: int) -> None:
    """Apply an action, up to the next chance, and add 1 to `game.moves`.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
        action: A legal action.
    """


@per_game
def awaits_chance(game: BaseState, rules: BaseRules) -> bool:
    """Whether a running game needs a card drawn, dice rolled or the like.

    Args:
        game: The game's record.
        rules: The rules' record.
    """


@per_game
def chance_odds(game: BaseState, rules: BaseRules, out: Array) -> None:
    """Write each outcome's probability. Chance must be due.

    Args:
        game: The game's record.
        rules: The rules' record.
        out: From `odds_buffer`. It must hold zeros, since only the possible outcomes are written.
    """


@per_game
def random_outcome(game: BaseState, rules: BaseRules) -> int:
    """Pick an outcome by `chance_odds`, without applying it. Chance must be due.

    Args:
        game: The game's record. Its random streams move on.
        rules: The rules' record.

    Returns:
        The outcome's position in the spec's `outcomes`.
    """


@per_game
def apply_outcome(game: BaseState, rules: BaseRules, outcome: int) -> None:
    """Apply what chance did.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
        outcome: One whose probability is above 0.
    """


@per_game
def observe(game: BaseState, rules: BaseRules, seat: int, out: Array) -> None:
    """Write a seat's observation.

    Args:
        game: The game's record.
        rules: The rules' record.
        seat: The observer, who need not be to act.
        out: float32, shape (observation_size,). All of it is overwritten.
    """


@per_game
def guess_seat(game: BaseState, rules: BaseRules, observation: Array) -> int:
    """The first seat that could have made an observation, or NOBODY.

    Args:
        game: Any record of this game. It only picks the kernel.
        rules: The rules' record.
        observation: float32, shape (observation_size,).
    """


@per_game
def rebuild(game: BaseState, rules: BaseRules, seat: int, observation: Array, seed: np.uint64) -> None:
    """Make a game that gives an observation, sampling what is hidden. `fault` must then check it.

    Args:
        game: The record to overwrite.
        rules: The rules' record.
        seat: The observer.
        observation: float32, shape (observation_size,). Any numbers are safe.
        seed: For what is hidden, and for all later chance.
    """


@per_game
def fault(game: BaseState, rules: BaseRules) -> int:
    """What is impossible in a state, as an index into the kernel's FAULTS; 0 if nothing is.

    Args:
        game: The game's record. Any values are safe.
        rules: The rules' record.
    """


@per_game
def score(game: BaseState, rules: BaseRules, side: int) -> int:
    """A side's points if the rules keep them, else its pawns in Home.

    Args:
        game: The game's record.
        rules: The rules' record.
        side: A team, or a seat that plays for itself.
    """


@per_game
def lead(game: BaseState, rules: BaseRules, side: int) -> float:
    """A side's progress minus the mean of the others', where a whole game's progress is 1.

    It is what `greedy` maximises, and the potential of reward shaping.

    Args:
        game: The game's record.
        rules: The rules' record.
        side: A team, or a seat that plays for itself.
    """


@per_game
def right_action(game: BaseState, rules: BaseRules) -> int:
    """The action that answers the open question rightly, or -1 if there is none. A kernel may leave it out.

    Args:
        game: The game's record.
        rules: The rules' record.
    """


@per_game
def assume_right(game: BaseState, rules: BaseRules) -> None:
    """Answer rightly all questions that the last move has raised. A kernel may leave it out.

    Args:
        game: The game's record, which is changed.
        rules: The rules' record.
    """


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
    """Make a module's functions of the names above the versions for its STATE. `register_game` calls this.

    Args:
        kernel: The module.

    Raises:
        SorryError: It lacks a part, or another kernel has the same STATE.
    """
    needed = ["STATE", "RULES", "FAULTS", *(function.__name__ for function in _REQUIRED)]
    if missing := [name for name in needed if not hasattr(kernel, name)]:
        raise SorryError(f"the kernel {kernel.__name__} lacks {', '.join(missing)}")
    for function in (*_REQUIRED, *_OPTIONAL):
        if hasattr(kernel, function.__name__):
            implements(function, kernel.STATE)(getattr(kernel, function.__name__))
