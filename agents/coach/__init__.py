"""Hints during a game, and a review after it."""

from .judges import Coach, Hint
from .review import Review, review

__all__ = ["Coach", "Hint", "Review", "review"]
