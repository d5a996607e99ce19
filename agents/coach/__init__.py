"""Hints during a game, a review after it, and a profile of many games."""

from .judges import Coach, Hint
from .profile import Profile, profile
from .review import Review, review

__all__ = ["Coach", "Hint", "Profile", "Review", "profile", "review"]
