"""Games in the words that people use: places, cards, moves, set positions and pictures in text."""

from .. import board as board_kernel
from .. import revenge as revenge_kernel
from . import board, board_position, board_text, revenge
from .family import Family

BOARD = Family(
    state=board_kernel.STATE,
    faults=board_kernel.FAULTS,
    outcomes=board.OUTCOMES,
    turn=board.turn,
    pawns=board.pawns,
    hands=board.hands,
    describe=board.describe,
    arrange=board_position.arrange,
    text=board_text.text,
)
REVENGE = Family(
    state=revenge_kernel.STATE,
    faults=revenge_kernel.FAULTS,
    outcomes=revenge.OUTCOMES,
    turn=revenge.turn,
    pawns=revenge.pawns,
    hands=revenge.hands,
    describe=revenge.describe,
    arrange=revenge.arrange,
    text=revenge.text,
)
