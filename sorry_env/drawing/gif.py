"""A replay as an animation."""

import math
import os

from PIL import Image

from .._files import open_atomically
from .._inputs import as_int, as_path, shown
from ..errors import SorryError
from ..replay import Replay
from .picture import HEIGHT, WIDTH, picture

MAX_FRAMES = 1000  # Pillow holds them all in memory.


def save_gif(replay: Replay, path: str | os.PathLike[str], seconds: float = 0.5, width: int = WIDTH) -> None:
    """Write a replay as an animation, with a frame for each move. Of more than 999 moves, evenly spaced ones are taken.

    Args:
        replay: The game.
        path: The file. Its folder must exist.
        seconds: How long a frame is shown, from 0.02 to 60. The last stays for 3.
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
