"""Solve Classic(players=2, pawns=1 or 2, replace=True) exactly, and measure agents against the solution.

The solution is cached, and plays as the agent "perfect". Here the rules default to --players 2 --pawns 2 --replace.

examples:
  sorry solve
  sorry solve greedy expert --pawns 1
"""

import argparse

from sorry_env import Classic

from ..loading import load
from ..solver import solve
from . import common

_DEFAULT_RULES = Classic(players=2, pawns=2, replace=True)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help="report how much chance of winning each gives away")
    parser.add_argument("--games", type=common.count, default=10_000, help="games for each agent (default 10,000)")
    parser.add_argument("--seed", type=int, default=0, help="decides the deals (default 0)")
    common.add_rule_flags(parser, _DEFAULT_RULES)


def run(args: argparse.Namespace) -> None:
    rules = common.rules_from(args, _DEFAULT_RULES)
    agents = [load(name, rules) for name in args.agents]
    with common.progress_bar() as bar:
        task = bar.add_task("solving", total=1)
        solution = solve(rules, lambda share: bar.update(task, completed=share))
    print(f"{rules}: with best play, the first player wins {solution.win_probability():.3%}")
    rows = []
    for agent in agents:
        loss = solution.loss(agent, args.games, args.seed)
        shares = f"{loss.per_decision:.4%}", f"{loss.per_game:.3%}", f"{loss.mistakes:.1%}"
        rows.append([agent.name, *shares, f"{loss.decisions:,}"])
    if rows:
        print()
        common.print_table(["agent", "lost per choice", "lost per game", "mistakes", "choices"], rows)
