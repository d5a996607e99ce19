"""The tables of docs/ladder.md: python benchmarks/ladder.py [FOLDER]

Runs that FOLDER (default runs/ladder) lacks are trained first, which takes about 15 minutes for all.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np

from sorry_agents import arena, load
from sorry_agents.cli import main
from sorry_agents.store import shipped
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import make_rules
from sorry_env._play.seated import SeatedGames
from sorry_env._state.buffers import spread_seed
from sorry_env.engine.records import NOBODY

GAMES = 20_000
RECIPES = {"classic": "long", "times_table": "times_table", "card_revenge": "card_revenge"}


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
        "afterstate PPO": lambda game: trained(folder, RECIPES[game], game),
        "`expert`": lambda game: "expert",
    }
    for name, agent_for in rungs.items():
        print(f"| {name} | {' | '.join(against_greedy(agent_for(game), make_rules(game)) for game in RECIPES)} |")
    print()
    for path in sorted(shipped.FOLDER.iterdir()):
        rules = Checkpoint.read(path).rules
        if rules not in map(make_rules, RECIPES):
            print(f"| `{rules}` | {1 / rules.sides:.0%} | {against_greedy('expert', rules)} |")


def right_answers(folder):
    rules, rows = make_rules("times_table", answers="agent"), np.arange(500)
    table = SeatedGames(rules, len(rows))
    table.start(rows, spread_seed(0, len(rows)), np.full(len(rows), NOBODY))
    table.let_play([load(trained(folder, "times_table_answers", "times_table"), rules)], [0])
    print(f"\ntimes_table_answers: {table.games['right'].sum() / table.games['asked'].sum():.1%} right")


if __name__ == "__main__":
    runs = Path(sys.argv[1] if sys.argv[1:] else "runs/ladder")
    ladder(runs)
    right_answers(runs)
