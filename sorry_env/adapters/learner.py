"""Games as one learner meets them. The envs for Gymnasium, Stable-Baselines3 and TorchRL are thin covers on this."""

import functools
import operator
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._play.agents import Agent, AgentLike
from .._play.seated import ON_ILLEGAL, SeatedGames, player_of
from .._play.starts import MAX_EMPTY_GAMES, Curriculum, StartPositions
from .._state.buffers import derived
from .._util.inputs import MAX_GAMES, as_choice, as_int
from .._util.threads import as_threads, one_at_a_time
from ..engine import learner, seated
from ..engine.learner import EPISODE, OPPONENTS, PARTNERS, SOME_ENDED, SOME_ILLEGAL, SOME_WAIT
from ..engine.records import NOBODY, Array
from ..engine.streams import NEXT_GAME
from ..errors import SorryError
from ..game import Game
from ..games.rules import MixedRules, as_mixed_rules, counted, rules_words
from .common import IllegalShare, as_bonuses, as_number, as_step_limit, as_switch
from .pools import Pools
from .resets import ResetRequests, completed, requests_in

_NO_ACTIONS = np.empty(0, np.int64)
_NO_LIMIT = 2**62
_DERIVED = ("_arrays", "_opponent", "ended")  # cached properties, which a change or a pickle drops


