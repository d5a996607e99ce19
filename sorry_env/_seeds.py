"""Arrays of seeds, each unrelated to its neighbours."""

import numpy as np

from ._inputs import as_seed
from .core.records import Array
from .engine import many


def spread_seed(seed: int | None, count: int, first: int = 0) -> Array:
    """Seeds for games `first` and on of a run. Game i is the same whatever the count."""
    seeds = np.empty(count, np.uint64)
    many.derive_seeds(as_seed(seed), first, seeds)
    return seeds


def derived(seeds: Array, purpose: int) -> Array:
    """For each seed, another that serves this purpose alone."""
    out = np.empty(len(seeds), np.uint64)
    many.derive_each(np.ascontiguousarray(seeds), purpose, out)
    return out
