"""How near the shipped agents are to unbeatable, for docs/ladder.md: python benchmarks/limits.py [PART [GAME ...]]

The parts are strength, exploit and solved. All together take about an hour on one core.
"""

import sys

from sorry_agents import arena, exploit, shipped
from sorry_agents.training.recipe import read_recipe
from sorry_env import Classic

GAMES = {path.stem: read_recipe(f"expert_{path.stem}").rules for path in sorted(shipped.FOLDER.iterdir())}
SOLVED = Classic(players=2, pawns=2, replace=True)
SEED = 2026  # No net was chosen on these deals.
QUICK = {"steps": 200_000, "games": 2000, "nodes": 0}


def nets_for(rules):
    return list(dict.fromkeys(["expert", shipped.best_name(rules)]))


def in_percent(rate, low, high):
    return f"{rate:.2%} ({100 * low:.2f}-{100 * high:.2f})"


def report(name, result):
    own, other = result.agents
    times = f"{1e6 * own.seconds_per_decision:.1f} us a choice against {1e6 * other.seconds_per_decision:.1f}"
    rate = in_percent(*(own.adjusted or (own.win_rate, own.low, own.high)))
    print(f"{name}: {own.name} wins {rate} of {result.games:,} against {other.name}; {times}", flush=True)


def strength(name, rules):
    for net in nets_for(rules):
        report(name, arena.run([net, "greedy"], rules, 20_000 if net == "master" else 2000, SEED))
    if "master" in nets_for(rules):
        report(name, arena.run(["master", "expert"], rules, 200_000, SEED))


def exploitability(name, rules):
    for net in nets_for(rules)[::-1]:
        print(exploit(net, rules, seed=SEED, **{} if (name, net) == ("classic_2", "master") else QUICK), flush=True)


def solved(name, rules):
    if name == "classic_2":
        print(exploit("greedy", SOLVED), flush=True)
        print(exploit("greedy", SOLVED, exact=False, nodes=0, seed=SEED), flush=True)
        print(exploit("perfect", SOLVED), flush=True)


if __name__ == "__main__":
    parts = {"strength": strength, "exploit": exploitability, "solved": solved}
    for part in sys.argv[1:2] or parts:
        for game in sys.argv[2:] or GAMES:
            parts[part](game, GAMES[game])
