"""Who sits where in which game. All of it follows from the seed, so any part can be played anywhere."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sorry_env import Rules, SorryError
from sorry_env.internal import as_int, derived, spread_seed
from sorry_env.lowlevel import Array

MAX_FULL_LINEUPS = 10_000  # Beyond that they are sampled.
MAX_LINEUPS = 100_000
CHUNK_GAMES = 4096
_DEFAULT_LINEUPS_EACH = 10
_MIN_LINEUPS_EACH = 2
_DRAW = 2**40  # Seeds from here on draw line-ups; those of blocks come before.


class Seating(NamedTuple):
    """Some games, a row for each."""

    seeds: Array
    firsts: Array
    owners: Array  # the agent of each side
    numbers: Array  # each game's place in the match


class Chunk(NamedTuple):
    """Some blocks of a plan. Hundreds wait for the workers at once, and this is far smaller than their seating."""

    seed: int
    players: int
    blocks: range
    members: Array  # by block, its line-up's agents
    arrangements: Array

    def seating(self) -> Seating:
        players, blocks, (arrangements, sides) = self.players, self.blocks, self.arrangements.shape
        block_seeds = spread_seed(self.seed, len(blocks), blocks.start)
        deals = np.stack([derived(block_seeds, first) for first in range(players)], axis=1)
        numbers = np.arange(blocks.start * arrangements * players, blocks.stop * arrangements * players)
        return Seating(
            seeds=np.repeat(deals.ravel(), arrangements),
            firsts=numbers // arrangements % players,
            owners=np.repeat(self.members[:, self.arrangements], players, axis=0).reshape(-1, sides),
            numbers=numbers,
        )


@dataclass(frozen=True)
class Plan:
    """A *block* has one line-up of agents in every distinct arrangement, with every side beginning once.

    Arrangements share their deal. Each beginner has a deal of its own, or turning the table would repeat games.
    Blocks take the line-ups in turn. A *chunk* is some blocks, and the piece of work that a worker gets.
    """

    rules: Rules
    agents: int
    games: int  # at least; rounds of all line-ups are played whole
    seed: int
    lineups: int | None = None  # how many to draw, if the user has said
    min_chunks: int = 64
    max_chunk_blocks: int = CHUNK_GAMES

    def __post_init__(self) -> None:
        if self.lineups is not None:
            as_int(self.lineups, "lineups", 1, MAX_LINEUPS)
            if self.sampled and self.lineups < (fewest := self._lineups_for(_MIN_LINEUPS_EACH)):
                raise SorryError(f"{self.agents} agents need {fewest} line-ups at least, to be in two each")

    @property
    def sampled(self) -> bool:
        return math.comb(self.agents, self.rules.sides) > (self.lineups or MAX_FULL_LINEUPS)

    @functools.cached_property
    def members(self) -> Array:
        """By line-up, its distinct agents in ascending order. Their places in it are its *slots*."""
        if not self.sampled:
            return np.array(list(itertools.combinations(range(self.agents), min(self.agents, self.rules.sides))))
        usual = max(math.ceil(self.games / self.block_games), self._lineups_for(_DEFAULT_LINEUPS_EACH))
        return self._drawn(self.lineups or min(usual, MAX_LINEUPS))

    @functools.cached_property
    def arrangements(self) -> Array:
        """By arrangement and side, a slot. With fewer agents than sides, the last fills the rest."""
        slots = np.minimum(np.arange(self.rules.sides), self.agents - 1).tolist()
        return np.array(sorted(set(itertools.permutations(slots))))

    @property
    def block_games(self) -> int:
        return len(self.arrangements) * self.rules.players

    @functools.cached_property
    def blocks(self) -> int:
        lineups = len(self.members)
        return max(math.ceil(self.games / (self.block_games * lineups)) * lineups, 2)

    @functools.cached_property
    def chunks(self) -> range:
        """The first block of each."""
        size = min(CHUNK_GAMES // self.block_games, self.blocks // self.min_chunks, self.max_chunk_blocks)
        return range(0, self.blocks, max(size, 1))

    def chunk_at(self, first: int) -> range:
        return range(first, min(first + self.chunks.step, self.blocks))

    def lineups_of(self, blocks: range) -> Array:
        return np.arange(blocks.start, blocks.stop) % len(self.members)

    def chunk(self, blocks: range) -> Chunk:
        return Chunk(self.seed, self.rules.players, blocks, self.members[self.lineups_of(blocks)], self.arrangements)

    def seating(self, blocks: range) -> Seating:
        return self.chunk(blocks).seating()

    def _lineups_for(self, each: int) -> int:
        return math.ceil(each * self.agents / self.rules.sides)

    def _drawn(self, count: int) -> Array:
        """All agents are shuffled and dealt into line-ups, again and again, so their counts differ by one at most.

        Who meets whom is left to chance: that makes an agent's line-ups independent samples of its opponents.
        """
        sides, dealt = self.rules.sides, list[int]()
        while len(dealt) < count * sides:
            shuffled = np.argsort(spread_seed(self.seed, self.agents, _DRAW + len(dealt))).tolist()
            waiting = dealt[len(dealt) - len(dealt) % sides :]
            joining = [agent for agent in shuffled if agent not in waiting][: -len(waiting) % sides]
            dealt += joining + [agent for agent in shuffled if agent not in joining]
        return np.sort(np.reshape(dealt[: count * sides], (count, sides)))
