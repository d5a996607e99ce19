"""The tables of docs/ladder.md: python benchmarks/ladder.py [FOLDER]

Runs that FOLDER (default runs/ladder) lacks are trained first, which takes about 20 minutes for all.
"""

import contextlib
import sys
from pathlib import Path

from sorry_agents import arena, shipped
from sorry_agents.checkpoints import Checkpoint
from sorry_agents.cli import main
from sorry_env import make_rules

GAMES = 20_000
RECIPES = {"classic": "quick", "times_table": "times_table", "card_revenge": "card_revenge"}


def against_greedy(agent, rules):
    own = arena.run([agent, "greedy"], rules, GAMES).agents[0]
    return f"{own.win_rate:.1%} ({100 * own.low:.1f}-{100 * own.high:.1f})"


def trained(folder, recipe, game):
    path = folder / f"{recipe}-{game}"
    if not path.exists():
        with contextlib.redirect_stdout(sys.stderr):
            main(["train", recipe, "--game", game, "--out", str(path)])
    return path


def ladder(folder):
    rungs = {
        "`random`": lambda game: "random",
        "stock PPO": lambda game: trained(folder, "mlp", game),
        "quick recipe": lambda game: trained(folder, RECIPES[game], game),
        "`expert`": lambda game: "expert",
    }
    for name, agent_for in rungs.items():
        print(f"| {name} | {' | '.join(against_greedy(agent_for(game), make_rules(game)) for game in RECIPES)} |")
    print()
    for path in sorted(shipped.FOLDER.iterdir()):
        rules = Checkpoint.read(path).rules
        if rules not in map(make_rules, RECIPES):
            print(f"| `{rules}` | {1 / rules.sides:.0%} | {against_greedy('expert', rules)} |")


if __name__ == "__main__":
    ladder(Path(sys.argv[1] if sys.argv[1:] else "runs/ladder"))
