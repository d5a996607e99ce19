"""The arena's speed on one and two workers, its memory as the games grow, what isolation costs, and concurrency.

python benchmarks/arena_speed.py [workers] [isolation] [concurrency]
"""

import itertools
import os
import resource
import statistics
import sys
import time

import numpy as np

from sorry_agents import Bot, arena
from sorry_env import Classic

AGENTS = ["greedy", "greedy"]


def games_a_second(games, workers):
    with arena.executor_for(workers) as executor:
        arena.run(AGENTS, Classic(), 10_000, executor=executor)  # starts the workers and loads the kernels
        began = time.perf_counter()
        return arena.run(AGENTS, Classic(), games, executor=executor).games / (time.perf_counter() - began)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def workers():
    """Four greedy players."""
    one = games_a_second(100_000, workers=1)
    print(f"one core:    {one:,.0f} games/s; peak memory after 100,000 games: {peak_megabytes():.0f} MB")
    # Work is shared out here, but all that could grow with the number of games stays in this process.
    two = games_a_second(1_000_000, workers=2)
    print(f"two workers: {two:,.0f} games/s ({two / one:.2f}x); after 1,000,000 games: {peak_megabytes():.0f} MB")


class FirstLegal:
    """As quick as an agent can be, so that the trips between processes show most."""

    def act(self, observations, masks, seeds=None):
        return masks.argmax(axis=1)


class SmallNet:
    def __init__(self, rules):
        sizes, generator = (
            [rules.layout.observation_size, 256, 256, rules.layout.action_count],
            np.random.default_rng(0),
        )
        self.layers = [generator.standard_normal(shape, np.float32) for shape in itertools.pairwise(sizes)]

    def act(self, observations, masks, seeds=None):
        for layer in self.layers:
            observations = np.tanh(observations @ layer / 10)
        return np.where(masks, observations, -2).argmax(axis=1)


def cpu_seconds():
    """Of this process and the children that have ended. They take turns, so on a quiet machine it is the wall time."""
    return sum(os.times()[:4])


def isolation():
    games = 10_000
    for kind in (FirstLegal, SmallNet):
        arena.run([kind, "greedy"], Classic(), 1)  # loads the kernels
        seconds = {None: [], 10: []}
        for time_limit in [None, 10] * 3:
            began = cpu_seconds()
            arena.run([kind, "greedy"], Classic(), games, time_limit=time_limit)
            seconds[time_limit].append(cpu_seconds() - began)
        here, apart = map(statistics.median, seconds.values())
        print(f"{kind.__name__}, {games:,} games: {here:.1f} s here, {apart:.1f} s isolated ({here / apart:.2f}x)")


class Sleeper(Bot):
    def __init__(self, concurrency):
        self.concurrency = concurrency

    def choose(self, view, moves):
        time.sleep(0.05)
        return view.rng.choice(moves)


def concurrency():
    rules = Classic(players=2)
    arena.run([Sleeper(16), "greedy"], rules, 1)  # loads the kernels
    for on_failure in ("stop", "random"):  # in this process, and in one of its own
        seconds, turns = [], set()
        for waiting in (1, 16):
            began = time.perf_counter()
            turns.add(arena.run([Sleeper(waiting), "greedy"], rules, 64, on_failure=on_failure).mean_turns)
            seconds.append(time.perf_counter() - began)
        times = f"{seconds[0]:.1f} s alone, {seconds[1]:.1f} s with 16 ({seconds[0] / seconds[1]:.1f}x)"
        print(f"64 games, on_failure={on_failure}: {times}; {'the same' if len(turns) == 1 else 'OTHER'} games")


if __name__ == "__main__":
    parts = {"workers": workers, "isolation": isolation, "concurrency": concurrency}
    for name in sys.argv[1:] or parts:
        parts[name]()
