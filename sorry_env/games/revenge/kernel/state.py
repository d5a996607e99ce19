"""A Card Revenge game's record, its rules' record, the cards, the orders and the actions."""

from typing import Annotated, Protocol

import numpy as np

from ....engine.layout import Fields
from ....engine.records import COLORS, Array, BaseRules, BaseState, Flag, Int8, Int16, dtype_of

CARD_NAMES = (
    *(f"{color} {number}" for color in COLORS for number in range(1, 13)),
    *(f"{color} slide" for color in COLORS),
    "safety zone",
    "sorry",
)
FIRST_SLIDE, SAFETY_ZONE, SORRY = 48, 52, 53
CARDS = len(CARD_NAMES)
NO_CARD = -1
NUMBER = np.array([*range(1, 13)] * 4 + [0] * 6)  # 0 for a wild card
COLOR = np.array([*np.repeat(range(4), 12), *range(4), -1, -1])
MAX_COPIES = 10
HAND = 5
PAWNS = 4

ORDER_NAMES = (
    *(f"draw {count}" for count in range(1, 10)),
    "give 1",
    "give 2",
    "take 1",
    "take each",
    "play any",
)
GIVE_ONE, GIVE_TWO, TAKE_ONE, TAKE_EACH, PLAY_ONE = range(9, 14)
ORDERS = len(ORDER_NAMES)

# Chance outcomes: the cards, the orders, and the sight of a hand got by a swap.
FIRST_ORDER = CARDS
REVEALED = FIRST_ORDER + ORDERS

PHASE_NAMES = (
    "turn", "given cards", "run", "slide", "more slide", "again", "swap", "sorry", "give to", "give", "take from",
    "play any", "deal", "turn up", "order", "draw", "take", "home by play", "home by order", "reveal", "over",
)  # fmt: skip
(
    TURN, GIVEN, RUN, SLIDE, MORE_SLIDE, AGAIN, SWAP, AIM, GIVE_TO, GIVE, TAKE_FROM, PLAY_ANY,  # a seat chooses
    DEAL, TURN_UP, ORDER, DRAW, TAKE, HOME_BY_PLAY, HOME_BY_ORDER, REVEAL,  # chance does
    OVER,
) = range(len(PHASE_NAMES))  # fmt: skip

ACTIONS = Fields()
FIRST_PLAY = ACTIONS.add("play", CARDS, "Play a card: 1-12 in each colour, each Slide, Safety Zone, Sorry!")
FIRST_GIFT = ACTIONS.add("give", CARDS, "Give a card, in the same order")
FIRST_CHOICE = ACTIONS.add("choose", 3, "Choose the player 1, 2 or 3 seats clockwise")
STOP = ACTIONS.add("stop", 1, "End the play, or decline what is offered")
TAP = ACTIONS.add("tap", 1, "Tap the Pawn")
GO_AGAIN = ACTIONS.add("again", 1, "Take another turn after a 2")


class State(BaseState, Protocol):
    hands: Annotated[Array, "(4,54)i1"]  # like all heaps of cards, a count per kind
    hand_sizes: Annotated[Array, "4i2"]
    pile: Annotated[Array, "54i1"]
    pile_size: Int16
    discards: Annotated[Array, "54i1"]  # under the top card
    top: Int8
    home: Annotated[Array, "4i1"]
    phase: Int8
    reversed: Flag
    bound: Flag  # the player must answer a last-card Slide if it can
    own_tap: Flag  # the player tapped on its own turn, not because of a Sorry!
    count: Int8  # cards still to draw or give
    target: Int8  # the seat that is dealt to, given to, swapped with or going Home
    victims: Annotated[Array, "4i1"]  # seats still to be taken from
    emptied: Annotated[Array, "4i1"]  # seats still to go Home
    given: Annotated[Array, "54i1"]  # the player's cards that the order gave it
    known: Annotated[Array, "(4,4,54)i1"]  # by observer and holder: cards sure to be in that hand


class Rules(BaseRules, Protocol):
    deck: Annotated[Array, "54i1"]
    order_odds: Annotated[Array, "14f8"]
    any_play_after_tap: Flag


STATE = dtype_of(State)
RULES = dtype_of(Rules)
