"""The kernel of Sorry! Card Revenge.

Players shed cards by colour, in runs and on Slides. One that cannot play taps the Big Red Pawn and obeys its
order. An emptied hand brings a pawn Home, and four win.

A play is a series of small actions: play a card, give a card, choose a player, stop, tap, or go again.

The names below are the kernel interface, which `sorry_env.engine.kernel` describes, and the modules that the
agents' features read.
"""

from . import cards, counts, encoding, plays, state, turns
from .checks import FAULTS, fault
from .encoding import guess_seat, observe, rebuild
from .state import RULES, STATE
from .steps import act, apply_outcome, awaits_chance, chance_odds, lead, list_actions, random_outcome, score
from .turns import set_up
