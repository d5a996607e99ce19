"""Who sits where in which game. All of it follows from the seed, so any part can be played anywhere."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sorry_env import Game, Rules, SorryError
from sorry_env.internal import Starts, as_int, derived, game_from, redealt, spread_seed, starts_of
from sorry_env.lowlevel import Array

MAX_FULL_LINEUPS = 10_000  # Beyond that they are sampled.
MAX_LINEUPS = 100_000
CHUNK_GAMES = 4096
_DEFAULT_LINEUPS_EACH = 10
_MIN_LINEUPS_EACH = 2
_DRAW, _SHUFFLE = 2**40, 2**41  # Seeds from here on draw line-ups, and order positions. Those of blocks come before.


class Seating(NamedTuple):
    """Some games, a row for each."""

    seeds: Array
    firsts: Array
    owners: Array  # the agent of each side
    numbers: Array  # each game's place in the match
    # In a match with start positions
    starts: Array | None = None  # each game's place in their list
    positions: Starts | None = None  # as they were dealt for each game

    def of(self, rows: Array) -> "Seating":
        columns: Any = (None if column is None else column[rows] for column in self[:-1])
        return Seating(*columns)._replace(positions=self.positions and self.positions.of(rows))

    def position(self, row: int, rules: Rules) -> Game | None:
        """None for a new game."""
        return game_from(rules, self.positions.records[row]) if self.positions and self.positions.given[row] else None


class Chunk(NamedTuple):
    """Some blocks of a plan. Hundreds wait for the workers at once, and this is far smaller than their seating."""

    seed: int
    rules: Rules
    blocks: range
    members: Array  # by block, its line-up's agents
    arrangements: Array
    starts: Array | None  # by block, as in a Seating
    positions: Starts | None

    def seating(self) -> Seating:
        players, blocks, (arrangements, sides) = self.rules.players, self.blocks, self.arrangements.shape
        block_seeds = spread_seed(self.seed, len(blocks), blocks.start)
        deals = np.stack([derived(block_seeds, first) for first in range(players)], axis=1)
        numbers = np.arange(blocks.start * arrangements * players, blocks.stop * arrangements * players)
        seating = Seating(
            seeds=np.repeat(deals.ravel(), arrangements),
            firsts=numbers // arrangements % players,
            owners=np.repeat(self.members[:, self.arrangements], players, axis=0).reshape(-1, sides),
            numbers=numbers,
        )
        if self.starts is None or self.positions is None:
            return seating
        by_deal = self.positions.of(np.arange(len(blocks)).repeat(players))
        given = by_deal.given
        by_deal.records[given] = redealt(by_deal.records[given], self.rules, deals.ravel()[given])
        positions = by_deal.of(np.arange(len(given)).repeat(arrangements))
        firsts = np.where(positions.given, positions.records["player"], seating.firsts)
        return seating._replace(firsts=firsts, starts=self.starts.repeat(players * arrangements), positions=positions)


@dataclass(frozen=True)
class Plan:
    """A *block* has one line-up of agents in every distinct arrangement, with every side beginning once.

    Arrangements share their deal. Each beginner has a deal of its own, or turning the table would repeat games.
    From a start position, the seat to act is given, and a block's deals differ in the hidden cards and the draws.
    Blocks take the line-ups in turn, and each round of them the next start position. A *chunk* is some blocks, and the
    piece of work that a worker gets.
    """

    rules: Rules
    agents: int
    games: int  # at least; all line-ups play equally often from each start position
    seed: int
    lineups: int | None = None  # how many to draw, if the user has said
    min_chunks: int = 64
    max_chunk_blocks: int = CHUNK_GAMES
    gauntlet: bool = False  # whether the first agent is in every line-up
    start_positions: tuple[Game | None, ...] = ()
    counts: bool = False
    random_moves: bool = False  # whether they stand in for failed choices
    min_chunk_games: int = 1

    def __post_init__(self) -> None:
        if self.lineups is not None:
            as_int(self.lineups, "lineups", 1, MAX_LINEUPS)
            if self.sampled and self.lineups < (fewest := self._lineups_for(_MIN_LINEUPS_EACH)):
                raise SorryError(f"{self.agents} agents need {fewest} line-ups at least, to be in two each")

    @property
    def sampled(self) -> bool:
        return math.comb(self._rotating, self._open_sides) > (self.lineups or MAX_FULL_LINEUPS)

    @functools.cached_property
    def members(self) -> Array:
        """By line-up, its distinct agents in ascending order. Their places in it are its *slots*."""
        if not self.sampled:
            lineups = itertools.combinations(range(self._rotating), min(self._rotating, self._open_sides))
            rotating = np.array(list(lineups), np.int64)
        else:
            rounds = self.games / self.block_games / max(len(self.start_positions), 1)
            usual = max(math.ceil(rounds), self._lineups_for(_DEFAULT_LINEUPS_EACH))
            rotating = self._drawn(self.lineups or min(usual, MAX_LINEUPS))
        return np.insert(rotating + 1, 0, 0, axis=1) if self.gauntlet else rotating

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
        cycle = len(self.members) * max(len(self.start_positions), 1)
        return max(math.ceil(self.games / (self.block_games * cycle)) * cycle, 2)

    @functools.cached_property
    def chunks(self) -> range:
        """The first block of each."""
        size = max(self.blocks // self.min_chunks, math.ceil(self.min_chunk_games / self.block_games))
        return range(0, self.blocks, max(min(size, CHUNK_GAMES // self.block_games, self.max_chunk_blocks), 1))

    def chunk_at(self, first: int) -> range:
        return range(first, min(first + self.chunks.step, self.blocks))

    def lineups_of(self, blocks: range) -> Array:
        return np.arange(blocks.start, blocks.stop) % len(self.members)

    def chunk(self, blocks: range) -> Chunk:
        starts = positions = None
        if self.start_positions:
            starts = self._order[np.arange(blocks.start, blocks.stop) // len(self.members) % len(self._order)]
            positions = starts_of([self.start_positions[start] for start in starts.tolist()], self.rules)
        members = self.members[self.lineups_of(blocks)]
        return Chunk(self.seed, self.rules, blocks, members, self.arrangements, starts, positions)

    def seating(self, blocks: range) -> Seating:
        return self.chunk(blocks).seating()

    @property
    def _rotating(self) -> int:
        """How many agents take turns in the line-ups."""
        return self.agents - self.gauntlet

    @property
    def _open_sides(self) -> int:
        return self.rules.sides - self.gauntlet

    @functools.cached_property
    def _order(self) -> Array:
        """Of the start positions. It is shuffled, so that a match that stops early has had a fair sample."""
        return np.argsort(spread_seed(self.seed, len(self.start_positions), _SHUFFLE))

    def _lineups_for(self, each: int) -> int:
        return math.ceil(each * self._rotating / self._open_sides)

    def _drawn(self, count: int) -> Array:
        """All agents are shuffled and dealt into line-ups, again and again, so their counts differ by one at most.

        Who meets whom is left to chance: that makes an agent's line-ups independent samples of its opponents.
        """
        sides, dealt = self._open_sides, list[int]()
        while len(dealt) < count * sides:
            shuffled = np.argsort(spread_seed(self.seed, self._rotating, _DRAW + len(dealt))).tolist()
            waiting = dealt[len(dealt) - len(dealt) % sides :]
            joining = [agent for agent in shuffled if agent not in waiting][: -len(waiting) % sides]
            dealt += joining + [agent for agent in shuffled if agent not in joining]
        return np.sort(np.reshape(dealt[: count * sides], (count, sides)))
