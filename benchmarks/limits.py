"""How near the shipped agents are to unbeatable, for docs/ladder.md: python benchmarks/limits.py [PART [GAME ...]]

The parts are strength, speed, exploit and solved. All together take about an hour on one core.
"""

import sys
import time

import numpy as np

from sorry_agents import arena, exploit, load
from sorry_agents.store import shipped
from sorry_agents.training.recipe_files import read_recipe
from sorry_env import Batch, Classic

GAMES = {path.stem: read_recipe(f"expert_{path.stem}").rules for path in sorted(shipped.FOLDER.iterdir())}
SOLVED = Classic(players=2, pawns=2, replace=True)
SEED = 2026  # No net was chosen on these deals.
QUICK = {"steps": 200_000, "games": 2000, "nodes": 0}


def nets_for(rules):
    return list(dict.fromkeys(["expert", shipped.best_name(rules)]))


def strength(name, rules):
    for opponent, games in (("greedy", 20_000), ("expert", 200_000)) if "master" in nets_for(rules) else ():
        own = arena.run(["master", opponent], rules, games, SEED).agents[0]
        interval = f"{100 * own.low:.2f}-{100 * own.high:.2f}"
        print(f"{name}: master wins {own.win_rate:.2%} ({interval}) against {opponent}", flush=True)


def speed(name, rules):
    """All answer the same batch of choices, in rounds that take turns."""
    batch, greedy, asked = Batch(rules, 64, seed=SEED, skip_forced=True), load("greedy", rules), []
    for _ in range(100):
        asked.append((batch.observations.copy(), batch.masks.copy()))
        batch.step(greedy.act(batch.observations, batch.masks))
    observations, masks = map(np.concatenate, zip(*asked, strict=True))
    agents = {each: load(each, rules) for each in ("random", "greedy", *nets_for(rules))}
    seconds = {each: [] for each in agents}
    for _ in range(7):
        for each, agent in agents.items():
            began = time.process_time()
            agent.act(observations, masks)
            seconds[each].append((time.process_time() - began) / len(masks))
    print(f"{name}:", *(f"{each} {1e6 * np.median(times):.1f} us" for each, times in seconds.items()), flush=True)


def exploitability(name, rules):
    print(exploit(shipped.best_name(rules), rules, seed=SEED, **{} if name == "classic_2" else QUICK), flush=True)


def solved(name, rules):
    if name == "classic_2":
        print(exploit("greedy", SOLVED), flush=True)
        print(exploit("greedy", SOLVED, exact=False, nodes=0, seed=SEED), flush=True)
        print(exploit("perfect", SOLVED), flush=True)


if __name__ == "__main__":
    parts = {"strength": strength, "speed": speed, "exploit": exploitability, "solved": solved}
    for part in sys.argv[1:2] or parts:
        for game in sys.argv[2:] or GAMES:
            parts[part](game, GAMES[game])
