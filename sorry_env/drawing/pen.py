"""Colours, letters and smooth shapes, and putting them on a picture.

A picture has the board or table on the left, and the seats' panel on the right.
"""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageColor, ImageDraw, ImageFont

Point = tuple[float, float]

PAINT = {"red": "#d8352f", "blue": "#2470cf", "yellow": "#f5bd1f", "green": "#239a58"}
INK, PAPER, WHITE, FELT, GREY = "#22293a", "#f7f1e3", "#ffffff", "#dcebe6", "#7d8597"
_FINER = 3  # Pillow does not smooth shapes, so they are drawn larger and shrunk.


def blend(color: str, other: str, share: float) -> str:
    pairs = zip(ImageColor.getrgb(color), ImageColor.getrgb(other), strict=True)
    return "#" + "".join(f"{round(own + share * (theirs - own)):02x}" for own, theirs in pairs)


def ink_on(color: str) -> str:
    return INK if color == "yellow" else WHITE


@functools.lru_cache(64)
def font(size: int, bold: bool) -> Any:
    """DejaVu, which Matplotlib brings along, so that pictures are the same on every system."""
    package = importlib.util.find_spec("matplotlib")
    folder = Path(package.origin if package and package.origin else "").parent / "mpl-data" / "fonts" / "ttf"
    try:
        return ImageFont.truetype(folder / f"DejaVuSans{'-Bold' * bold}.ttf", size)
    except OSError:
        return ImageFont.load_default(size)


class Pen:
    """Draws in units of `unit` pixels on a clear sheet."""

    def __init__(self, width: float, height: float, unit: float) -> None:
        self._size = round(width * unit), round(height * unit)
        self._scale = unit * _FINER
        self._sheet = Image.new("RGBA", (self._size[0] * _FINER, self._size[1] * _FINER))
        self._draw = ImageDraw.Draw(self._sheet)

    def box(
        self, center: Point, width: float, height: float, fill: str, edge: str | None = None, line: float = 0.04,
        radius: float = 0.12,
    ) -> None:  # fmt: skip
        x, y = center
        corners = self._points([(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)])
        self._draw.rounded_rectangle(corners, radius * self._scale, fill, edge, self._pixels(line))

    def disc(self, center: Point, radius: float, fill: str | None, edge: str | None = None, line: float = 0.04) -> None:
        self._draw.circle(self._points([center])[0], radius * self._scale, fill, edge, self._pixels(line))

    def shape(self, points: Sequence[Point], fill: str) -> None:
        self._draw.polygon(self._points(points), fill)

    def line(self, points: Sequence[Point], color: str, width: float) -> None:
        self._draw.line(self._points(points), color, self._pixels(width), joint="curve")

    def write(self, center: Point, words: str, size: float, color: str, bold: bool = True) -> None:
        letters = font(self._pixels(size), bold)
        self._draw.text(self._points([center])[0], words, color, letters, anchor="mm", align="center")

    def image(self) -> Image.Image:
        return self._sheet.resize(self._size, Image.Resampling.BOX)

    def _points(self, points: Sequence[Point]) -> list[Point]:
        return [(round(x * self._scale), round(y * self._scale)) for x, y in points]

    def _pixels(self, length: float) -> int:
        return max(round(length * self._scale), 1)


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
