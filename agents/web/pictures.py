"""The page's pictures, by the names in their addresses."""

import functools
from collections.abc import Callable

from PIL.Image import Image

from sorry_env import CardRevenge, Classic, TimesTable
from sorry_env.drawing import art, png
from sorry_env.drawing.pen import PAINT
from sorry_env.internal import board, revenge, shown

from .saved_tables import GoneError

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
