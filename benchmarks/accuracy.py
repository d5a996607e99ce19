"""What a child's accuracy is worth in Times Table Sorry!: python benchmarks/accuracy.py

Four greedy players; the child takes each seat in turn, and the other three are right 85% of the time.
"""

import numpy as np

from sorry_agents import load
from sorry_agents.arena.stats import wilson
from sorry_env import TimesTable
from sorry_env._play.seated import SeatedGames
from sorry_env._state.buffers import spread_seed

GAMES = 2000  # in each seat


def play(accuracy, seat):
    rules = TimesTable(accuracy=[accuracy if each == seat else 0.85 for each in range(4)])
    table, rows = SeatedGames(rules, GAMES), np.arange(GAMES)
    table.start(rows, spread_seed(seat, GAMES), rows % 4)
    table.let_play([load("greedy", rules)], [0])
    asked = table.games["asked"]
    return np.mean([table.games["decider"] == seat, asked[:, seat], asked.sum(axis=1)], axis=1)


print("| accuracy | chance of winning (95%) | the child's questions | all questions |\n|---|---|---|---|")
for percent in (50, 60, 70, 80, 85, 90, 100):
    wins, own, everyone = np.mean([play(percent / 100, seat) for seat in range(4)], axis=0)
    low, high = wilson(wins, 4 * GAMES)
    print(f"| {percent}% | {wins:.1%} ({100 * low:.1f}-{100 * high:.1f}) | {own:.0f} | {everyone:.0f} |")
