"""One net for two, three and four players, beside a net for each. All have the recipe `quick`, and so its steps.

Each figure is the mean of three seeds' win rates against `greedy`, with its 95% interval over the seeds.
"""

import tempfile
from pathlib import Path

from timing import print_table

import sorry_agents
from sorry_agents.arena import executor_for
from sorry_env import Classic

MIXED = [Classic(players=players) for players in (2, 3, 4)]
SEEDS, GAMES = (0, 1, 2), 40_000


def summary(rules, executor):
    settings = {"rules": rules, "evaluation": {"games": 0, "final_games": GAMES}}
    with tempfile.TemporaryDirectory() as scratch:
        return sorry_agents.train("quick", Path(scratch, "runs"), settings, seeds=SEEDS, executor=executor).summary


def cell(found):
    return f"{found['mean']:.1%} ({100 * found['low']:.1f}-{100 * found['high']:.1f})"


def main():
    with executor_for(2) as executor:
        together, apart = summary(MIXED, executor)["by_rules"], [summary(rules, executor) for rules in MIXED]
    print_table(
        ("players", *(str(rules.players) for rules in MIXED)),
        ("one net for all", *map(cell, together)),
        ("a net for each", *map(cell, apart)),
    )


if __name__ == "__main__":
    main()
