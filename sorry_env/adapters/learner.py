"""Games as one learner meets them. The Gymnasium and Stable-Baselines3 views are thin covers on this."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._agents import Agent, AgentLike, as_agent
from .._inputs import MAX_GAMES, as_actions, as_array, as_choice, as_int, shown
from .._seeds import derived
from ..core.records import FORFEITED, NOBODY, TRUNCATED, Array
from ..core.streams import NEXT_GAME, SEATING
from ..engine import seated
from ..errors import AgentError, SorryError
from ..game import Game
from ..rules import Rules
from ..seated import ON_ILLEGAL, SeatedGames

LEARNER = -2  # among the owners of seats; opponents count from 0
_MAX_EMPTY_GAMES = 1000


class LearnerGames:
    """The learner plays one side, drawn anew for each game. Every other side gets one of `opponents`, drawn
    likewise and kept for the game. A step runs from one of the learner's choices to the next.

    `shaping` adds that multiple of the change in the learner's lead, as a potential discounted by `gamma`, so
    the best policy stays the same. `miss_penalty` is taken off for each missed answer in Times Table.
    (A reward for right ones would teach the learner to drag the game out.)
    """

    def __init__(
        self, rules: Rules, size: int, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        on_illegal: str = "random", shaping: float = 0.0, gamma: float = 1.0, miss_penalty: float = 0.0,
    ) -> None:  # fmt: skip
        self.rules, self.size = rules, as_int(size, "num_envs", 1, MAX_GAMES)
        for name, value in (("shaping", shaping), ("gamma", gamma), ("miss_penalty", miss_penalty)):
            if not (isinstance(value, int | float | np.number) and math.isfinite(value)):
                raise SorryError(f"{name} must be a number, not {shown(value)}")
        self.shaping, self.gamma, self.miss_penalty = shaping, gamma, miss_penalty
        self._on_illegal = as_choice(on_illegal, "on_illegal", ON_ILLEGAL)
        self.table = SeatedGames(rules, self.size)
        self._agents: list[Agent] = []  # the listed opponents, then those that only finish their games
        self._weights = np.empty(0)
        self._started = self._warned = False
        self.set_opponents(opponents)
        self.seats = np.zeros(self.size, np.int64)  # the learner's, or the first of its team's
        self.lengths = np.zeros(self.size, np.int64)
        self.illegal_actions = np.zeros(self.size, np.int64)
        self._all = np.arange(self.size)

    def set_opponents(self, opponents: AgentLike | Sequence[AgentLike], weights: Any = None) -> None:
        listed: Any = opponents if isinstance(opponents, list | tuple) else [opponents]
        pool = [as_agent(each, self.rules) for each in listed]
        if not pool:
            raise AgentError("opponents is empty: name at least one")
        weights = as_array([1] * len(pool) if weights is None else weights, "weights", np.float32, (len(pool),))
        if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise AgentError("the opponents' weights must not be negative, nor all zero")
        owners = self.table.owners
        renumbered = owners.copy()
        for number in self._seated_opponents() if self._started else []:
            agent = self._agents[number]
            if not any(agent is other for other in pool):
                pool.append(agent)
            same = number < len(pool) and pool[number] is agent
            renumbered[owners == number] = number if same else [other is agent for other in pool].index(True)
        # Between steps only the learner is ever due, so `due` needs no renumbering.
        self._agents, self._weights, owners[:] = pool, weights, renumbered

    def opponents_of(self, row: int) -> Array:
        owners = self.table.owners[row]
        return np.where(owners < len(self._weights), owners, NOBODY)

    @property
    def ended(self) -> Array:
        return np.equal(self.table.due, NOBODY)

    def reset(self, rows: Array, seeds: Array | None = None) -> None:
        """Begin new games. One that ends before the learner's first choice gives way to the next."""
        if not self._started and len(rows) < self.size:
            raise SorryError("the first reset must be of all games")
        self.lengths[rows] = self.illegal_actions[rows] = 0
        self._started = True
        for _ in range(_MAX_EMPTY_GAMES):
            seeds = derived(self.table.games["seed"][rows], NEXT_GAME) if seeds is None else seeds
            self._draw_seats(rows, seeds)
            self.table.start(rows, seeds, np.full(len(rows), NOBODY))
            self._let_opponents_play()
            rows, seeds = rows[self.ended[rows]], None
            if not len(rows):
                return
        raise SorryError(f"the learner had no choice in {_MAX_EMPTY_GAMES} games running under {self.rules}")

    def step(self, actions: Any) -> tuple[Array, Array, Array]:
        """Rewards, terminated and truncated. Games that had already ended ignore their actions."""
        self._check_started()
        live = ~self.ended
        rows = live.nonzero()[0]
        actions = as_actions(actions, self.size)[rows]
        potentials, penalties = self._potentials(), self._penalties()
        illegal = self.table.play(rows, actions, self._on_illegal)
        if illegal.any():
            self._note_illegal(rows[illegal])
        self.lengths[rows] += 1
        self._let_opponents_play()
        ended = live & self.ended
        truncated = ended & (self.table.games["status"] == TRUNCATED)
        terminated = ended & ~truncated
        rewards = self.gamma * self._potentials() * ~terminated - potentials - (self._penalties() - penalties)
        rewards[ended] += self.returns(ended.nonzero()[0])
        return (rewards * live).astype(np.float32), terminated, truncated

    def observe(self, rows: Array | None = None) -> Array:
        """A new array of the learner's views."""
        rows = self._all if rows is None else rows
        seats = np.where(self.table.due == LEARNER, self.table.games["player"], self.seats)
        return self.table.observe(rows, seats[rows])

    def masks(self) -> Array:
        return self.table.masks.copy()

    def returns(self, rows: Array) -> Array:
        """The game's own reward for the learner."""
        return self.table.results(rows)[0][np.arange(len(rows)), self.seats[rows]]

    def won(self) -> Array:
        games = self.table.games
        decided = games["decider"] == np.take(self.rules.side_of_seat, self.seats)
        return self.ended & (decided != (games["status"] == FORFEITED))

    def game(self, row: int) -> Game:
        self._check_started()
        return self.table.game(row)

    def _check_started(self) -> None:
        if not self._started:
            raise SorryError("call reset() first")

    def _draw_seats(self, rows: Array, seeds: Array) -> None:
        seating = derived(seeds, SEATING)
        sides = self.rules.sides
        draws = np.stack([derived(seating, side) for side in range(sides)], axis=1) >> np.uint64(11)
        limits = np.cumsum(self._weights, dtype=np.float64)
        by_side = np.searchsorted(limits / limits[-1], draws * 2.0**-53, side="right")
        self.seats[rows] = seating % np.uint64(sides)
        by_side[np.arange(len(rows)), self.seats[rows]] = LEARNER
        self.table.owners[rows] = by_side[:, self.rules.side_of_seat]

    def _seated_opponents(self) -> list[int]:
        return np.bincount(self.table.owners.ravel() - LEARNER)[-LEARNER:].nonzero()[0].tolist()

    def _let_opponents_play(self) -> None:
        self.table.let_play(self._agents, self._seated_opponents())

    def _potentials(self) -> Array:
        leads = np.zeros(self.size)
        if self.shaping:
            seated.write_leads(self.table.games, self.rules._record, self.seats, leads)
        return self.shaping * leads

    def _penalties(self) -> Array | float:
        if not self.miss_penalty:
            return 0.0
        games = self.table.games
        return self.miss_penalty * (games["asked"] - games["right"])[self._all, self.seats]

    def _note_illegal(self, rows: Array) -> None:
        self.illegal_actions[rows] += 1
        if self._on_illegal == seated.RANDOM and not self._warned:
            self._warned = True
            warnings.warn(
                "an illegal action was replaced by a random legal one; give the algorithm action_masks(), "
                'or pass on_illegal="raise"',
                stacklevel=4,
            )
