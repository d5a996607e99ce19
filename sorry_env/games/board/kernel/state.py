"""A board game's record, its rules' record, and the cards."""

from typing import Annotated, Protocol

import numpy as np

from ....engine.records import Array, BaseRules, BaseState, Flag, Int8, Int16, dtype_of

CARD_NAMES = ("1", "2", "3", "4", "5", "7", "8", "10", "11", "12", "sorry")
ONE, TWO, THREE, FOUR, FIVE, SEVEN, EIGHT, TEN, ELEVEN, TWELVE, SORRY = range(11)
CARDS = len(CARD_NAMES)
DECK = np.array([5] + [4] * 10, np.int8)
DECK_SIZE = int(DECK.sum())
NO_CARD = -1

PAWNS = 16

# What comes next, once all cards that are owed have been drawn.
PLAY, ROLL, ANSWER, TRADE, OVER = range(5)

WAITING = 5  # a question that no sticker asks; it follows the stickers' numbers
MULTIPLY, ADD, SUBTRACT = range(3)
FACES = 12

# Chance outcomes: the cards, then these.
FIRST_ROLL = CARDS
WRONG = FIRST_ROLL + FACES * FACES
RIGHT = WRONG + 1


class State(BaseState, Protocol):
    places: Annotated[Array, "16i1"]  # each colour's, rearmost first; pawns left out of the game count as Home
    hands: Annotated[Array, "(4,11)i1"]  # like all heaps of cards, a count per kind
    pile: Annotated[Array, "11i1"]
    discards: Annotated[Array, "11i1"]
    owed: Annotated[Array, "4i1"]  # cards that each colour is about to draw
    opened: Annotated[Array, "4i1"]  # whether each colour has played or discarded a card
    pile_size: Int8
    turn: Int8
    phase: Int8
    extra_turns: Int16
    # Times Table
    card: Int8  # on the table while its questions are open
    starting: Int16  # the action that waits for the answer at Start
    before: Annotated[Array, "16i1"]  # the places that a miss may bring back
    waiting: Annotated[Array, "4i1"]  # by colour, a bit for each Safety square whose pawn waits
    questions: Annotated[Array, "2i1"]  # stickers, in order; 0 for none
    answered: Int8
    first_right: Flag
    dice: Annotated[Array, "2i1"]  # faces, counted from 0
    trades: Int8


class Rules(BaseRules, Protocol):
    seat_of_color: Annotated[Array, "4i1"]  # NOBODY for a colour that is not played
    side_of_color: Annotated[Array, "4i1"]
    color_of_seat: Annotated[Array, "4i1"]  # its first, where it runs a team
    next_color: Annotated[Array, "4i1"]
    pawns: Int8
    hand_size: Int8
    teams: Flag
    fast_start: Flag
    easy_start: Flag
    free_pass: Flag
    replace: Flag
    sorry_starts: Flag
    displaced_slides: Flag
    # Times Table
    stickers: Flag
    undo: Flag
    agent_answers: Flag
    operation: Int8
    dice_sides: Int8
    numbers: Annotated[Array, "12i1"]  # what each face counts as
    largest_answer: Int16
    mean_accuracy: Annotated[Array, "4f4"]  # by colour
    accuracy: Annotated[Array, "(4,12,12)f8"]  # by colour and faces


STATE = dtype_of(State)
RULES = dtype_of(Rules)
