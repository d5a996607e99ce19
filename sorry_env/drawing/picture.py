"""A game as one picture. A frame only pastes pieces that were drawn before, which keeps it quick."""

import functools
import importlib
import io
from collections.abc import Sequence

from PIL import Image, ImageDraw

from ..game import Game
from ..replay import labels, seat_players
from ..rules import Rules
from . import art
from .pen import INK, PAINT, PAPER, WHITE, Pen, font
from .sheet import LEFT, MARGIN, PANEL, paste, write
from .text import last_words, status

WIDTH, HEIGHT = 848, 560  # Video codecs want multiples of 16.
_SEAT = 104  # the height of a seat's box


def picture(game: Game, names: Sequence[str] = ()) -> Image.Image:
    """A picture of the board or the table, everyone's cards and the last move.

    Args:
        game: Any game.
        names: The players' names, by seat. A seat without one goes by its colour.

    Returns:
        A new Pillow image in RGB, 848 by 560 pixels.

    Raises:
        SorryError: `names` is a string, and not a list of them.
    """
    names = seat_players(game.rules, names)
    called, module = labels(game.rules, names), game.rules._spec.drawing
    drawing = importlib.import_module(module) if module else None
    sheet = _background(game.rules).copy()
    if drawing:
        drawing.draw(sheet, game)
    else:
        ImageDraw.Draw(sheet).text((2 * MARGIN, 2 * MARGIN), str(game), INK, font(16, False))
    hands, pawns, turn = game.hands, game.pawns, None if game.over else game.turn
    for row, (color, hand) in enumerate(hands.items()):
        top = MARGIN + row * (_SEAT + 4)
        paste(sheet, _seat(color, color == turn), LEFT, top)
        seat = next(seat for seat, colors in enumerate(game.rules.seat_names) if color in colors)
        write(sheet, f"{names[seat][-15:]} ({color})" if names[seat] else color, LEFT + 44, top + 12, True)
        write(sheet, f"{pawns.get(color, ()).count('home')} Home", LEFT + PANEL - 62, top + 12)
        step = min(40, (PANEL - 58) / max(len(hand) - 1, 1))
        for index, name in enumerate(hand):
            paste(sheet, (drawing or art).card(name, 38), LEFT + 10 + round(index * step), top + 43)
    write(sheet, last_words(game, called), LEFT + 2, 444, lines=4)
    write(sheet, status(game, called), LEFT + 2, 518, True, lines=2)
    return sheet


def png(image: Image.Image) -> bytes:
    """The content of a PNG file.

    Args:
        image: A Pillow image, such as `picture` gives.
    """
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@functools.lru_cache(8)
def _background(rules: Rules) -> Image.Image:
    sheet = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
    if rules._spec.drawing:
        importlib.import_module(rules._spec.drawing).background(sheet, rules)
    return sheet


@functools.cache
def _seat(color: str, to_act: bool) -> Image.Image:
    pen = Pen(PANEL, _SEAT, 1)
    edge, line = (PAINT[color], 4) if to_act else ("#d9d2c0", 1)
    pen.box((PANEL / 2, _SEAT / 2), PANEL - 1, _SEAT - 1, WHITE, edge, line, 10)
    image = pen.image()
    image.alpha_composite(art.pawn(color, 32), (8, 6))
    return image
