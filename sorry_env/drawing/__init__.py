"""Pictures of the games. They show the whole position, hidden cards included: they are for people who watch."""

from .picture import picture, png, save_gif
from .text import text

__all__ = ["picture", "png", "save_gif", "text"]
