"""How `Batch` scales with threads and with its size, and how near it comes to the memory's limit.

python benchmarks/scaling.py          (needs the extra "bench")
"""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from random_play import BATCH, batch_steps
from timing import print_ratios, rates

from sorry_env import Batch, Classic

STEPS = 50  # that a thread takes at a time


def threaded_steps(threads):
    """Each thread has a batch of its own."""
    runs = [batch_steps(Classic(), seed=seed) for seed in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        while True:
            yield sum(pool.map(lambda run: sum(itertools.islice(run, STEPS)), runs))


def writes():
    """What a step would cost if the rules were free: filling arrays like its observations and masks."""
    batch = Batch(Classic(), BATCH)
    outputs = np.empty_like(batch.observations), np.empty_like(batch.masks)
    while True:
        for output in outputs:
            output.fill(1)
        yield BATCH


def main():
    # The best rounds, for on a shared host one of two cores is often slowed by a neighbour.
    threads = {"one thread": threaded_steps(1), "two threads": threaded_steps(2)}
    measured = rates(threads, time.perf_counter, rounds=25, summary=max)
    sizes = {f"{size:,} games": batch_steps(Classic(), size) for size in (1_000, BATCH, 10_000, 100_000)}
    measured |= rates(sizes | {"writing the outputs alone": writes()})
    peers = {
        "two threads": "one thread",
        "10,000 games": "1,000 games",
        "100,000 games": "1,000 games",
        f"{BATCH:,} games": "writing the outputs alone",
    }
    print_ratios("Batch steps", measured, peers)


if __name__ == "__main__":
    main()
