"""Pickled envs name their opponents by this path."""

from .players.search import Expectimax as Expectimax
from .players.search import Rollouts as Rollouts
