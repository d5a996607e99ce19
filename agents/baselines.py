"""Pickled envs name their opponents by this path."""

from .players.baselines import Greedy as Greedy
from .players.baselines import Random as Random
