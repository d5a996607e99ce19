"""The `human` render mode: a window where there is a screen, and text where there is none."""

import contextlib
import sys
import time
from typing import Any

from ..game import Game
from .picture import picture
from .text import text


def open_window() -> Any:
    """A label in a new Tk window, or None."""
    try:
        import tkinter
    except ImportError:
        return None
    try:
        root = tkinter.Tk()
    except tkinter.TclError:
        return None
    root.title("Sorry!")
    root.protocol("WM_DELETE_WINDOW", root.withdraw)
    label = tkinter.Label(root, borderwidth=0)
    label.pack()
    return label


class Window:
    def __init__(self, fps: float) -> None:
        self._label, self._pause, self._due = open_window(), 1 / fps, 0.0
        self._image: Any = None  # Tk keeps no reference of its own.

    def show(self, game: Game) -> None:
        if self._label is None:
            print(text(game, color=sys.stdout.isatty()), end="\n\n")
        elif self._label.master.state() != "withdrawn":  # Once it is closed, the game runs on at full speed.
            from PIL import ImageTk

            time.sleep(max(self._due - time.monotonic(), 0))
            self._image = ImageTk.PhotoImage(picture(game), master=self._label)
            self._label.configure(image=self._image)
            self._label.update()
            self._due = time.monotonic() + self._pause

    def close(self) -> None:
        if self._label is not None:
            with contextlib.suppress(Exception):  # The screen may be gone already.
                self._label.master.destroy()
        self._label = self._image = None
