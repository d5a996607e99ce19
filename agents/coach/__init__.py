"""Hints during a game, and a review after it."""

from .findings import Review
from .judges import Coach, Hint
from .review import review

__all__ = ["Coach", "Hint", "Review", "review"]
