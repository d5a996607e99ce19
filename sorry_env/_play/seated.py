"""Games whose seats belong to agents. The learner's envs and the arena both stand on this."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._state.buffers import action_buffer, new_states, upgraded
from .._util.inputs import as_actions
from .._util.threads import MIN_QUICK_ROWS, in_parts
from ..engine import many, seated
from ..engine.records import NO_ROW, NOBODY, Array
from ..errors import AgentError, IllegalActionError, with_fields
from ..game import Game
from ..games.rules import Rules
from .agents import Agent, failure
from .episodes import EpisodeLog, has_memory

ON_ILLEGAL = ("raise", "forfeit", "random")

_Result = TypeVar("_Result")


class SeatedGames:
    """`owners[row, seat]` numbers the agent in each seat, and `due[row]` is the one to act, or NOBODY at the end.

    Forced moves are played unasked.
    """

    threads = 1

    def __init__(self, rules: Rules, size: int) -> None:
        self.rules = rules
        self.games = new_states(rules, size)
        self.owners = np.zeros((size, rules.players), np.int64)
        self.due = np.full(size, NOBODY)
        self.masks = np.zeros((size, rules.layout.action_count), np.int8)
        self._legal = action_buffer(rules)
        self._log = EpisodeLog(rules, size)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("arrays", "_players")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, games=upgraded(state["games"], state["rules"]))
        vars(self).pop("arrays", None)
        if "_log" not in state:
            self._log = EpisodeLog(self.rules, len(self.games))

    @functools.cached_property
    def arrays(self) -> seated.SeatedArrays:
        """As compiled code takes the table."""
        return seated.SeatedArrays(self.games, self.rules._record, self.owners, self.due, self.masks, self._legal)

    @functools.cached_property
    def _players(self) -> dict[int, tuple[Agent, seated.Player | None]]:
        """By number: the agent that last had it, and its `player_of`, which takes longer to make than a step."""
        return {}

    @property
    def remembers(self) -> bool:
        """Whether an agent with memory has sat down, so that every action must be noted."""
        return self._log.active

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
        self._log.begin_from(rows, states)
        part = self.arrays._replace(
            games=states.copy(), owners=self.owners[rows], due=self.due[rows], masks=self.masks[rows]
        )
        seated.take_over(part)
        self.games[rows], self.due[rows], self.masks[rows] = part.games, part.due, part.masks

    def take_over(self) -> None:
        """Go on from whatever has been written into `games`."""
        self._log.begin_from(np.arange(len(self.games)), self.games)
        seated.take_over(self.arrays)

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
        seated.show(self.games, self.rules._record, rows, observations, seeds)
        return observations, seeds

    def ask(self, agent: Agent, rows: Array) -> None:
        """Have the agent choose in these games, in one call, and play its choices."""
        observations, seeds = self.shown(rows)
        told = (
            {"episodes": self._log.episodes_for(agent, rows, self.games["player"][rows])} if has_memory(agent) else {}
        )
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
        """Play on until none of the agents with these numbers is to act in any game."""
        self._log.active = self.remembers or any(has_memory(agents[number]) for number in numbers)
        asked = True
        while asked:
            asked = False
            for number in numbers:
                if (choices := self.play_on(agents[number], number)) is not None:
                    asked |= choices > 0
                elif len(rows := (self.due == number).nonzero()[0]):
                    self.ask(agents[number], rows)
                    asked = True
        if self.remembers:
            self._log.end((self.due == NOBODY).nonzero()[0])

    def play_on(self, agent: Agent, number: int) -> int | None:
        """Let the agent choose in compiled code for as long as it is due. Returns how often, or None if it cannot."""
        if self.remembers or not (player := self._player(agent, number)):
            return None
        if self.threads == 1:
            return seated.play_on(self.arrays, number, player)

        def play_on(table: seated.SeatedArrays, rows: slice) -> int:
            games, rules, owners, due, masks, legal = table
            part = seated.SeatedArrays(games[rows], rules, owners[rows], due[rows], masks[rows], legal)
            return seated.play_on(part, number, player_of(agent) or player)

        return sum(self.in_parts(play_on, len(self.games)))

    def _player(self, agent: Agent, number: int) -> seated.Player | None:
        if self._players.get(number, (None,))[0] is not agent:
            self._players[number] = agent, player_of(agent)
        return self._players[number][1]

    def abandon(self) -> bool:
        """Let the agents forget the games that will not be finished. Returns whether any of them has memory."""
        self._log.end(np.arange(len(self.games)))
        return self._log.active

    def observe(self, rows: Array, seats: Array) -> Array:
        out = np.empty((len(rows), self.rules.layout.observation_size), np.float32)

        def observe(part: slice) -> None:
            many.observe(self.games, self.rules._record, rows[part], seats[part], out[part])

        in_parts(observe, len(rows), self.threads, MIN_QUICK_ROWS)
        return out

    def results(self, rows: Array) -> tuple[Array, Array]:
        """Returns and scores, by game and seat."""
        returns = np.zeros((len(rows), self.rules.players))
        scores = np.zeros((len(rows), self.rules.players), np.int64)
        many.write_results(self.games[rows], self.rules._record, returns, scores)
        return returns, scores

    def game(self, row: int) -> Game:
        return Game._from_record(self.rules, self.games[row])

    def _failing_row(self, agent: Agent, rows: Array, observations: Array, seeds: Array) -> int:
        """The first game in which the agent fails when asked about it alone."""
        for index, row in enumerate(rows.tolist()):
            try:
                as_actions(agent.act(observations[[index]], self.masks[[row]], seeds[[index]]), 1)
            except (Exception, SystemExit):
                return row
        return int(rows[0])


def player_of(agent: Agent) -> seated.Player | None:
    """A compiled agent, with buffers for one thread. None for subclasses and wrappers, whose `act` may differ."""
    make = vars(type(agent)).get("_as_player")
    return make(agent) if make else None


def where_in(game: Game) -> str:
    return f"in the game with seed {game.seed}, after {game.turns} turns:\n{game}"