class LearnerGames:
    """The learner plays one side, drawn anew for each game. Every other side gets one of `opponents`, and the
    learner's other seat one of `partners`, drawn likewise and kept for the game. A step runs from one of the learner's
    choices to the next.

    The work is done in `engine/learner.py`, whose `Episode` describes the fields of `episodes`.
    `learner_env.py` describes the settings. There is no reward for right answers: it would teach the learner to drag
    the game out.
    """

    # An older pickle lacks these.
    max_episode_steps: int | None = None
    _curriculum: Curriculum | None = None
    _midway = True  # whether a step or a reset may have been cut off
    counts = False
    _has_masks = True  # whether the learner is meant to read them
    _bonuses: Array | None = None  # by kind of count

    def __init__(
        self, rules: MixedRules, size: int, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        partners: AgentLike | Sequence[AgentLike | None] | None = None, on_illegal: str = "random",
        shaping: float = 0.0, gamma: float = 1.0, miss_penalty: float = 0.0, counts: bool = False,
        bonuses: Mapping[str, float] | None = None, start_positions: StartPositions | None = None,
        max_episode_steps: int | None = None, threads: int = 1,
    ) -> None:  # fmt: skip
        self.rules, self.size = as_mixed_rules(rules), as_int(size, "num_envs", 1, MAX_GAMES)
        self.shaping, self.gamma = as_number(shaping, "shaping"), as_number(gamma, "gamma")
        self.miss_penalty = as_number(miss_penalty, "miss_penalty")
        self.max_episode_steps = as_step_limit(max_episode_steps, "max_episode_steps")
        self.table = SeatedGames(self.rules, self.size)
        self.table.threads = as_threads(threads)
        self._pools = Pools(self.table)
        self._started = self._warned = self._midway = False
        self.change("on_illegal", on_illegal)
        self.change("counts", counts)
        self.change("bonuses", bonuses)
        self.change("start_positions", start_positions)
        self.change("opponents", opponents)
        self.change("partners", partners)
        self.episodes = np.zeros(self.size, EPISODE)
        self.episodes["ended"] = True
        self._all = np.arange(self.size)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "episodes" in state:
            return
        older = vars(self).pop  # It has a list of agents, and three arrays in place of the episodes.
        self._pools = Pools.of_older_pickle(self.table, older("_agents"), older("_weights"), older("_loaded", ()))
        self.episodes = np.zeros(self.size, EPISODE)
        for field, name in {"seat": "seats", "length": "lengths", "illegal_actions": "illegal_actions"}.items():
            self.episodes[field] = older(name)
        self.episodes["ended"] = True
        if self._started:
            self._advance(None, self._all, _NO_ACTIONS)

    @functools.cached_property
    def _arrays(self) -> learner.LearnerArrays:
        max_steps, bonuses = self.max_episode_steps or _NO_LIMIT, self._bonuses
        if bonuses is None and self.counts:
            bonuses = np.empty(0)
        settings = learner.Settings(self.shaping, self.gamma, self.miss_penalty, bonuses, max_steps, self._on_illegal)
        return tuple(self.table.arrays), self.episodes, tuple(settings)

    @functools.cached_property
    def _opponent(self) -> seated.Player | None:
        """If all other seats have one compiled agent, a whole step is one call."""
        agents = self._pools.agents
        return player_of(agents[0]) if len(agents) == 1 and not self.table.remembers else None

    @functools.cached_property
    def _mixed(self) -> bool:
        return isinstance(self.rules, tuple)

    @functools.cached_property
    def _observation_size(self) -> int:
        return self.table.rules.layout.observation_size

    @functools.cached_property
    def _nobody(self) -> Array:
        return np.full(self.size, NOBODY)

    @functools.cached_property
    def ended(self) -> Array:
        """Whether each game has. It is a view, so it stays up to date."""
        return self.episodes["ended"]

    @functools.cached_property
    def _illegal_share(self) -> IllegalShare:
        return IllegalShare()

    @property
    def opponents(self) -> list[Agent]:
        return self._pools.entries(OPPONENTS)

    @property
    def partners(self) -> list[Agent | None] | None:
        entries = self._pools.entries(PARTNERS)
        return entries if any(entry is not None for entry in entries) else None

    @property
    def bonuses(self) -> dict[str, float] | None:
        if self._bonuses is None:
            return None
        named = zip(counted(self.table.rules), self._bonuses.tolist(), strict=True)
        return {name: bonus for name, bonus in named if bonus}

    @property
    def on_illegal(self) -> str:
        return ON_ILLEGAL[self._on_illegal]

    @property
    def start_positions(self) -> StartPositions | None:
        return self._curriculum.positions if self._curriculum else None

    def change(self, setting: str, value: Any) -> None:
        """Agents and start positions count from the next game on, and the rest from the next step."""
        self._drop_derived()
        if setting in ("opponents", "partners"):
            self.set_pool(OPPONENTS if setting == "opponents" else PARTNERS, value)
        elif setting == "on_illegal":
            self._on_illegal = as_choice(value, "on_illegal", ON_ILLEGAL)
        elif setting == "start_positions":
            self._curriculum = None if value is None else Curriculum(value, self.rules)
        elif setting == "counts":
            self._set_counting(as_switch(value, "counts"), self._bonuses)
        elif setting == "bonuses":
            self._set_counting(self.counts, as_bonuses(value, self.table.rules))
        else:
            setattr(self, setting, as_number(value, setting))

    def set_pool(self, pool: int, agents: Any, weights: Any = None) -> None:
        self._pools.change(pool, agents, weights, self._started)
        self._drop_derived()

    def serve_text(self) -> None:
        """A learner that reads words is told the history, and is expected to be illegal at times."""
        self.table.remember()
        self._has_masks = False

    def close(self) -> None:
        if self.table.abandon():  # Agents with memory cannot go on with games that they have forgotten.
            self._started = False
        self._pools.dismiss()

    def met_in(self, row: int) -> dict[str, Any]:
        """The places in their lists of each seat's opponent and, if there are any, of the partner."""
        met: dict[str, Any] = {"opponents": self._pools.entries_at(OPPONENTS, row)}
        return met | {"partner": int(self._pools.entries_at(PARTNERS, row).max())} if self.partners else met

    def requests(self, options: Mapping[str, Any], rows: Array) -> ResetRequests | None:
        return requests_in(options, self.table.mix.listed, self.size, rows)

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
        rules = rules_words(self.rules)
        origin = " from its start position" if self._curriculum or (requests and requests.starts.given.any()) else ""
        raise SorryError(f"the learner had no choice in {MAX_EMPTY_GAMES} games in a row{origin} under {rules}")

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
        # A single env never steps a game that has ended, and counting would slow it.
        self._illegal_share.taken += 1 if self.size == 1 else len(rows) - int(np.count_nonzero(self.ended[rows]))
        return self._play(rows, actions)[0]

    def observe(self, rows: Array | None = None) -> Array:
        """A new array of the learner's views."""
        rows = self._all if rows is None else rows
        return self.table.observe(rows, self.episodes["acting_seat"][rows])

    def masks(self) -> Array:
        """A game that is over allows just action 0, which it ignores: an empty mask would break a masked policy."""
        masks = self.table.masks.copy()
        if not self._started:
            masks[self.table.due == NOBODY, 0] = 1
        return masks

    def field(self, name: str) -> Array:
        """A new array of one field of the `episodes`."""
        return self.episodes[name].copy()

    def infos(self) -> dict[str, Any]:
        infos = {name: self.field(name) for name in ("seat", "acting_seat", "illegal_actions")}
        return {"action_mask": self.masks(), **infos, "is_success": self.field("won"), **self.optional_infos(self._all)}

    def optional_infos(self, rows: Array | int) -> dict[str, Any]:
        """New values, for one game or for some: "rules" if they are a list, and "counts" if they were asked for."""
        infos: dict[str, Any] = {}
        if self._mixed:
            infos["rules"] = self.table.mix.index.item(rows) if isinstance(rows, int) else self.table.mix.index[rows]
        if self.counts:
            by_kind = np.moveaxis(self.table.counts[rows], -1, 0).astype(np.int64, order="C")
            infos["counts"] = dict(zip(counted(self.table.rules), by_kind, strict=True))
        return infos

    @property
    def has_step_infos(self) -> bool:
        """Whether a setting calls for an info at every step."""
        return self.counts or self._mixed or self.partners is not None

    def info_of(self, row: int) -> dict[str, Any]:
        return self.report_of(row)[-1]

    def report_of(self, row: int) -> tuple[float, bool, bool, dict[str, Any]]:
        """The last step's reward, terminated, truncated and info, as a single env gives them."""
        episode: Any = self.episodes.item(row)
        reward, terminated, truncated, won, seat, acting_seat, illegal_actions = episode[:7]
        info = {
            "action_mask": self.table.masks[row].copy(), "seat": seat, "acting_seat": acting_seat,
            "illegal_actions": illegal_actions, "is_success": won,
        }  # fmt: skip
        return reward, terminated, truncated, info | self.optional_infos(row) if self.counts or self._mixed else info

    def potentials(self) -> Array:
        """What shaping takes off the return from each game's present position."""
        leads = np.zeros(self.size)
        if self.shaping:
            seated.write_leads(self.table.arrays, self._all, self.field("seat"), leads)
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

    def _set_counting(self, in_infos: bool, bonuses: Array | None) -> None:
        self.table.keep_counts(in_infos or bonuses is not None)
        self.counts, self._bonuses = in_infos, bonuses

    def _begin(self, rows: Array, seeds: Array, requests: ResetRequests | None) -> None:
        table, pools = self.table, self._pools
        firsts = seats = self._nobody[: len(rows)]
        starts = None
        if requests or self._curriculum:
            firsts, seats, starts = completed(requests, self._curriculum, self.table.rules, seeds)
            seats = np.where(starts.given & (seats == NOBODY), starts.records["player"], seats)
        self._started = False  # until these games are dealt. If Ctrl-C comes before that, all must begin anew.
        if self._mixed:
            learner.draw_rules(seeds, len(table.mix.listed), drawn := np.empty(len(rows), np.int64))
            table.mix.index[rows] = np.where(starts.given, starts.rules_index, drawn) if starts else drawn
        learner.draw_seats(self._arrays, rows, seeds, seats, pools.limits, pools.numbers)
        if starts:
            given = starts.given
            table.start_from(rows[given], starts.records[given])
            rows, seeds, firsts = rows[~given], seeds[~given], firsts[~given]
        table.start(rows, seeds, firsts)

    def _play(self, rows: Array, actions: Array) -> tuple[Array, int]:
        """The observations, and what `learner.advance` found."""
        opponent, was_cut_off = self._opponent, self._midway
        self._midway = self._started = True
        observations, found = self._advance(opponent, rows, actions)
        if found & SOME_ILLEGAL and self._has_masks:
            self._note_illegal(int(self.episodes["was_illegal"][rows].sum()))
        if not opponent or was_cut_off:
            self.table.let_play(self._pools.agents, self._pools.seated())
            if was_cut_off:  # Games beside these may still lack their report.
                self._advance(opponent, self._all, _NO_ACTIONS)
            if found & SOME_WAIT:
                observations, found = self._advance(None, rows, _NO_ACTIONS)
        self._midway = False
        return observations, found

    def _advance(self, opponent: seated.Player | None, rows: Array, actions: Array) -> tuple[Array, int]:
        observations = np.empty((len(rows), self._observation_size), np.float32)
        if self.table.threads > 1:
            return observations, self._advance_in_parts(opponent, rows, actions, observations)
        return observations, learner.advance(self._arrays, opponent, rows, actions, observations)

    def _advance_in_parts(self, opponent: seated.Player | None, rows: Array, actions: Array, out: Array) -> int:
        def advance(table: seated.SeatedArrays, part: slice) -> int:
            own = opponent and player_of(self._pools.agents[0])
            return learner.advance((tuple(table), *self._arrays[1:]), own, rows[part], actions[part], out[part])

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
