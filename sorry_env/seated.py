"""Games whose seats belong to agents. The learner's views and the arena both stand on this."""

import dataclasses
from collections.abc import Sequence
from importlib.metadata import entry_points
from os import PathLike
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ._inputs import as_actions, shown
from .core.records import NOBODY, Array
from .engine import many, seated
from .engine.kernel import action_list
from .errors import AgentError, IllegalActionError, SorryError
from .game import Game
from .rules import Rules

ON_ILLEGAL = ("raise", "forfeit", "random")


@runtime_checkable
class Agent(Protocol):
    """Whatever chooses actions. It gets nothing but observations and masks, so it cannot cheat."""

    def act(self, observations: Array, masks: Array, seeds: Array | None = None) -> Any:
        """One legal action for each row. `seeds` has a uint64 a row, the source of all its randomness."""


AgentLike = Agent | str | PathLike[str]


def as_agent(agent: AgentLike, rules: Rules) -> Agent:
    """Names and paths are loaded through an entry point, so that this package never imports the agents."""
    if isinstance(agent, str | PathLike):
        for loader in entry_points(group="sorry_env.agents", name="load"):
            return loader.load()(agent, rules)
        raise AgentError(f"cannot load {shown(agent)}: sorry-env is not installed; run pip install . in its folder")
    if not isinstance(agent, Agent):
        raise AgentError(f"an agent is a name, a path or an object with an act method, not {shown(agent)}")
    made_for = getattr(agent, "rules", rules)
    if isinstance(made_for, Rules) and dataclasses.replace(made_for, max_turns=rules.max_turns) != rules:
        raise AgentError(f"{name_of(agent)} was loaded for {made_for}, but the game is {rules}")
    return agent


def name_of(agent: Agent) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def failure(agent: Agent, error: Exception) -> str:
    reason = error if isinstance(error, SorryError) else f"{type(error).__name__}: {error}"
    return f"{name_of(agent)} failed: {reason}"


class SeatedGames:
    """`owners[row, seat]` numbers the agent in each seat, and `due[row]` is the one to act, or NOBODY at the end.

    Forced moves are played unasked.
    """

    def __init__(self, rules: Rules, size: int) -> None:
        self.rules = rules
        self.games = np.zeros(size, rules._family.state)
        self.owners = np.zeros((size, rules.players), np.int64)
        self.due = np.full(size, NOBODY)
        self.masks = np.zeros((size, rules.layout.action_count), np.int8)
        self._legal = action_list()

    def start(self, rows: Array, seeds: Array, firsts: Array) -> None:
        seated.start(
            self.games,
            self.rules._record,
            rows,
            seeds,
            firsts,
            self.owners,
            self.due,
            self.masks,
            self._legal,
        )

    def take_over(self) -> None:
        """Go on from whatever has been written into `games`."""
        seated.take_over(self.games, self.rules._record, self.owners, self.due, self.masks, self._legal)

    def play(self, rows: Array, actions: Array, on_illegal: int = seated.RAISE) -> Array:
        """Returns which actions were illegal."""
        illegal = np.empty(len(rows), np.bool_)
        index = seated.play(
            self.games, self.rules._record, rows, actions, on_illegal, self.owners, self.due, self.masks,
            self._legal, illegal,
        )  # fmt: skip
        if index != many.FINE:
            game = self.game(rows[index])
            raise IllegalActionError(f"{game._refusal(actions[index])}\n{_where(game)}")
        return illegal

    def ask(self, agent: Agent, rows: Array) -> None:
        """Have the agent choose in these games, in one call, and play its choices."""
        observations = np.empty((len(rows), self.rules.layout.observation_size), np.float32)
        seeds = np.empty(len(rows), np.uint64)
        seated.show(self.games, self.rules._record, rows, observations, seeds)
        try:
            actions = as_actions(agent.act(observations, self.masks.take(rows, axis=0), seeds), len(rows))
        except Exception as error:
            culprit = self.game(self._culprit(agent, rows, observations, seeds))
            raise AgentError(f"{failure(agent, error)}\n{_where(culprit)}") from error
        try:
            self.play(rows, actions)
        except IllegalActionError as error:
            raise AgentError(failure(agent, error)) from None

    def let_play(self, agents: Sequence[Agent], numbers: Sequence[int]) -> None:
        """Play on until none of the agents with these numbers is to act in any game."""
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
                if play_on:
                    play_on(agent, self, number)
                else:
                    self.ask(agent, rows)

    def observe(self, rows: Array, seats: Array) -> Array:
        out = np.empty((len(rows), self.rules.layout.observation_size), np.float32)
        many.observe(self.games, self.rules._record, rows, seats, out)
        return out

    def results(self, rows: Array) -> tuple[Array, Array]:
        """Returns and scores, by game and seat."""
        returns = np.zeros((len(rows), self.rules.players))
        scores = np.zeros((len(rows), self.rules.players), np.int64)
        many.write_results(self.games[rows], self.rules._record, returns, scores)
        return returns, scores

    def game(self, row: int) -> Game:
        return Game._from_record(self.rules, self.games[row])

    def _culprit(self, agent: Agent, rows: Array, observations: Array, seeds: Array) -> int:
        """The first game in which the agent fails when asked about it alone."""
        for index, row in enumerate(rows.tolist()):
            try:
                as_actions(agent.act(observations[[index]], self.masks[[row]], seeds[[index]]), 1)
            except Exception:
                return row
        return int(rows[0])


def _where(game: Game) -> str:
    return f"in the game with seed {game.seed}, after {game.turns} turns:\n{game}"
