"""A table for the arena: it times its agents, remembers their actions, and asks those in other processes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Agent, IllegalActionError, Rules
from sorry_env._episodes import Episodes
from sorry_env.lowlevel import Array, SeatedGames, has_memory, seated

from ..players.isolated import Isolated, blind_seeds
from ..players.isolated_process import Fault
from ..players.program import Conversation
from ..players.search import Expectimax
from ..workers import interruptibly
from .entrants import Entrant
from .plan import Seating
from .processes import KEPT
from .text import printable

_NODES_AT_ONCE = 200_000  # in one compiled call of a search, which Ctrl-C must wait for


class Local:
    """An entrant in this process."""

    def __init__(self, entrant: Entrant) -> None:
        agent: Any = entrant.agent
        self._agent = agent
        self.name, self.has_memory = printable(entrant.name), has_memory(self._agent)
        self.forget = getattr(self._agent, "forget", lambda episode_id: None)
        self._act: Callable[..., ArrayLike] = self._search if type(agent) is Expectimax else agent.act
        self.decisions, self.seconds = 0, 0.0

    def act(self, observations: Array, masks: Array, seeds: Array | None = None, **episodes: Episodes) -> ArrayLike:
        began = time.perf_counter()
        try:
            actions = self._act(observations, masks, seeds, **episodes)
        except KeyboardInterrupt as stop:
            stop.args = stop.args or (f"{self.name} was choosing",)
            raise
        self.seconds += time.perf_counter() - began
        self.decisions += len(masks)
        return actions

    def _search(self, *seen: Array) -> Array:
        size = _NODES_AT_ONCE // self._agent.nodes
        parts = [[each[row : row + (size or 1)] for each in seen] for row in range(0, len(seen[0]), size or 1)]
        act = self._agent.act
        return np.concatenate([act(*part) if size else interruptibly(act, *part) for part in parts])


class Remote:
    """An entrant in a process of its own, which is started again after each fault."""

    def __init__(self, entrant: Entrant, match: str, number: int) -> None:
        assert isinstance(entrant.agent, Isolated)
        self.name, self.has_memory, self.number = printable(entrant.name), entrant.has_memory, number
        self._agent, self._match, self._output = entrant.agent, match, ""
        self._talk: Conversation | None = KEPT.take(match, number)
        self.decisions, self.seconds = 0, 0.0

    def act(self, observations: Array, masks: Array, seeds: Array | None = None, **episodes: Episodes) -> Array:
        assert seeds is not None
        try:
            talk = self._talk or self._started()
            began = time.perf_counter()
            actions = np.array(talk.act(observations, masks, seeds, **episodes), np.int64)
        except BaseException as error:
            self.stop()
            if isinstance(error, KeyboardInterrupt):
                error.args = error.args or (f"{self.name} was choosing",)
            raise
        self.seconds += time.perf_counter() - began
        self.decisions += len(masks)
        return actions

    def forget(self, episode_id: int) -> None:
        if self._talk:
            self._talk.forget(episode_id)

    def stop(self) -> None:
        if self._talk:
            self._talk.process.kill()
            self._output += self._talk.process.output()
        self._talk = None

    def leave(self) -> str:
        """Keep its process for the next piece of work. Returns what it has printed."""
        if self._talk:
            self._output += self._talk.process.output()
            KEPT.keep(self._match, self.number, self._talk)
        return self._output

    def _started(self) -> Conversation:
        try:
            self._talk = self._agent.start()
            self._talk.greet()
        except Fault as fault:
            raise Fault("start", fault.message, fault.traceback) from None
        return self._talk


class EntrantFailed(Exception):
    """`row` is the table's; it is only the first of those asked if the fault does not tell which."""

    def __init__(self, agent: Remote, row: int, fault: Fault) -> None:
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
        if not isinstance(agent, Remote):
            return super().ask(agent, rows)
        seats, masks = self.games["player"][rows].astype(np.int64), self.masks.take(rows, axis=0)
        seeds = blind_seeds(self._numbers[rows], self.games["moves"][rows])
        told = {"episodes": self._log.episodes_for(agent, rows, seats)} if agent.has_memory else {}
        try:
            actions = agent.act(self.observe(rows, seats), masks, seeds, **told)
        except Fault as fault:
            raise EntrantFailed(agent, int(rows[0]), fault) from None
        try:
            self.play(rows, actions)
        except IllegalActionError as error:
            agent.stop()
            legal = (masks != 0) & (actions[:, None] == np.arange(masks.shape[1]))
            reason = str(error).partition("\nin the game with seed")[0]
            raise EntrantFailed(agent, int(rows[legal.any(axis=1).argmin()]), Fault("illegal", reason)) from None

    def abandon(self) -> None:
        """Let the agents forget the games that will not be finished."""
        self._log.end(np.arange(len(self.games)))

    def actions(self) -> list[Array]:
        """By game, those that agents chose."""
        rows, actions = map(np.concatenate, zip(*self._chosen, strict=True))
        order = np.argsort(rows, kind="stable")
        return np.split(actions[order], np.searchsorted(rows[order], np.arange(1, len(self.games))))
