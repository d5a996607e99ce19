"""Games as one learner meets them. The envs for Gymnasium, Stable-Baselines3 and TorchRL are thin covers on this."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._play.agents import Agent, AgentLike, as_agent, dismiss
from .._play.seated import ON_ILLEGAL, SeatedGames
from .._play.starts import MAX_EMPTY_GAMES, Curriculum, StartPositions, one_each, records_of, redealt, reseeded
from .._state.buffers import derived, new_states
from .._util.inputs import MAX_GAMES, as_actions, as_array, as_choice, as_int
from .._util.threads import as_threads, one_at_a_time
from ..engine import seated
from ..engine.records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array
from ..engine.streams import NEXT_GAME, SEATING
from ..errors import AgentError, SorryError
from ..game import Game
from ..games.rules import Rules, as_first_seat, as_seat
from .common import RESET_OPTIONS, IllegalShare, as_number, as_step_limit, refuse_both

LEARNER = -2  # among the owners of seats; opponents count from 0


class ResetRequests(NamedTuple):
    """How each of some games is to begin."""

    firsts: Array  # the seat that begins, or NOBODY
    seats: Array  # the learner's, or NOBODY
    records: Array
    given: Array  # whether the record is a position to begin from

    def of(self, chosen: Array) -> "ResetRequests":
        return ResetRequests(*(column[chosen] for column in self))


class LearnerGames:
    """The learner plays one side, drawn anew for each game. Every other side gets one of `opponents`, drawn
    likewise and kept for the game. A step runs from one of the learner's choices to the next.

    `learner_env.py` describes the settings. There is no reward for right answers: it would teach the learner to drag
    the game out.
    """

    # An older pickle lacks these.
    max_episode_steps: int | None = None
    _curriculum: Curriculum | None = None
    _loaded: tuple[Agent, ...] = ()  # the agents that were loaded here, and not handed in

    def __init__(
        self, rules: Rules, size: int, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        on_illegal: str = "random", shaping: float = 0.0, gamma: float = 1.0, miss_penalty: float = 0.0,
        start_positions: StartPositions | None = None, max_episode_steps: int | None = None, threads: int = 1,
    ) -> None:  # fmt: skip
        self.rules, self.size = rules, as_int(size, "num_envs", 1, MAX_GAMES)
        self.shaping, self.gamma = as_number(shaping, "shaping"), as_number(gamma, "gamma")
        self.miss_penalty = as_number(miss_penalty, "miss_penalty")
        self.max_episode_steps = as_step_limit(max_episode_steps, "max_episode_steps")
        self.change("on_illegal", on_illegal)
        self.change("start_positions", start_positions)
        self.table = SeatedGames(rules, self.size)
        self.table.threads = as_threads(threads)
        self._agents: list[Agent] = []  # the listed opponents, then those that only finish their games
        self._weights = np.empty(0)
        self._started = self._warned = False
        self.set_opponents(opponents)
        self.seats = np.zeros(self.size, np.int64)  # the learner's, or the first of its team's
        self.lengths = np.zeros(self.size, np.int64)
        self.illegal_actions = np.zeros(self.size, np.int64)
        self._all = np.arange(self.size)

    @functools.cached_property
    def _illegal_share(self) -> IllegalShare:
        return IllegalShare()

    @property
    def opponents(self) -> list[Agent]:
        return self._agents[: len(self._weights)]

    @property
    def on_illegal(self) -> str:
        return ON_ILLEGAL[self._on_illegal]

    @property
    def start_positions(self) -> StartPositions | None:
        return self._curriculum.positions if self._curriculum else None

    def change(self, setting: str, value: Any) -> None:
        """Opponents and start positions count from the next game on, and the rest from the next step."""
        if setting == "opponents":
            self.set_opponents(value)
        elif setting == "on_illegal":
            self._on_illegal = as_choice(value, "on_illegal", ON_ILLEGAL)
        elif setting == "start_positions":
            self._curriculum = None if value is None else Curriculum(value, self.rules)
        else:
            setattr(self, setting, as_number(value, setting))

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
        loaded = [*self._loaded, *(agent for agent, given in zip(pool, listed, strict=False) if agent is not given)]
        self._loaded = tuple(agent for agent in loaded if any(agent is other for other in pool))
        dismiss(agent for agent in loaded if not any(agent is other for other in pool))

    def close(self) -> None:
        if self.table.abandon():  # Agents with memory cannot go on with games that they have forgotten.
            self._started = False
        dismiss(self._loaded)

    def opponents_of(self, row: int) -> Array:
        owners = self.table.owners[row]
        return np.where(owners < len(self._weights), owners, NOBODY)

    @property
    def ended(self) -> Array:
        over = np.equal(self.table.due, NOBODY)
        return over | (self.lengths >= self.max_episode_steps) if self.max_episode_steps else over

    def endings(self) -> tuple[Array, Array]:
        """Which games are terminated, and which truncated. At its last step a game may be both, as with TimeLimit."""
        status = self.table.games["status"]
        truncated = status == TRUNCATED
        terminated = (status != RUNNING) & ~truncated
        if self.max_episode_steps:
            truncated |= self.lengths >= self.max_episode_steps
        return terminated, truncated

    def requests(self, options: Mapping[str, Any], rows: Array) -> ResetRequests | None:
        """What a reset's options ask of these games. Each is one value for all, or a list with an entry for each."""
        if all(options.get(name) is None for name in RESET_OPTIONS):
            return None
        columns = (one_each(options.get(name), self.size, f'the option "{name}"') for name in RESET_OPTIONS)
        firsts, games, seats = ([column[row] for row in rows.tolist()] for column in columns)
        for first, game in zip(firsts, games, strict=True):
            refuse_both(first, game)
        return ResetRequests(
            np.array([NOBODY if first is None else as_first_seat(self.rules, first) for first in firsts], np.int64),
            np.array([NOBODY if seat is None else as_seat(self.rules, seat) for seat in seats], np.int64),
            *records_of(games, self.rules, 'the option "game"'),
        )

    @one_at_a_time
    def reset(self, rows: Array, seeds: Array | None = None, requests: ResetRequests | None = None) -> None:
        """Begin new games. One that ends before the learner's first choice gives way to the next."""
        if not self._started and len(rows) < self.size:
            raise SorryError("the first reset must be of all games")
        for _ in range(MAX_EMPTY_GAMES):
            seeds = derived(self.table.games["seed"][rows], NEXT_GAME) if seeds is None else seeds
            self._begin(rows, seeds, requests)
            self._let_opponents_play()
            ended = self.ended[rows]
            if not ended.any():
                return
            rows, seeds, requests = rows[ended], None, requests.of(ended) if requests else None
        origin = " from its start position" if self._curriculum or (requests and requests.given.any()) else ""
        raise SorryError(f"the learner had no choice in {MAX_EMPTY_GAMES} games running{origin} under {self.rules}")

    @one_at_a_time
    def step(self, actions: Any, chosen: Array | None = None) -> tuple[Array, Array, Array]:
        """Rewards, terminated and truncated. Games that had already ended, or are not chosen, ignore their actions."""
        self._check_started()
        if self.table.due.max() >= 0:  # The learner's action would be played in that seat.
            raise SorryError("an opponent is still to act, since a step failed or was interrupted; call reset()")
        live = ~self.ended if chosen is None else chosen & ~self.ended
        rows = live.nonzero()[0]
        actions = as_actions(actions, self.size)[rows]
        potentials, penalties = self.potentials(), self._penalties()
        illegal = self.table.play(rows, actions, self._on_illegal)
        self._illegal_share.taken += len(rows)
        if illegal.any():
            self._note_illegal(rows[illegal])
        self.lengths[rows] += 1
        self._let_opponents_play()
        terminated, truncated = (live & flags for flags in self.endings())
        ended = terminated | truncated
        rewards = self.gamma * self.potentials() * ~terminated - potentials - (self._penalties() - penalties)
        rewards[ended] += self.returns(ended.nonzero()[0])
        return (rewards * live).astype(np.float32), terminated, truncated

    def observe(self, rows: Array | None = None) -> Array:
        """A new array of the learner's views."""
        rows = self._all if rows is None else rows
        seats = np.where(self.table.due == LEARNER, self.table.games["player"], self.seats)
        return self.table.observe(rows, seats[rows])

    def masks(self) -> Array:
        """A game that is over allows just action 0, which it ignores: an empty mask would break a masked policy."""
        masks = self.table.masks.copy()
        masks[self.table.due == NOBODY, 0] = 1
        return masks

    def infos(self) -> dict[str, Array]:
        return {
            "action_mask": self.masks(),
            "seat": self.seats.copy(),
            "illegal_actions": self.illegal_actions.copy(),
            "is_success": self.won(),
        }

    def info_of(self, rows: Array) -> list[dict[str, Any]]:
        """As a single env gives it, for each of these games."""
        infos = self.infos()
        columns = [values[rows] if values.ndim > 1 else values[rows].tolist() for values in infos.values()]
        return [dict(zip(infos, values, strict=True)) for values in zip(*columns, strict=True)]

    def returns(self, rows: Array) -> Array:
        """The game's own reward for the learner."""
        return self.table.results(rows)[0][np.arange(len(rows)), self.seats[rows]]

    def potentials(self) -> Array:
        """What shaping takes off the return from each game's present position."""
        leads = np.zeros(self.size)
        if self.shaping:
            seated.write_leads(self.table.games, self.rules._record, self.seats, leads)
        return self.shaping * leads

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

    def _begin(self, rows: Array, seeds: Array, requests: ResetRequests | None) -> None:
        firsts = seats = np.full(len(rows), NOBODY)
        if requests or self._curriculum:
            firsts, seats, records, given = self._positions(seeds, requests)
            seats = np.where(given & (seats == NOBODY), records["player"], seats)
        self.lengths[rows] = self.illegal_actions[rows] = 0
        self._started = True
        self._draw_seats(rows, seeds, seats)
        if requests or self._curriculum:
            self.table.start_from(rows[given], records[given])
            rows, seeds, firsts = rows[~given], seeds[~given], firsts[~given]
        self.table.start(rows, seeds, firsts)

    def _positions(self, seeds: Array, asked: ResetRequests | None) -> ResetRequests:
        """What a reset asks for, and the curriculum's choice where that leaves it open."""
        nobody = np.full(len(seeds), NOBODY)
        asked = asked or ResetRequests(
            nobody, nobody, new_states(self.rules, len(seeds)), np.zeros(len(seeds), np.bool_)
        )
        records, given = reseeded(asked.records, seeds), asked.given.copy()
        if self._curriculum:
            left = (~given & (asked.firsts == NOBODY)).nonzero()[0]
            drawn, is_position = self._curriculum.draw(seeds[left])
            left = left[is_position]
            records[left], given[left] = redealt(drawn[is_position], self.rules, seeds[left]), True
        return asked._replace(records=records, given=given)

    def _draw_seats(self, rows: Array, seeds: Array, asked: Array) -> None:
        seating = derived(seeds, SEATING)
        sides = self.rules.sides
        draws = np.stack([derived(seating, side) for side in range(sides)], axis=1) >> np.uint64(11)
        limits = np.cumsum(self._weights, dtype=np.float64)
        by_side = np.searchsorted(limits / limits[-1], draws * 2.0**-53, side="right")
        drawn = (seating % np.uint64(sides)).astype(np.int64)
        self.seats[rows] = np.where(asked == NOBODY, drawn, np.take(self.rules.side_of_seat, asked))
        by_side[np.arange(len(rows)), self.seats[rows]] = LEARNER
        self.table.owners[rows] = by_side[:, self.rules.side_of_seat]

    def _seated_opponents(self) -> list[int]:
        if len(self._agents) == 1:
            return [0]
        seats_held = np.bincount(self.table.owners.ravel() - LEARNER)  # It counts no negative numbers.
        return seats_held[-LEARNER:].nonzero()[0].tolist()

    def _let_opponents_play(self) -> None:
        self.table.let_play(self._agents, self._seated_opponents())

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
                stacklevel=5,
            )
        self._illegal_share.note(len(rows), self.on_illegal)
