"""Seeds of the views that take one when they are made, and a warning for two that play the same games."""

import gc
import multiprocessing
import warnings
import weakref

from .._inputs import as_seed
from .._seeds import spread_seed
from ..core.records import Array
from .learner import LearnerGames


class _Default(int):
    """Tells a seed that was left out from one that was asked for."""


DEFAULT_SEED: int = _Default(0)

# For each view that has begun its games: the seed of its first, and whether that was by default.
_begun: weakref.WeakKeyDictionary[LearnerGames, tuple[int, bool]] = weakref.WeakKeyDictionary()


class SeededAtReset:
    """A seed takes effect when all games are next reset."""

    _games: LearnerGames
    _next_seeds: Array | None = None
    _by_default = False
    _unseeded = False  # Every reset then asks the system, so that copies of the view go their own ways.

    def _keep_seed(self, seed: int | None) -> None:
        self._by_default, self._unseeded = isinstance(seed, _Default), seed is None
        self._next_seeds = None if seed is None else spread_seed(int(as_seed(seed)), self._games.size)

    def _seeds_for_reset(self) -> Array | None:
        """None lets each game follow from its last."""
        seeds, self._next_seeds = self._next_seeds, None
        if seeds is None:
            return spread_seed(None, self._games.size) if self._unseeded else None
        _begun[self._games] = int(seeds[0]), self._by_default
        in_worker = self._by_default and multiprocessing.parent_process() is not None
        if in_worker or self._has_twin():
            warnings.warn(
                f"{type(self).__name__} has seed=0 by default, so "
                f"{'each worker process plays' if in_worker else 'two of these envs play'} the same games; "
                "give each a seed of its own, or seed=None",
                stacklevel=3,
            )
        return seeds

    def _forget_seed(self) -> None:
        _begun.pop(self._games, None)

    def _has_twin(self) -> bool:
        own, (seed, by_default) = self._games, _begun[self._games]

        def found() -> bool:
            return any(
                games is not own and games.rules == own.rules and other == seed and (by_default or default)
                for games, (other, default) in list(_begun.items())
            )

        if not found():
            return False
        gc.collect()  # An env that is no longer used may only be waiting for this.
        return found()
