"""The pieces: board, pawns, cards and dice. Each is drawn once for a size, and must not be drawn on."""

import functools
import math

from PIL import Image

from ..engine.records import COLORS
from ..games.board.kernel import geometry
from ..games.board.kernel.geometry import FIRST_SAFE, HOME, START, TRACK
from . import spots
from .pen import FELT, GREY, INK, PAINT, PAPER, WHITE, Pen, Point, blend, ink_on

CARD_SHAPE = 1.4  # height by width
_GOLD = "#ffe066"
_CARD_TEXT = {
    "1": "start, or\nforward 1",
    "2": "start, or 2;\ngo again",
    "4": "backward 4",
    "7": "forward 7,\nor split it",
    "10": "forward 10,\nor back 1",
    "11": "forward 11,\nor switch",
    "sorry": "from Start,\nbump a pawn",
}
_EFFECT_TEXT = {"2": "go again", "4": "reverse", "10": "reverse", "11": "swap hands", "slide": "then its colour"}


@functools.lru_cache(8)
def board(stickers: bool, unit: int, numbered: bool = True) -> Image.Image:
    """The web page numbers the squares itself, in letters that stay legible on a small screen."""
    pen, middle = Pen(spots.SIZE, spots.SIZE, unit), spots.SIZE / 2
    pen.box((middle, middle), spots.SIZE, spots.SIZE, blend(FELT, INK, 0.3), radius=0.2)
    pen.box((middle, middle), spots.SIZE - 2.06, spots.SIZE - 2.06, FELT)
    for square in range(TRACK):
        pen.box(spots.square_center(square), 0.94, 0.94, WHITE)
    for color in range(4):
        _corner(pen, color, stickers, numbered)
    for square in range(TRACK):
        x, y = spots.square_center(square)
        if stickers and (sticker := geometry.sticker_on(square)):
            _sticker(pen, (x, y), "red" if sticker == geometry.RED_STICKER else "blue")
        if numbered:
            pen.write((x - 0.28, y - 0.35), str(square), 0.22, blend(GREY, INK, 0.4), bold=False)
    pen.write((middle, 5.95), "Sorry!", 1.25, INK)
    if stickers:
        pen.write((middle, 6.85), "TIMES TABLE", 0.36, INK)
        for x, name, meaning in ((5.6, "red", "go again"), (8.5, "blue", "trade a card")):
            _sticker(pen, (x, 10.6), name)
            pen.write((x + 0.5 + 0.08 * len(meaning), 10.6), meaning, 0.3, INK, bold=False)
    for spot in (spots.PILE, spots.CARD):
        pen.box(spot, 1.9, 1.9 * CARD_SHAPE, blend(FELT, INK, 0.08), radius=0.2)
    return pen.image()


def _corner(pen: Pen, color: int, stickers: bool, numbered: bool) -> None:
    """One colour's slides, Safety Zone, Start and Home."""
    paint = PAINT[COLORS[color]]
    pale = blend(paint, WHITE, 0.72)
    for slide in geometry.slides_of(color):
        (x, y), end = spots.square_center(slide[0]), spots.square_center(slide[-1])
        dx, dy = (end[0] - x) / (len(slide) - 1), (end[1] - y) / (len(slide) - 1)
        pen.line([(x, y), end], blend(paint, WHITE, 0.35), 0.26)
        corners = ((0.45, 0), (-0.2, 0.33), (-0.2, -0.33))
        pen.shape([(x + on * dx - off * dy, y + on * dy + off * dx) for on, off in corners], paint)
        pen.write((x, y), COLORS[color][0].upper(), 0.26, ink_on(COLORS[color]))
        pen.disc(end, 0.27, paint)
    pen.line([spots.center(color, geometry.CIRCLE), spots.center(color, START)], paint, 0.26)
    for place in range(FIRST_SAFE, HOME):
        pen.box(spots.center(color, place), 0.94, 0.94, pale, paint)
        if numbered:
            pen.write(
                spots.center(color, place), f"s{place - geometry.ENTRY}", 0.26, blend(paint, INK, 0.5), bold=False
            )
    for place, word in ((START, "START"), (HOME, "HOME")):
        x, y = spots.center(color, place)
        pen.disc((x, y), spots.DISC_RADIUS, pale if place == START else WHITE, paint, 0.1)
        pen.write((x, y + 0.9), word, 0.27, blend(paint, INK, 0.5))
        if stickers:
            _sticker(pen, (x + 1.08, y + 0.72), "yellow")


def _sticker(pen: Pen, center: Point, color: str) -> None:
    """Red ones are stars, blue ones squares and yellow ones discs."""
    x, y = center
    if color == "red":
        turns = [(0.4 if tip % 2 else 0.29, tip * math.pi / 8) for tip in range(16)]
        pen.shape([(x + reach * math.cos(turn), y + reach * math.sin(turn)) for reach, turn in turns], PAINT[color])
    elif color == "blue":
        pen.box(center, 0.54, 0.54, PAINT[color], WHITE, radius=0.08)
    else:
        pen.disc(center, 0.27, _GOLD, INK, 0.03)
    pen.write(center, "?", 0.36, ink_on(color))


