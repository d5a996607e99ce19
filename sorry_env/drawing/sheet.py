"""Putting pieces and words on a picture. The board or table is on the left, and the seats' panel on the right."""

import functools

from PIL import Image, ImageDraw

from .pen import INK, Point, font

UNIT, MARGIN = 34, 8  # in pixels: a square of the board, and the space around it
LEFT, PANEL = 562, 278  # where the panel begins, and its width


def paste(sheet: Image.Image, piece: Image.Image, left: int, top: int) -> None:
    sheet.paste(piece, (left, top), piece)


def put(sheet: Image.Image, piece: Image.Image, center: Point) -> None:
    x, y = (MARGIN + UNIT * each for each in center)
    paste(sheet, piece, round(x - piece.width / 2), round(y - piece.height / 2))


@functools.lru_cache(2048)
def word(text: str, bold: bool) -> Image.Image:
    letters = font(13, bold)
    image = Image.new("RGBA", (min(round(letters.getlength(text)) + 1, PANEL), 17), INK + "00")
    ImageDraw.Draw(image).text((0, 0), text, INK, letters)
    return image


def write(sheet: Image.Image, words: str, left: int, top: int, bold: bool = False, lines: int = 1) -> None:
    x, line = left, 0
    for text in words.split():
        image = word(text, bold)
        if x > left and x + image.width > LEFT + PANEL:
            x, line = left, line + 1
        if line < lines:
            paste(sheet, image, x, top + 17 * line)
        x += image.width + 3
