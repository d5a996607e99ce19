"""A table for the arena: it times its agents, remembers their actions, and asks those in other processes."""

import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Agent, IllegalActionError, Rules
from sorry_env.internal import Episodes, SeatedGames, fields_of, has_memory, printable, seated
from sorry_env.lowlevel import Array

from ..errors import Fault
from ..players.isolated import Isolated, blind_seeds
from ..players.program import Connection
from .entrants import Entrant
from .plan import Seating
from .processes import IDLE_PROCESSES


class LocalEntrant:
    """An entrant in this process."""

    def __init__(self, entrant: Entrant) -> None:
        self._agent: Any = entrant.agent
        self.name, self.has_memory = printable(entrant.name), has_memory(self._agent)
        self.forget = getattr(self._agent, "forget", lambda episode_id: None)
        self.decisions, self.seconds = 0, 0.0

    def act(self, observations: Array, masks: Array, seeds: Array | None = None, **episodes: Episodes) -> ArrayLike:
        began = time.perf_counter()
        try:
            actions = self._agent.act(observations, masks, seeds, **episodes)
        except KeyboardInterrupt as stop:
            stop.args = stop.args or (f"{self.name} was choosing",)
            raise
        self.seconds += time.perf_counter() - began
        self.decisions += len(masks)
        return actions


class RemoteEntrant:
    """An entrant in a process of its own, which is started again after each fault."""

    def __init__(self, entrant: Entrant, match: str, number: int) -> None:
        assert isinstance(entrant.agent, Isolated)
        self.name, self.has_memory, self.number = printable(entrant.name), entrant.has_memory, number
        self._agent, self._match, self._output = entrant.agent, match, ""
        self._connection: Connection | None = IDLE_PROCESSES.take(match, number)
        self.decisions, self.seconds = 0, 0.0

    def act(self, observations: Array, masks: Array, seeds: Array | None = None, **episodes: Episodes) -> Array:
        assert seeds is not None
        try:
            connection = self._connection or self._started()
            began = time.perf_counter()
            actions = np.array(connection.act(observations, masks, seeds, **episodes), np.int64)
        except BaseException as error:
            self.stop()
            if isinstance(error, KeyboardInterrupt):
                error.args = error.args or (f"{self.name} was choosing",)
            raise
        self.seconds += time.perf_counter() - began
        self.decisions += len(masks)
        return actions

    def forget(self, episode_id: int) -> None:
        if self._connection:
            self._connection.forget(episode_id)

    def stop(self) -> None:
        if self._connection:
            self._connection.process.kill()
            self._output += self._connection.process.output()
        self._connection = None

    def leave(self) -> str:
        """Keep its process for the next piece of work. Returns what it has printed."""
        if self._connection:
            self._output += self._connection.process.output()
            IDLE_PROCESSES.keep(self._match, self.number, self._connection)
        return self._output

    def _started(self) -> Connection:
        try:
            self._connection = self._agent.start()
            self._connection.handshake()
        except Fault as fault:
            raise Fault("start", fault.message, fault.traceback) from None
        return self._connection


class EntrantFailed(Exception):
    """`row` is the table's; it is only the first of those asked if the fault does not tell which."""

    def __init__(self, agent: RemoteEntrant, row: int, fault: Fault) -> None:
        self.agent, self.row, self.fault = agent, row, fault


class Table(SeatedGames):
    def __init__(self, rules: Rules, seating: Seating, recording: bool) -> None:
        super().__init__(rules, len(seating.seeds))
        self.owners[:] = seating.owners[:, rules.side_of_seat]
        self._numbers = seating.numbers
        self._chosen = [(np.empty(0, np.int64), np.empty(0, np.int64))] if recording else []
        self.start(np.arange(len(self.games)), seating.seeds, seating.firsts)

    def play(self, rows: Array, actions: Array, on_illegal: int = seated.RAISE) -> Array:
        illegal = super().play(rows, actions, on_illegal)
        if self._chosen:
            self._chosen.append((rows, actions.copy()))
        return illegal

    def ask(self, agent: Agent, rows: Array) -> None:
        if not isinstance(agent, RemoteEntrant):
            return super().ask(agent, rows)
        seats, masks = self.games["player"][rows].astype(np.int64), self.masks.take(rows, axis=0)
        seeds = blind_seeds(self._numbers[rows], self.games["moves"][rows])
        keywords = {"episodes": self._log.episodes_for(agent, rows, seats)} if agent.has_memory else {}
        try:
            actions = agent.act(self.observe(rows, seats), masks, seeds, **keywords)
        except Fault as fault:
            raise EntrantFailed(agent, int(rows[0]), fault) from None
        try:
            self.play(rows, actions)
        except IllegalActionError as error:
            agent.stop()
            fields = fields_of(error)
            raise EntrantFailed(agent, fields["row"], Fault("illegal", fields["reason"])) from None

    def abandon(self) -> None:
        """Let the agents forget the games that will not be finished."""
        self._log.end(np.arange(len(self.games)))

    def actions(self) -> list[Array]:
        """By game, those that agents chose."""
        rows, actions = map(np.concatenate, zip(*self._chosen, strict=True))
        order = np.argsort(rows, kind="stable")
        return np.split(actions[order], np.searchsorted(rows[order], np.arange(1, len(self.games))))
