"""A folder for each family of algorithms. Its `__init__` has all that a recipe needs to know, and loads no torch."""

from ..recipe import register_algorithm
from .ppo import PPO
from .value import TD, Lookahead, Reply

for algorithm in PPO(), TD(), Lookahead(), Reply():
    register_algorithm(algorithm)
