"""Training from a recipe: MaskablePPO against a league, or a value net by TD(lambda)."""

from . import algorithms as algorithms  # registers them
