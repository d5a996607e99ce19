"""Games whose seats belong to agents. The learner's envs and the arena both stand on this."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, games=upgraded(state["games"], state["rules"]))
        vars(self).pop("arrays", None)
        if "_log" not in state:
            self._log = EpisodeLog(self.rules, len(self.games))

    @functools.cached_property
    def arrays(self) -> seated.SeatedArrays:
        """As compiled code takes the table."""
        return seated.SeatedArrays(self.games, self.rules._record, self.owners, self.due, self.masks, self._legal)

    def in_parts(self, work: Callable[[seated.SeatedArrays], object]) -> None:
        """Share the games out among the table's threads."""

        def work_on(rows: slice) -> None:
            games, rules, owners, due, masks, legal = self.arrays
            work(seated.SeatedArrays(games[rows], rules, owners[rows], due[rows], masks[rows], np.empty_like(legal)))

        if self.threads == 1:
            work(self.arrays)
        else:
            in_parts(work_on, len(self.games), self.threads)

    def start(self, rows: Array, seeds: Array, firsts: Array) -> None:
        self._log.begin(rows, seeds, firsts)

        def start(part: slice) -> None:
            seated.start(self.arrays._replace(legal=np.empty_like(self._legal)), rows[part], seeds[part], firsts[part])

        in_parts(start, len(rows), self.threads)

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

    def play(self, rows: Array, actions: Array, on_illegal: int = seated.RAISE) -> Array:
        """Returns which actions were illegal."""
        illegal = np.empty(len(rows), np.bool_)
        index = seated.find_illegal(self.masks, rows, actions, illegal)
        if index != NO_ROW and on_illegal == seated.RAISE:
            game = self.game(rows[index])
            fields = {"reason": str(game._refusal(actions[index])), "where": where_in(game), "row": int(rows[index])}
            raise with_fields(IllegalActionError, "{reason}\n{where}", **fields)

        def play(part: slice) -> None:
            arrays = self.arrays._replace(legal=np.empty_like(self._legal))
            seated.play(arrays, rows[part], actions[part], on_illegal, illegal[part])

        if self.threads == 1:  # the usual case, in which a call costs more than its few games
            seated.play(self.arrays, rows, actions, on_illegal, illegal)
        else:
            in_parts(play, len(rows), self.threads, MIN_QUICK_ROWS)
        if self._log.active:
            self._log.note(rows, actions)
        return illegal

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
        self._log.active = self._log.active or any(has_memory(agents[number]) for number in numbers)
        asked = True
        while asked:
            asked = False
            for number in numbers:
                rows = (self.due == number).nonzero()[0]
                if not len(rows):
                    continue
                agent, asked = agents[number], True
                # A compiled agent's short cut. Subclasses and wrappers have their own `act`, so they are asked.
                play_on = vars(type(agent)).get("_play_on")
                if play_on and not self._log.active:
                    play_on(agent, self, number)
                else:
                    self.ask(agent, rows)
        if self._log.active:
            self._log.end((self.due == NOBODY).nonzero()[0])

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


def where_in(game: Game) -> str:
    return f"in the game with seed {game.seed}, after {game.turns} turns:\n{game}"
