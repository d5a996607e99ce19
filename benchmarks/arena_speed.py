"""The arena's speed on one and two workers, and its memory as the games grow. Four greedy players.

python benchmarks/arena_speed.py
"""

import resource
import time

from sorry_agents import arena
from sorry_env import Classic

AGENTS = ["greedy", "greedy"]


def games_a_second(games, workers):
    with arena.executor_for(workers) as executor:
        arena.run(AGENTS, Classic(), 10_000, executor=executor)  # starts the workers and loads the kernels
        began = time.perf_counter()
        return arena.run(AGENTS, Classic(), games, executor=executor).games / (time.perf_counter() - began)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    one = games_a_second(100_000, workers=1)
    print(f"one core:    {one:,.0f} games/s; peak memory after 100,000 games: {peak_megabytes():.0f} MB")
    # Work is shared out here, but all that could grow with the number of games stays in this process.
    two = games_a_second(1_000_000, workers=2)
    print(f"two workers: {two:,.0f} games/s ({two / one:.2f}x); after 1,000,000 games: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
