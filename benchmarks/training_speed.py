"""Steps a second of training, in wall time, on one thread and on two.

python benchmarks/training_speed.py
"""

import statistics
import tempfile
from pathlib import Path

from timing import figure, print_table

import sorry_agents

RECIPES = {"steps of the recipe `quick`": "quick", "moves of `algorithm=td`": {"algorithm": "td"}}
NO_MATCHES = {"evaluation.games": 0, "evaluation.final_games": 0}


def rate(recipe, threads):
    """The log's seconds count only the updates. The first one compiles, so it is left out."""
    with tempfile.TemporaryDirectory() as folder:
        log = sorry_agents.train(recipe, Path(folder, "run"), NO_MATCHES | {"threads": threads}).progress
    return (log[-1]["steps"] - log[0]["steps"]) / (log[-1]["seconds"] - log[0]["seconds"])


def rates(recipe):
    rounds = [(rate(recipe, 1), rate(recipe, 2)) for _ in range(3)]
    return [figure(statistics.median(each)) for each in zip(*rounds, strict=True)]


if __name__ == "__main__":
    print_table(("a second", "one thread", "`threads=2`"), *((name, *rates(each)) for name, each in RECIPES.items()))
