"""How `Batch` scales with threads and with its size, and how near it comes to the memory's limit.

python benchmarks/scaling.py          (needs the extra "bench")
"""

import time

import numpy as np
from random_play import BATCH, batch_steps, vector_steps
from timing import print_ratios, rates

from sorry_env import Batch, Classic

MANY = 16_384  # games, where threads share them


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
    threads = {
        "`threads=2`": batch_steps(Classic(), MANY, threads=2),
        "one thread": batch_steps(Classic(), MANY),
        "vector env, `threads=2`": vector_steps(MANY, 2),
        "vector env, one thread": vector_steps(MANY, 1),
    }
    measured = rates(threads, time.perf_counter, rounds=15, summary=max)
    sizes = {f"{size:,} games": batch_steps(Classic(), size) for size in (1_000, BATCH, 10_000, 100_000)}
    measured |= rates(sizes | {"writing the outputs alone": writes()})
    peers = {
        "`threads=2`": "one thread",
        "vector env, `threads=2`": "vector env, one thread",
        "10,000 games": "1,000 games",
        "100,000 games": "1,000 games",
        f"{BATCH:,} games": "writing the outputs alone",
    }
    print_ratios("Batch steps", measured, peers)


if __name__ == "__main__":
    main()
