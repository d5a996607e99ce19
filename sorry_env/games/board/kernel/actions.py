"""Action numbers. Pawns are named relative to the mover: 4 * (colours clockwise from it) + rank."""

from itertools import permutations, product

import numpy as np

from ....engine.layout import Fields
from ....engine.records import Array
from .state import CARDS, EIGHT, ELEVEN, FIVE, FOUR, ONE, PAWNS, SEVEN, SORRY, TEN, THREE, TWELVE, TWO

DISCARD, ENTER, MOVE, SPLIT, SWITCH, REPLACE = range(6)
KIND, CARD, PAWN, OTHER, STEPS = range(5)
NO_PAWN = -1

# Every way in which a card moves one pawn.
WAYS = np.array(
    [(ONE, 1), (TWO, 2), (THREE, 3), (FOUR, -4), (FIVE, 5), (SEVEN, 7), (EIGHT, 8), (TEN, 10), (TEN, -1),
     (ELEVEN, 11), (TWELVE, 12)]
)  # fmt: skip
FIRST_WAY = np.searchsorted(WAYS[:, 0], np.arange(CARDS + 1))  # a card's ways end where the next one's begin

_Row = tuple[int, int, int, int, int]


def _lay_out(teams: bool) -> tuple[Fields, list[_Row]]:
    colors = (0, 2) if teams else (0,)
    ours = [pawn for pawn in range(PAWNS) if pawn // 4 in colors]
    theirs = [pawn for pawn in range(PAWNS) if pawn not in ours]
    by_color = ", then by colour (own, partner's)" if teams else ""
    groups: dict[tuple[str, str], list[_Row]] = {
        ("discard", "Pass, discard or trade: by card"): [(DISCARD, card, NO_PAWN, NO_PAWN, 0) for card in range(CARDS)],
        ("start", f"Start a pawn: by card{by_color}"): [
            (ENTER, card, 4 * color, NO_PAWN, 0) for card, color in product(range(CARDS), colors)
        ],
        ("move", "By steps (1, 2, 3, -4, 5, 7, 8, 10, -1, 11, 12), then by pawn"): [
            (MOVE, card, pawn, NO_PAWN, steps) for (card, steps), pawn in product(WAYS.tolist(), ours)
        ],
        ("split", "Split a 7: by first pawn, then by other pawn, then by the first leg's steps (1-6)"): [
            (SPLIT, SEVEN, pawn, other, steps) for pawn, other in permutations(ours, 2) for steps in range(1, 7)
        ],
        ("switch", "Switch with an 11: by pawn, then by opposing pawn"): [
            (SWITCH, ELEVEN, pawn, other, 0) for pawn, other in product(ours, theirs)
        ],
        ("sorry", f"Sorry!: {'by colour, then ' if teams else ''}by pawn of another colour"): [
            (REPLACE, SORRY, 4 * color, other, 0)
            for color, other in product(colors, range(PAWNS))
            if other // 4 != color
        ],
    }
    fields = Fields()
    for (name, meaning), rows in groups.items():
        fields.add(name, len(rows), meaning)
    return fields, [row for rows in groups.values() for row in rows]


SOLO_ACTIONS, _SOLO_ROWS = _lay_out(teams=False)
TEAM_ACTIONS, _TEAM_ROWS = _lay_out(teams=True)

STICKER_ACTIONS = SOLO_ACTIONS.extended()
KEEP = STICKER_ACTIONS.add("keep", 1, "Decline a blue sticker's trade")
ANSWER_ACTIONS = STICKER_ACTIONS.extended()
FIRST_ANSWER = ANSWER_ACTIONS.add("answer", 145, "Answer 0 to 144")
TOO_LATE = ANSWER_ACTIONS.add("too late", 1, "Give no answer in time")


def _tables() -> tuple[Array, Array, Array, Array]:
    meaning = np.zeros((2, len(_TEAM_ROWS), 5), np.int8)
    enter = np.zeros((2, CARDS, PAWNS), np.int16)
    move = np.zeros((2, len(WAYS), PAWNS), np.int16)
    pair = np.zeros((2, REPLACE + 1, PAWNS, PAWNS), np.int16)
    for teams, rows in enumerate((_SOLO_ROWS, _TEAM_ROWS)):
        meaning[teams, : len(rows)] = rows
        for action, (kind, card, pawn, other, steps) in enumerate(rows):
            if kind == ENTER:
                enter[teams, card, pawn] = action
            elif kind == MOVE:
                move[teams, WAYS.tolist().index([card, steps]), pawn] = action
            elif kind != DISCARD and steps <= 1:
                pair[teams, kind, pawn, other] = action
    return meaning, enter, move, pair


# Each is indexed first by whether teams play. Discarding a card is the card's own number, and PAIR_ACTION
# gives the split whose first leg is 1.
MEANING, ENTER_ACTION, MOVE_ACTION, PAIR_ACTION = _tables()
FIRST_SORRY = int(PAIR_ACTION[0, REPLACE, 0, 4])
