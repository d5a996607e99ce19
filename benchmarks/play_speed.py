"""How quickly a game is drawn, and a hint given: wall time on one core, over whole games of four players.

python benchmarks/play_speed.py
"""

import statistics
import time

from timing import figure, print_table

import sorry_agents
import sorry_env
from sorry_agents.coach import Coach
from sorry_env import CardRevenge, Classic, TimesTable

GAMES = 3


def timed(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def measure(rules):
    """Seconds for each frame and each hint. A first game, not counted, compiles and draws the pieces."""
    env, player, coach = sorry_env.env(rules, "rgb_array"), sorry_agents.load("greedy", rules), Coach(rules, "expert")
    frames, hints = [], []
    for seed in range(GAMES + 1):
        env.reset(seed=seed)
        while not env.game.over:
            frames.append(timed(env.render))
            if len(env.game.legal_actions()) > 1:
                hints.append(timed(coach.hint, env.game))
            env.step(player.move(env.game))
        if seed == 0:
            frames, hints = [], []
    return frames, hints


def row(rules):
    frames, hints = measure(rules)
    figures = len(frames) / sum(frames), 1000 * statistics.median(hints), 1000 * max(hints)
    return f"`{rules}`", *map(figure, figures)


if __name__ == "__main__":
    every = Classic(), Classic(hand_size=5), Classic(teams=True), TimesTable(), CardRevenge()
    print_table(("rules", "`rgb_array` frames a second", "a hint, median ms", "slowest ms"), *map(row, every))
