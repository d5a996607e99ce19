"""The page's pictures, and where the board's places lie."""

import functools
from collections.abc import Callable
from typing import Any

from PIL.Image import Image

from sorry_env import CardRevenge, Classic, TimesTable
from sorry_env.drawing import art, png, spots
from sorry_env.drawing.pen import PAINT
from sorry_env.internal import Place, board, revenge, shown

from .clicks import place_key
from .storage import GoneError

_OWN_PLACES = ("start", "s1", "s2", "s3", "s4", "s5", "home")
_FORM: dict[str, Callable[[], Image]] = {
    f"small-{Classic.name}": lambda: art.board(False, 12, False),
    f"small-{TimesTable.name}": lambda: art.board(True, 12, False),
    "big-pawn": lambda: art.pawn("red", 400, face=True),
    **{f"pawn-{color}": functools.partial(art.pawn, color, 128) for color in PAINT},
    **{f"card-{name}": functools.partial(art.card, name, 200) for name in (*board.state.CARD_NAMES, "back")},
}
_ALL: dict[str, Callable[[], Image]] = {
    **_FORM,
    Classic.name: lambda: art.board(False, 80, False),
    TimesTable.name: lambda: art.board(True, 80, False),
    **{
        f"{CardRevenge.name}-{name}": functools.partial(art.card, name, 200, False) for name in revenge.state.CARD_NAMES
    },
}


@functools.cache
def picture(name: str) -> bytes:
    if name not in _ALL:
        raise GoneError(f"there is no picture {shown(name)}")
    return png(_ALL[name]())


def draw_for_the_form() -> None:
    for name in _FORM:
        picture(name)


def places() -> list[dict[str, Any]]:
    """Each place once. `slots` are where its pawns stand, and `color` is None on the track."""
    named: list[tuple[str | None, Place]] = [(None, square) for square in range(board.geometry.TRACK)]
    named += [(color, place) for color in PAINT for place in _OWN_PLACES]
    return [
        {
            "key": place_key(color or "red", place),
            "color": color,
            "place": place,
            "at": spots.at(color or "red", place),
            "slots": [spots.slot(color or "red", place, number) for number in range(4)],
        }
        for color, place in named
    ]
