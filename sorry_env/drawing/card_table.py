"""The left part of a picture of Card Revenge."""

import functools

from PIL import Image

from .._play import story
from ..game import Game
from ..games.rules import Rules
from . import art
from .pen import GREY, MARGIN, PAINT, UNIT, WHITE, Pen, paste, put, word

_HOMES = ((2.4, 5), (13.6, 5), (13.6, 11.5), (2.4, 11.5))


def card(name: str, width: int) -> Image.Image:
    return art.card(name, width, False)


def background(sheet: Image.Image, rules: Rules) -> None:
    paste(sheet, art.table(UNIT), MARGIN, MARGIN)
    put(sheet, art.pawn("red", 170, face=True), (8, 6))
    put(sheet, card("back", 110), (5.9, 11.5))


def draw(sheet: Image.Image, game: Game) -> None:
    table = story.table(game)
    if table["top_card"]:
        put(sheet, card(table["top_card"], 110), (10.1, 11.5))
    put(sheet, word(f"{table['pile_size']} in the pile", False), (5.9, 14.3))
    put(sheet, word(table["direction"], False), (10.1, 14.3))
    for (color, places), spot in zip(game.pawns.items(), _HOMES, strict=False):
        put(sheet, _home(color, places.count("home")), spot)


@functools.cache
def _home(color: str, count: int) -> Image.Image:
    pen = Pen(3, 3, UNIT)
    pen.disc((1.5, 1.5), 1.45, WHITE, PAINT[color], 0.1)
    pen.write((1.5, 2.5), f"{color[0].upper()} HOME", 0.27, GREY)
    image = pen.image()
    for index in range(count):
        image.alpha_composite(art.pawn(color, UNIT), (18 + 32 * (index % 2), 12 + 32 * (index // 2)))
    return image
