"""The kernel of Classic Sorry! and Times Table Sorry!.

Each colour races its pawns from Start, once round the track and into its Home, as cards allow. Landing on
another pawn, or sliding over it, sends it back. Times Table adds stickers that ask a question of the mover.

One card is one action, named by the card and by pawns' ranks: discard, start, move, split a 7, switch with
an 11, or Sorry!. Times Table appends "keep" and, where agents answer, the answers.

The names below are the kernel interface, which `sorry_env.engine.kernel` describes, and the modules that the
agents' features read.
"""

from . import actions, cards, counts, encoding, geometry, pawns, state
from .checks import FAULTS, fault
from .encoding import guess_seat, observe, rebuild
from .state import RULES, STATE
from .steps import (
    act,
    apply_outcome,
    assume_right,
    awaits_chance,
    chance_odds,
    list_actions,
    random_outcome,
    right_action,
)
from .turns import lead, score, set_up
