"""A game as one picture. A frame only pastes pieces that were drawn before, which keeps it quick."""

import functools
import io
from collections.abc import Sequence

from PIL import Image, ImageDraw

from .. import story
from ..game import Game
from ..replay import labels
from ..rules import CardRevenge, TimesTable
from . import art, spots
from .pen import GREY, INK, PAINT, PAPER, WHITE, Pen, Point, font
from .text import last_words, status

WIDTH, HEIGHT = 848, 560  # Video codecs want multiples of 16.
_UNIT, _MARGIN = 34, 8
_LEFT, _PANEL, _SEAT = 562, 278, 104


def picture(game: Game, names: Sequence[str] = ()) -> Image.Image:
    """The board or the table, everyone's cards and the last move. `names` has one for each seat."""
    revenge, called = isinstance(game.rules, CardRevenge), labels(game.rules, names)
    sheet = _background(game.rules.name).copy()
    (_table if revenge else _board)(sheet, game)
    hands, pawns, turn = game.hands, game.pawns, None if game.over else game.turn
    for row, (color, hand) in enumerate(hands.items()):
        top = _MARGIN + row * (_SEAT + 4)
        _paste(sheet, _seat(color, color == turn), _LEFT, top)
        seat = next(seat for seat, colors in enumerate(game.rules.seat_names) if color in colors)
        _write(sheet, f"{names[seat][-15:]} ({color})" if names and names[seat] else color, _LEFT + 44, top + 12, True)
        _write(sheet, f"{pawns[color].count('home')} Home", _LEFT + _PANEL - 62, top + 12)
        step = min(40, (_PANEL - 58) / max(len(hand) - 1, 1))
        for index, name in enumerate(hand):
            _paste(sheet, art.card(name, 38, not revenge), _LEFT + 10 + round(index * step), top + 43)
    _write(sheet, last_words(game, called), _LEFT + 2, 444, lines=4)
    _write(sheet, status(game, called), _LEFT + 2, 518, True, lines=2)
    return sheet


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@functools.cache
def _background(game: str) -> Image.Image:
    sheet = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
    if game == CardRevenge.name:
        _paste(sheet, art.table(_UNIT), _MARGIN, _MARGIN)
        _put(sheet, art.pawn("red", 170, face=True), (8, 6))
        _put(sheet, art.card("back", 110), (5.9, 11.5))
    else:
        _paste(sheet, art.board(game == TimesTable.name, _UNIT), _MARGIN, _MARGIN)
        _put(sheet, art.card("back", 64), spots.PILE)
    return sheet


@functools.cache
def _seat(color: str, to_act: bool) -> Image.Image:
    pen = Pen(_PANEL, _SEAT, 1)
    edge, line = (PAINT[color], 4) if to_act else ("#d9d2c0", 1)
    pen.box((_PANEL / 2, _SEAT / 2), _PANEL - 1, _SEAT - 1, WHITE, edge, line, 10)
    image = pen.image()
    image.alpha_composite(art.pawn(color, 32), (8, 6))
    return image


def _board(sheet: Image.Image, game: Game) -> None:
    standing, last = spots.pawns(game), game._last_move()
    if last and story.plays_card_on_board(*last):
        _put(sheet, art.card(last[0].describe(last[1]).partition(":")[0], 64), spots.CARD)
        there = {(pawn.color, pawn.place) for pawn in standing}
        for leg in story.legs(*last):
            color = list(PAINT)[leg.color]
            for place in (*leg.path, leg.rest) if (color, leg.rest) in there else ():  # A miss may have undone it.
                _put(sheet, art.mark(color, _UNIT, place in (leg.path[0], leg.rest)), spots.center(leg.color, place))
    for pawn in standing:
        _put(sheet, art.pawn(pawn.color, _UNIT + 2), pawn.at)
    if question := game.question:
        for number, spot in zip(question.numbers, (spots.PILE, spots.CARD), strict=True):
            _put(sheet, art.die(number, 56), spot)


def _table(sheet: Image.Image, game: Game) -> None:
    state = game._records[0]
    if game.top_card:
        _put(sheet, art.card(game.top_card, 110, False), (10.1, 11.5))
    _put(sheet, _word(f"{state.pile_size} in the pile", False), (5.9, 14.3))
    _put(sheet, _word("anticlockwise" if state.reversed else "clockwise", False), (10.1, 14.3))
    for seat, color in enumerate(game.rules.seat_names):
        x, y = (2.4, 13.6, 13.6, 2.4)[seat], (5, 5, 11.5, 11.5)[seat]
        _put(sheet, _home(color, int(state.home[seat])), (x, y))


@functools.cache
def _home(color: str, count: int) -> Image.Image:
    pen = Pen(3, 3, _UNIT)
    pen.disc((1.5, 1.5), 1.45, WHITE, PAINT[color], 0.1)
    pen.write((1.5, 2.5), f"{color[0].upper()} HOME", 0.27, GREY)
    image = pen.image()
    for index in range(count):
        image.alpha_composite(art.pawn(color, _UNIT), (18 + 32 * (index % 2), 12 + 32 * (index // 2)))
    return image


def _paste(sheet: Image.Image, piece: Image.Image, left: int, top: int) -> None:
    sheet.paste(piece, (left, top), piece)


def _put(sheet: Image.Image, piece: Image.Image, center: Point) -> None:
    x, y = (_MARGIN + _UNIT * each for each in center)
    _paste(sheet, piece, round(x - piece.width / 2), round(y - piece.height / 2))


@functools.lru_cache(2048)
def _word(word: str, bold: bool) -> Image.Image:
    letters = font(13, bold)
    image = Image.new("RGBA", (min(round(letters.getlength(word)) + 1, _PANEL), 17), INK + "00")
    ImageDraw.Draw(image).text((0, 0), word, INK, letters)
    return image


def _write(sheet: Image.Image, words: str, left: int, top: int, bold: bool = False, lines: int = 1) -> None:
    x, line = left, 0
    for word in words.split():
        image = _word(word, bold)
        if x > left and x + image.width > _LEFT + _PANEL:
            x, line = left, line + 1
        if line < lines:
            _paste(sheet, image, x, top + 17 * line)
        x += image.width + 3