@functools.lru_cache(64)
def pawn(color: str, size: int, face: bool = False) -> Image.Image:
    """With `face`, the Big Red Pawn."""
    pen, paint = Pen(1, 1, size), PAINT[color]
    for fill, more in ((WHITE, 0.065), (INK, 0.035), (paint, 0)):
        top, foot = 0.1 + more, 0.3 + more
        pen.shape([(0.5 - top, 0.34), (0.5 + top, 0.34), (0.5 + foot, 0.82), (0.5 - foot, 0.82)], fill)
        pen.box((0.5, 0.85), 0.68 + 2 * more, 0.15 + 2 * more, fill, radius=0.07 + more)
        pen.disc((0.5, 0.25), 0.18 + more, fill)
    if face:
        for x in (0.43, 0.57):
            pen.disc((x, 0.21), 0.045, WHITE)
            pen.disc((x, 0.22), 0.022, INK)
        pen.line([(0.5 + 0.09 * math.cos(at / 4), 0.27 + 0.07 * math.sin(at / 4)) for at in range(2, 12)], INK, 0.018)
        pen.write((0.5, 0.72), "TAP", 0.17, WHITE)
    else:
        pen.disc((0.44, 0.19), 0.05, blend(paint, WHITE, 0.6))
        pen.write((0.5, 0.68), color[0].upper(), 0.38, ink_on(color))
    return pen.image()


@functools.lru_cache(512)
def card(name: str, width: int, on_board: bool = True) -> Image.Image:
    """A card by its name, or "back". Small ones go without their small print."""
    pen, middle = Pen(1, CARD_SHAPE, width), (0.5, CARD_SHAPE / 2)
    color, _, value = name.partition(" ")
    pen.box(middle, 0.98, CARD_SHAPE - 0.02, WHITE, blend(GREY, INK, 0.3), 0.02)
    if name == "back":
        pen.box(middle, 0.86, CARD_SHAPE - 0.14, "#33456b", radius=0.08)
        pen.disc(middle, 0.3, None, PAPER, 0.03)
        pen.write(middle, "S!", 0.3, PAPER)
        return pen.image()
    if color in PAINT:
        fill, ink, title, note = PAINT[color], ink_on(color), value.capitalize(), _EFFECT_TEXT.get(value, "")
    elif name == "safety zone":
        fill, ink, title, note = "#5d4a9c", WHITE, "Safety\nZone", "on any card"
    elif name == "sorry":
        fill, ink, title, note = INK, _GOLD, "Sorry!", _CARD_TEXT[name] if on_board else "make a\nplayer tap"
    else:
        fill, ink, title, note = PAPER, INK, name, _CARD_TEXT.get(name, f"forward {name}")
    pen.box(middle, 0.86, CARD_SHAPE - 0.14, fill, radius=0.08)
    small = width < 56
    height = 0.7 if small and color not in PAINT else 0.78 if small else 0.62
    pen.write((0.5, height), title, 0.54 if title.isdigit() else 0.235, ink)
    if color in PAINT:
        pen.write((0.24, 0.26), color[0].upper(), 0.3 if small else 0.22, ink)
    if not small:
        pen.write((0.5, 1.12), note, 0.115, ink, bold=False)
    return pen.image()


@functools.lru_cache(32)
def die(number: int, size: int) -> Image.Image:
    pen = Pen(1, 1, size)
    pen.box((0.5, 0.5), 0.96, 0.96, WHITE, INK, 0.05, 0.2)
    pen.write((0.5, 0.5), str(number), 0.5, INK)
    return pen.image()


@functools.lru_cache(32)
def mark(color: str, size: int, ring: bool) -> Image.Image:
    """A footprint of the last move, or a ring for one of its ends."""
    pen = Pen(1, 1, size)
    if ring:
        pen.disc((0.5, 0.5), 0.48, PAINT[color] + "50", blend(PAINT[color], INK, 0.3), 0.07)
    else:
        pen.disc((0.5, 0.5), 0.15, PAINT[color], INK, 0.035)
    return pen.image()


@functools.lru_cache(4)
def table(unit: int) -> Image.Image:
    """Card Revenge's, as large as the board."""
    pen, middle = Pen(spots.SIZE, spots.SIZE, unit), spots.SIZE / 2
    pen.box((middle, middle), spots.SIZE, spots.SIZE, blend(FELT, INK, 0.3), radius=1.2)
    pen.box((middle, middle), spots.SIZE - 0.5, spots.SIZE - 0.5, FELT, radius=1)
    pen.write((middle, 1.6), "Sorry!", 1.25, INK)
    pen.write((middle, 2.55), "CARD REVENGE", 0.42, INK)
    return pen.image()
