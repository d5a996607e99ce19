"""Games whose seats belong to agents. The learner's envs and the arena both stand on this."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._state.buffers import action_buffer, new_states, upgraded
from .._util.inputs import as_actions
from .._util.threads import MIN_QUICK_ROWS, in_parts
from ..engine import many, seated
from ..engine.records import NO_ROW, NOBODY, Array
from ..engine.seated import ALL_SEATS, FIRST_SEATS, SECOND_SEATS
from ..errors import AgentError, IllegalActionError, with_fields
from ..game import Game
from ..games.rules import MixedRules, counted
from .agents import Agent, failure, members_of
from .episodes import Episode, EpisodeLog, Episodes, has_memory
from .mix import RulesMix

ON_ILLEGAL = ("raise", "forfeit", "random")

_Result = TypeVar("_Result")


class SeatedGames:
    """`owners[row, seat]` numbers the agent in each seat, and `due[row]` is the one to act, or NOBODY at the end.

    Forced moves are played unasked.
    """

    threads = 1
    _counts: tuple[Array, Array] | None = None  # the first two parts of a tally

    def __init__(self, rules: MixedRules, size: int) -> None:
        self.mix = RulesMix(rules, size)
        self.rules = first = self.mix.listed[0]  # All have its layout.
        self.games = new_states(first, size)
        self.owners = np.zeros((size, max(each.players for each in self.mix.listed)), np.int64)
        self.due = np.full(size, NOBODY)
        self.masks = np.zeros((size, first.layout.action_count), np.int8)
        self._legal = action_buffer(first)
        self._log = EpisodeLog(self.mix)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("arrays", "_players")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, games=upgraded(state["games"], state["rules"]))
        vars(self).pop("arrays", None)
        if "mix" not in state:
            self.mix = RulesMix(self.rules, len(self.games))
            self._log = state.get("_log") or EpisodeLog(self.mix)
            self._log.mix = self.mix

    @functools.cached_property
    def arrays(self) -> seated.SeatedArrays:
        """As compiled code takes the table."""
        mix, tally = self.mix, self._counts and (*self._counts, new_states(self.rules, len(self.games)))
        return seated.SeatedArrays(
            self.games, mix.records, self.owners, self.due, self.masks, self._legal, mix.index, tally
        )

    @functools.cached_property
    def _players(self) -> dict[tuple[int, int], tuple[Agent, seated.Player | None]]:
        """By number and seats: the last agent there, and its `player_of`, which is slower to make than a step."""
        return {}

    @property
    def counts(self) -> Array:
        """By game, seat and kind, once `keep_counts` has been called."""
        assert self._counts
        return self._counts[0]

    def keep_counts(self, wanted: bool) -> None:
        """Count from now on, or no longer."""
        if wanted != bool(self._counts):
            shape = *self.owners.shape, len(counted(self.rules))
            self._counts = (np.zeros(shape, np.int32), np.zeros(shape, np.int32)) if wanted else None
            vars(self).pop("arrays", None)

    @property
    def remembers(self) -> bool:
        """Whether an agent with memory has sat down, so that every action must be noted."""
        return self._log.active

    def remember(self) -> None:
        """Note every action from now on, whoever sits down."""
        self._log.active = True

    def episode(self, row: int) -> Episode:
        return self._log.episode(row)

    def note(self, rows: Array, actions: Array) -> None:
        """For the agents with memory."""
        self._log.note(rows, actions)

    def in_parts(
        self, work: Callable[[seated.SeatedArrays, slice], _Result], size: int, min_rows: int = 64
    ) -> list[_Result]:
        """Share so many rows out among the table's threads. Each gets the table with a buffer of its own."""
        if self.threads == 1:
            return [work(self.arrays, slice(size))]
        return in_parts(
            lambda part: work(self.arrays._replace(legal=np.empty_like(self._legal)), part),
            size,
            self.threads,
            min_rows,
        )

    def start(self, rows: Array, seeds: Array, firsts: Array) -> None:
        self._log.begin(rows, seeds, firsts)
        self.in_parts(lambda table, part: seated.start(table, rows[part], seeds[part], firsts[part]), len(rows))

    def start_from(self, rows: Array, states: Array) -> None:
        """Begin these rows from sound records, with the random streams that they hold."""
        self.games[rows] = states
        self.take_over(rows)

    def take_over(self, rows: Array | None = None) -> None:
        """Go on from whatever has been written into `games`."""
        rows = np.arange(len(self.games)) if rows is None else rows
        self._log.begin_from(rows, self.games[rows])
        seated.take_over(self.arrays, rows)

    def check(self, rows: Array, actions: Array) -> None:
        """Raises IllegalActionError for the first action that is."""
        if (index := seated.first_illegal(self.masks, rows, actions)) != NO_ROW:
            game = self.game(rows[index])
            fields = {"reason": str(game._refusal(actions[index])), "where": where_in(game), "row": int(rows[index])}
            raise with_fields(IllegalActionError, "{reason}\n{where}", **fields)

    def play(self, rows: Array, actions: Array) -> None:
        self.check(rows, actions)
        self.in_parts(lambda table, part: seated.play(table, rows[part], actions[part]), len(rows), MIN_QUICK_ROWS)
        if self.remembers:
            self.note(rows, actions)

    def shown(self, rows: Array) -> tuple[Array, Array]:
        """The observation of the seat to act in each of these games, and the seed for its choice."""
        observations = np.empty((len(rows), self.rules.layout.observation_size), np.float32)
        seeds = np.empty(len(rows), np.uint64)
        seated.show(self.games, self.mix.records, self.mix.index, rows, observations, seeds)
        return observations, seeds

    def keywords_for(self, agent: object, rows: Array) -> dict[str, Episodes]:
        """The extra keywords for the agent's `act`. This also records that an agent with memory was asked there."""
        if not has_memory(agent):
            return {}
        return {"episodes": self._log.episodes_for(agent, rows, self.games["player"][rows])}

    def ask(self, agent: Agent, rows: Array) -> None:
        """Have the agent choose in these games, in one call, and play its choices."""
        observations, seeds = self.shown(rows)
        told = self.keywords_for(agent, rows)
        try:
            actions = as_actions(agent.act(observations, self.masks.take(rows, axis=0), seeds, **told), len(rows))
        except (Exception, SystemExit) as error:
            row = rows[getattr(error, "_sorry_row", 0)] if told else self._failing_row(agent, rows, observations, seeds)
            raise AgentError(f"{failure(agent, error)}\n{where_in(self.game(row))}") from error
        try:
            self.play(rows, actions)
        except IllegalActionError as error:
            raise AgentError(failure(agent, error)) from None

    def let_play(self, agents: Sequence[Agent], numbers: Sequence[int]) -> None:
        """Play on until none of the agents with these numbers is to act in any game. A team's members sit apart."""
        sitting = [(agent, number, seats) for number in numbers for agent, seats in _seats_of(agents[number])]
        self._log.active = self.remembers or any(has_memory(agent) for agent, _, _ in sitting)
        asked = True
        while asked:
            asked = False
            for agent, number, seats in sitting:
                if (choices := self.play_on(agent, number, seats)) is not None:
                    asked |= choices > 0
                elif len(rows := self._due_rows(number, seats)):
                    self.ask(agent, rows)
                    asked = True
        if self.remembers:
            ended = (self.due == NOBODY).nonzero()[0]
            for row in self._log.followed(ended):
                for agent, tell in self.episode(row).endings(self.game(row)):
                    self.tell_end(agent, row, tell)
            self._log.end(ended)

    def tell_end(self, agent: Agent, row: int, tell: Callable[[], object]) -> None:
        try:
            tell()
        except (Exception, SystemExit) as error:
            raise AgentError(f"{failure(agent, error)}\n{where_in(self.game(row))}") from error

    def play_on(self, agent: Agent, number: int, seats: int = ALL_SEATS) -> int | None:
        """Let the agent choose in compiled code for as long as it is due. Returns how often, or None if it cannot."""
        if self.remembers or not (player := self._player(agent, number, seats)):
            return None
        if self.threads == 1:
            return seated.play_on(self.arrays, 0, len(self.games), number, seats, player)

        def play_on(table: seated.SeatedArrays, rows: slice) -> int:
            first, end, _ = rows.indices(len(self.games))
            return seated.play_on(table, first, end, number, seats, player_of(agent) or player)

        return sum(self.in_parts(play_on, len(self.games)))

    def _due_rows(self, number: int, seats: int) -> Array:
        rows = (self.due == number).nonzero()[0]
        return rows if seats == ALL_SEATS else rows[seats >> self.games["player"][rows] & 1 == 1]

    def _player(self, agent: Agent, number: int, seats: int) -> seated.Player | None:
        if self._players.get((number, seats), (None,))[0] is not agent:
            self._players[number, seats] = agent, player_of(agent)
        return self._players[number, seats][1]

    def abandon(self) -> bool:
        """Let the agents forget the games that will not be finished. Returns whether any of them has memory."""
        self._log.end(np.arange(len(self.games)))
        return self._log.active

    def observe(self, rows: Array, seats: Array) -> Array:
        out = np.empty((len(rows), self.rules.layout.observation_size), np.float32)

        def observe(table: seated.SeatedArrays, part: slice) -> None:
            seated.observe(table, rows[part], seats[part], out[part])

        self.in_parts(observe, len(rows), MIN_QUICK_ROWS)
        return out

    def results(self, rows: Array) -> tuple[Array, Array]:
        """Returns and scores, by game and seat, at a table with one set of rules."""
        returns = np.zeros((len(rows), self.rules.players))
        scores = np.zeros((len(rows), self.rules.players), np.int64)
        many.write_results(self.games[rows], self.rules._record, returns, scores)
        return returns, scores

    def game(self, row: int) -> Game:
        return Game._from_record(self.mix.of(row), self.games[row])

    def _failing_row(self, agent: Agent, rows: Array, observations: Array, seeds: Array) -> int:
        """The first game in which the agent fails when asked about it alone."""
        for index, row in enumerate(rows.tolist()):
            try:
                as_actions(agent.act(observations[[index]], self.masks[[row]], seeds[[index]]), 1)
            except (Exception, SystemExit):
                return row
        return int(rows[0])


def _seats_of(agent: Agent) -> Iterable[tuple[Agent, int]]:
    """Who chooses for the agent, and in which set of seats."""
    members = members_of(agent)
    return zip(members, (FIRST_SEATS, SECOND_SEATS), strict=True) if members else [(agent, ALL_SEATS)]


def player_of(agent: Agent) -> seated.Player | None:
    """A compiled agent, with buffers for one thread. None for subclasses and wrappers, whose `act` may differ."""
    make = vars(type(agent)).get("_as_player")
    return make(agent) if make else None


def where_in(game: Game) -> str:
    return f"in the game with seed {game.seed}, after {game.turns} turns:\n{game}"
