"""What each algorithm reaches with only its name given: its win rate against `greedy`, on each layout.

Each figure is the mean of three seeds' final matches, with its 95% interval over the seeds. About 15 minutes on two
cores. It fails if an interval does not lie above par.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import sorry_agents
from sorry_agents.arena import executor_for
from sorry_env import CardRevenge, Classic, TimesTable

ALGORITHMS = ("ppo", "td", "lookahead", "reply")
ANSWERS = TimesTable(answers="agent")  # Only ppo accepts it.
VARIANTS = (Classic(hand_size=5), Classic(free_pass=True))  # An untrained net does worst in these.
GAMES = (Classic(), *VARIANTS, Classic(teams=True), TimesTable(), ANSWERS, CardRevenge())
SEEDS = (0, 1, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=ALGORITHMS)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    failed = False
    with executor_for(args.workers) as executor:
        for algorithm in args.algorithms:
            for rules in (rules for rules in GAMES if algorithm == "ppo" or rules != ANSWERS):
                with tempfile.TemporaryDirectory() as scratch:
                    recipe = {"algorithm": algorithm, "rules": rules}
                    found = sorry_agents.train(recipe, Path(scratch, "runs"), seeds=SEEDS, executor=executor).summary
                par, each = 1 / rules.sides, " ".join(f"{rate:.1%}" for rate in found["win_rates"])
                failed |= found["low"] <= par
                print(
                    f"{algorithm:<10}{rules!s:<30}{found['mean']:.1%} ({found['low']:.1%} to {found['high']:.1%})  "
                    f"par {par:.0%}  seeds {each}",
                    flush=True,
                )
    return failed


if __name__ == "__main__":
    sys.exit(main())
