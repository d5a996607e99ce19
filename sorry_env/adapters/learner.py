"""Games as one learner meets them. The envs for Gymnasium, Stable-Baselines3 and TorchRL are thin covers on this."""

import functools
import operator
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._play.agents import Agent, AgentLike, as_agent, dismiss
from .._play.seated import ON_ILLEGAL, SeatedGames, player_of
from .._play.starts import MAX_EMPTY_GAMES, Curriculum, StartPositions, one_each, records_of, redealt, reseeded
from .._state.buffers import derived, new_states
from .._util.inputs import MAX_GAMES, as_array, as_choice, as_int
from .._util.threads import as_threads, one_at_a_time
from ..engine import learner, seated
from ..engine.learner import EPISODE, LEARNER, SOME_ENDED, SOME_ILLEGAL, SOME_WAIT
from ..engine.records import NOBODY, Array
from ..engine.streams import NEXT_GAME
from ..errors import AgentError, SorryError
from ..game import Game
from ..games.rules import Rules, as_first_seat, as_seat
from .common import RESET_OPTIONS, IllegalShare, as_number, as_step_limit, refuse_both

_NO_ACTIONS = np.empty(0, np.int64)
_NO_LIMIT = 2**62
_DERIVED = ("_arguments", "_limits", "_opponent", "ended")  # cached properties, which a change or a pickle drops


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

    The work is done in `engine/learner.py`, whose `Episode` describes the fields of `episodes`.
    `learner_env.py` describes the settings. There is no reward for right answers: it would teach the learner to drag
    the game out.
    """

    # An older pickle lacks these.
    max_episode_steps: int | None = None
    _curriculum: Curriculum | None = None
    _midway = True  # whether a step or a reset may have been cut off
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
        self._started = self._warned = self._midway = False
        self.set_opponents(opponents)
        self.episodes = np.zeros(self.size, EPISODE)
        self.episodes["ended"] = True
        self._all = np.arange(self.size)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "episodes" not in state:  # An older pickle has three arrays instead.
            self.episodes = np.zeros(self.size, EPISODE)
            for field, name in {"seat": "seats", "length": "lengths", "illegal_actions": "illegal_actions"}.items():
                self.episodes[field] = vars(self).pop(name)
            self.episodes["ended"] = True
            if self._started:
                self._advance(None, self._all, _NO_ACTIONS)

    @functools.cached_property
    def _arguments(self) -> tuple[Any, ...]:
        """The first ones of `learner.advance`."""
        max_steps = self.max_episode_steps or _NO_LIMIT
        settings = learner.Settings(self.shaping, self.gamma, self.miss_penalty, max_steps, self._on_illegal)
        return tuple(self.table.arrays), self.episodes, tuple(settings)

    @functools.cached_property
    def _opponent(self) -> seated.Player | None:
        """If all opposing seats have one compiled agent, a whole step is one call."""
        return player_of(self._agents[0]) if len(self._agents) == 1 and not self.table.remembers else None

    @functools.cached_property
    def _limits(self) -> Array:
        limits = np.cumsum(self._weights, dtype=np.float64)
        return limits / limits[-1]

    @functools.cached_property
    def _observation_size(self) -> int:
        return self.rules.layout.observation_size

    @functools.cached_property
    def _nobody(self) -> Array:
        return np.full(self.size, NOBODY)

    @functools.cached_property
    def ended(self) -> Array:
        """By game. It changes with them."""
        return self.episodes["ended"]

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
        self._drop_derived()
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
        self._drop_derived()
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
    def reset(self, rows: Array, seeds: Array | None = None, requests: ResetRequests | None = None) -> Array:
        """Begin new games, and observe them. One that ends before the learner's first choice gives way to the next."""
        if not self._started and len(rows) < self.size:
            raise SorryError("the first reset must be of all games")
        left = rows
        for _ in range(MAX_EMPTY_GAMES):
            self._begin(left, derived(self.table.games["seed"][left], NEXT_GAME) if seeds is None else seeds, requests)
            observations, found = self._play(left, _NO_ACTIONS)
            if not found & SOME_ENDED:
                return observations if left is rows else self.observe(rows)
            ended = self.ended[left]
            left, seeds, requests = left[ended], None, requests.of(ended) if requests else None
        origin = " from its start position" if self._curriculum or (requests and requests.given.any()) else ""
        raise SorryError(f"the learner had no choice in {MAX_EMPTY_GAMES} games running{origin} under {self.rules}")

    @one_at_a_time
    def step(self, actions: Array, rows: Array | None = None) -> Array:
        """Play an int64 action in each game, or in these, and observe them. One that had ended ignores its action."""
        if self._midway or not self._started:
            self._check_started()
            if self.table.due.max() >= 0:  # The learner's action would be played in that seat.
                raise SorryError("an opponent is still to act, since a step failed or was interrupted; call reset()")
        rows = self._all if rows is None else rows
        if self._on_illegal == seated.RAISE or not self._opponent:
            self._check_and_note(rows, actions)
        self._illegal_share.taken += len(rows)
        return self._play(rows, actions)[0]

    def observe(self, rows: Array | None = None) -> Array:
        """A new array of the learner's views."""
        rows = self._all if rows is None else rows
        seats = np.where(self.table.due == LEARNER, self.table.games["player"], self.episodes["seat"])
        return self.table.observe(rows, seats[rows])

    def masks(self) -> Array:
        """A game that is over allows just action 0, which it ignores: an empty mask would break a masked policy."""
        masks = self.table.masks.copy()
        if not self._started:
            masks[self.table.due == NOBODY, 0] = 1
        return masks

    def field(self, name: str) -> Array:
        """A new array of one field of the `episodes`."""
        return self.episodes[name].copy()

    def infos(self) -> dict[str, Array]:
        seat, illegal_actions, won = map(self.field, ("seat", "illegal_actions", "won"))
        return {"action_mask": self.masks(), "seat": seat, "illegal_actions": illegal_actions, "is_success": won}

    def info_of(self, row: int) -> dict[str, Any]:
        return self.report_of(row)[-1]

    def report_of(self, row: int) -> tuple[float, bool, bool, dict[str, Any]]:
        """The last step's reward, terminated, truncated and info, as a single env gives them."""
        episode: Any = self.episodes.item(row)
        reward, terminated, truncated, won, seat, illegal_actions = episode[:6]
        mask = self.table.masks[row].copy()
        info = {"action_mask": mask, "seat": seat, "illegal_actions": illegal_actions, "is_success": won}
        return reward, terminated, truncated, info

    def potentials(self) -> Array:
        """What shaping takes off the return from each game's present position."""
        leads = np.zeros(self.size)
        if self.shaping:
            seated.write_leads(self.table.games, self.rules._record, self.field("seat"), leads)
        return self.shaping * leads

    def game(self, row: int) -> Game:
        self._check_started()
        return self.table.game(row)

    def _drop_derived(self) -> None:
        for name in _DERIVED:
            vars(self).pop(name, None)

    def _check_and_note(self, rows: Array, actions: Array) -> None:
        live = ~self.ended[rows]
        if self._on_illegal == seated.RAISE:
            self.table.check(rows[live], actions[live])
        if self.table.remembers:
            self.table.note(rows[live], actions[live])

    def _check_started(self) -> None:
        if not self._started:
            raise SorryError("call reset() first")

    def _begin(self, rows: Array, seeds: Array, requests: ResetRequests | None) -> None:
        firsts = seats = self._nobody[: len(rows)]
        if requests or self._curriculum:
            firsts, seats, records, given = self._positions(seeds, requests)
            seats = np.where(given & (seats == NOBODY), records["player"], seats)
        self._started = True
        learner.draw_seats(self.table.arrays, self.episodes, rows, seeds, seats, self._limits)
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

    def _seated_opponents(self) -> list[int]:
        if len(self._agents) == 1:
            return [0]
        seats_held = np.bincount(self.table.owners.ravel() - LEARNER)  # It counts no negative numbers.
        return seats_held[-LEARNER:].nonzero()[0].tolist()

    def _play(self, rows: Array, actions: Array) -> tuple[Array, int]:
        """The observations, and what `learner.advance` found."""
        opponent, was_cut_off, self._midway = self._opponent, self._midway, True
        observations, found = self._advance(opponent, rows, actions)
        if found & SOME_ILLEGAL:
            self._note_illegal(int(self.episodes["was_illegal"][rows].sum()))
        if not opponent or was_cut_off:
            self.table.let_play(self._agents, self._seated_opponents())
            if was_cut_off:  # Games beside these may still lack their report.
                self._advance(opponent, self._all, _NO_ACTIONS)
            if found & SOME_WAIT:
                observations, found = self._advance(None, rows, _NO_ACTIONS)
        self._midway = False
        return observations, found

    def _advance(self, opponent: seated.Player | None, rows: Array, actions: Array) -> tuple[Array, int]:
        arrays, episodes, settings = self._arguments
        observations = np.empty((len(rows), self._observation_size), np.float32)
        if self.table.threads > 1:
            return observations, self._advance_in_parts(opponent, rows, actions, observations)
        return observations, learner.advance(arrays, episodes, settings, opponent, rows, actions, observations)

    def _advance_in_parts(self, opponent: seated.Player | None, rows: Array, actions: Array, out: Array) -> int:
        _, episodes, settings = self._arguments

        def advance(arrays: seated.SeatedArrays, part: slice) -> int:
            own = opponent and player_of(self._agents[0])
            return learner.advance(tuple(arrays), episodes, settings, own, rows[part], actions[part], out[part])

        return functools.reduce(operator.or_, self.table.in_parts(advance, len(rows)))

    def _note_illegal(self, count: int) -> None:
        if self._on_illegal == seated.RANDOM and not self._warned:
            self._warned = True
            warnings.warn(
                "an illegal action was replaced by a random legal one; give the algorithm action_masks(), "
                'or pass on_illegal="raise"',
                stacklevel=6,
            )
        self._illegal_share.note(count, self.on_illegal)
