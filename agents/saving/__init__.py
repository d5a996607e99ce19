"""From a model of Stable-Baselines3 or torch to a checkpoint that plays as it does. Importing this loads torch."""

from ..training.export import checkpoint_of as checkpoint_of
