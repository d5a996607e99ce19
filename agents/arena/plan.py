"""Who sits where in which game. All of it follows from the seed, so any part can be played anywhere."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from sorry_env import Rules, SorryError
from sorry_env.lowlevel import Array, derived, spread_seed

MAX_LINEUPS = 10_000
_CHUNK_GAMES = 4096
_MIN_CHUNKS = 64


@dataclass(frozen=True)
class Seating:
    """Some whole blocks of games, a row for each."""

    seeds: Array
    firsts: Array
    owners: Array  # the agent of each side


@dataclass(frozen=True)
class Plan:
    """A *block* has one line-up of agents in every distinct arrangement, with every side beginning once.

    Arrangements share their deal. Each beginner has a deal of its own, or turning the table would repeat games.
    Blocks take the line-ups in turn, and are the independent samples of all statistics.
    """

    rules: Rules
    agents: int
    games: int  # at least; rounds of all line-ups are played whole
    seed: int

    def __post_init__(self) -> None:
        if math.comb(self.agents, self.rules.sides) > MAX_LINEUPS:
            raise SorryError(f"{self.agents} agents make more than {MAX_LINEUPS:,} line-ups; name fewer")

    @functools.cached_property
    def arrangements(self) -> Array:
        """By line-up, arrangement and side. With fewer agents than sides, the last fills the rest."""
        sides = self.rules.sides
        entries = [*range(self.agents), *[self.agents - 1] * (sides - self.agents)]
        return np.array([sorted(set(itertools.permutations(each))) for each in itertools.combinations(entries, sides)])

    @property
    def block_games(self) -> int:
        return int(self.arrangements.shape[1]) * self.rules.players

    @property
    def blocks(self) -> int:
        lineups = len(self.arrangements)
        return max(math.ceil(self.games / (self.block_games * lineups)) * lineups, 2)

    @property
    def chunks(self) -> range:
        """The first block of each piece of work."""
        size = min(_CHUNK_GAMES // self.block_games, self.blocks // _MIN_CHUNKS)
        return range(0, self.blocks, max(size, 1))

    def chunk_at(self, first: int) -> range:
        return range(first, min(first + self.chunks.step, self.blocks))

    def seating(self, blocks: range) -> Seating:
        players, (lineups, arrangements, sides) = self.rules.players, self.arrangements.shape
        block_seeds = spread_seed(self.seed, len(blocks), blocks.start)
        deals = np.stack([derived(block_seeds, first) for first in range(players)], axis=1)
        owners = self.arrangements[np.array(blocks) % lineups]
        return Seating(
            seeds=np.repeat(deals.ravel(), arrangements),
            firsts=np.tile(np.repeat(np.arange(players), arrangements), len(blocks)),
            owners=np.repeat(owners, players, axis=0).reshape(-1, sides),
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
