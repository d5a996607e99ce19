"""From a model of Stable-Baselines3 or torch to a checkpoint that plays as it does. Importing this loads torch."""

from .checkpointing import checkpoint_of, save

__all__ = ["checkpoint_of", "save"]
