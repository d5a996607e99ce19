"""A game as one picture, and a replay as an animation. A frame only pastes pieces that were drawn before."""

from __future__ import annotations

import functools
import importlib
import io
import math
import os
from collections.abc import Sequence

from PIL import Image, ImageDraw

from .._util.files import open_atomically
from .._util.inputs import as_int, as_path, shown
from ..errors import SorryError
from ..game import Game
from ..games.rules import Rules
from ..replay import Replay, labels, seat_players
from . import art
from .pen import INK, LEFT, MARGIN, PAINT, PANEL, PAPER, WHITE, Pen, font, paste, write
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


MAX_FRAMES = 1000  # Pillow holds them all in memory.


def save_gif(replay: Replay, path: str | os.PathLike[str], seconds: float = 0.5, width: int = WIDTH) -> None:
    """Write a replay as a GIF with a frame for each move. Above 999 moves, it shows evenly spaced ones.

    Args:
        replay: The game.
        path: The file. Its folder must exist.
        seconds: How long a frame is shown, from 0.02 to 60. The last frame is shown for 3 seconds.
        width: In pixels, from 100 to 848.

    Raises:
        SorryError: An argument is out of range.
        OSError: The file cannot be written.
    """
    if not isinstance(replay, Replay):
        raise SorryError(f"expected a sorry_env.Replay, not {shown(replay)}")
    target = as_path(path)
    size = as_int(width, "width", 100, WIDTH), round(HEIGHT * width / WIDTH)
    if not 0.02 <= seconds <= 60:
        raise SorryError(f"a frame is shown for 0.02 to 60 seconds, not {seconds}")
    games = [step.before for step in replay.steps() if not isinstance(step.event, str)]
    games = [*games[:: math.ceil(len(games) / (MAX_FRAMES - 1)) or 1], replay.game()]

    def frame(index: int) -> Image.Image:
        return picture(games[index], replay.names).resize(size, Image.Resampling.LANCZOS)

    # One palette for all, so that a frame stores only what changed.
    samples = Image.new("RGB", (size[0], 4 * size[1]))
    for row in range(4):
        samples.paste(frame(row * (len(games) - 1) // 3), (0, row * size[1]))
    palette = samples.quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame(index).quantize(palette=palette, dither=Image.Dither.NONE) for index in range(len(games)))
    durations = [1000 * seconds] * len(rest) + [3000]
    with open_atomically(target, "wb") as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations if rest else 3000, loop=0)
