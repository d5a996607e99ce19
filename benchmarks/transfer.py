"""Does a four-player run gain from starting with a two-player run's weights? About six minutes on one core.

Both kinds of run have the same recipe, steps and seeds, and their checkpoints meet three `greedy` on the same deals.
"""

import tempfile
from pathlib import Path

import numpy as np

import sorry_agents

SEEDS = (0, 1, 2)
SOURCE_STEPS, STEPS, CHECKPOINTS = 524_288, 786_432, 6
GAMES = 8000  # for each checkpoint of each seed
GOAL = 0.45


def curve(folder, seed, **settings):
    """Win rates by steps."""
    settings |= {"seed": seed, "steps": STEPS, "checkpoints": CHECKPOINTS}
    run = sorry_agents.train("long", folder, settings | {"evaluation": {"games": GAMES, "final_games": 0}})
    return {row["steps"]: row["win_rate"] for row in run.progress if row["win_rate"] >= 0}


def first_at_goal(rates):
    return next((f"{steps:,}" for steps, rate in rates.items() if rate >= GOAL), f"over {STEPS:,}")


def main():
    curves = {"fresh": [], "from two players": []}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            two = {"seed": seed, "steps": SOURCE_STEPS, "rules.players": 2}
            source = sorry_agents.train(
                "long", Path(scratch, "two"), two | {"evaluation": {"games": 0, "final_games": 0}}
            )
            curves["fresh"].append(curve(Path(scratch, "fresh"), seed))
            curves["from two players"].append(curve(Path(scratch, "warm"), seed, init=source))
        for name, runs in curves.items():
            print(f"seed {seed}, {name}:", *(f"{rate:.1%}" for rate in runs[-1].values()), flush=True)
    for name, runs in curves.items():
        means = {steps: np.mean([run[steps] for run in runs]) for steps in runs[0]}
        print(f"\n{name}", *(f"{steps:>9,} steps  {rate:.1%}" for steps, rate in means.items()), sep="\n")
        print(f"steps to {GOAL:.0%}: {first_at_goal(means)}; by seed: {'; '.join(map(first_at_goal, runs))}")


if __name__ == "__main__":
    main()
