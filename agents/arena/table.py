"""A table of the arena's games, and its entrants as they sit there: timed, guarded or in processes of their own."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sorry_env import Agent, IllegalActionError, Rules
from sorry_env.internal import (
    Episodes,
    SeatedGames,
    as_actions,
    explained,
    fields_of,
    printable,
    seated,
)
from sorry_env.lowlevel import Array

from ..errors import Fault
from ..players.base import Wrapper
from ..players.isolated import Isolated, blind_seeds
from .entrants import IDLE_PROCESSES, Entrant
from .outcomes import FORFEITS
from .plan import Seating


class TimedAgent(Wrapper):
    """An entrant's agent under the entrant's name. Its choices are counted and timed, and handed on unchecked."""

    decisions, seconds = 0, 0.0
    _team_members: tuple["TimedAgent", ...] = ()

    def act(self, observations: Array, masks: Array, seeds: Array, **episodes: Episodes) -> Array:  # type: ignore[override]
        began = time.perf_counter()
        try:
            return self.inner.act(observations, masks, seeds, **episodes)
        except KeyboardInterrupt as stop:
            stop.args = stop.args or (f"{self.name} was choosing",)
            raise
        finally:
            self.seconds += time.perf_counter() - began
            self.decisions += len(masks)


class GuardedAgent(TimedAgent):
    """One whose failure is a Fault, which need not end the match."""

    def __init__(self, inner: Any, rules: Rules, entrant: Entrant, number: int) -> None:
        super().__init__(inner, rules, printable(entrant.name))
        self.number, self.blind, self.concurrency = number, entrant.blind, entrant.concurrency

    def ask(self, observations: Array, masks: Array, seeds: Array, **episodes: Episodes) -> Array:
        try:
            return as_actions(self.act(observations, masks, seeds, **episodes), len(masks))
        except Exception as error:
            raise Fault("crash", explained(error)) from None

    def stop(self) -> None:
        """It has failed, and is to begin anew."""


class IsolatedAgent(GuardedAgent):
    """`inner` is the connection to its process, or None after a fault: then it is started again when it is asked."""

    def __init__(self, match: str, rules: Rules, entrant: Entrant, number: int) -> None:
        assert isinstance(entrant.agent, Isolated)
        super().__init__(IDLE_PROCESSES.take(match, number), rules, entrant, number)
        self.has_memory = entrant.has_memory
        self._isolated, self._match, self._output = entrant.agent, match, ""

    def ask(self, observations: Array, masks: Array, seeds: Array, **episodes: Episodes) -> Array:
        try:
            if not self.inner:
                self._start()
            return np.array(self.act(observations, masks, seeds, **episodes), np.int64)
        except BaseException as error:
            if not getattr(error, "choices", None):
                self.stop()
            raise

    def stop(self) -> None:
        if self.inner:
            self.inner.process.kill()
            self._output += self.inner.process.output()
        self.inner = None

    def leave(self) -> str:
        """Keep its process for the next piece of work. Returns what it has printed."""
        if self.inner:
            self._output += self.inner.process.output()
            IDLE_PROCESSES.keep(self._match, self.number, self.inner)
        return self._output

    def _start(self) -> None:
        try:
            self.inner = self._isolated.start()
            self.inner.handshake()
        except Fault as fault:
            fault.kind, fault.choices = "start", None
            raise


@dataclass(eq=False)
class Failed(Exception):
    agent: GuardedAgent
    fault: Fault
    table: "ArenaGames"
    row: int  # the table's; only the first of those asked, if the fault does not tell which


def random_move(legal: Sequence[int], move_seed: int) -> int:
    """The action that stands in for a failed choice."""
    return legal[move_seed % len(legal)]


class ArenaGames(SeatedGames):
    """A table of games that can remember their actions, and ask agents in other processes.

    Attributes:
        choices: With `on_failure` "random": by game, side and place in FORFEITS, how often a choice went that way.
        faults: By agent, the first that did not end its game, with its row and the actions that came before it.
    """

    def __init__(
        self, rules: Rules, seating: Seating, recording: bool, counts: bool = False, on_failure: str = "stop"
    ) -> None:
        super().__init__(rules, len(seating.seeds))
        self._on_failure = on_failure
        self.choices = np.zeros((len(self.games), rules.sides, len(FORFEITS)), np.int64)
        self.faults: dict[int, tuple[Fault, int, list[int]]] = {}
        self.owners[:] = seating.owners[:, rules.side_of_seat]
        self._numbers = seating.numbers
        self._chosen = [(np.empty(0, np.int64), np.empty(0, np.int64))] if recording else []
        self.keep_counts(counts)
        new = np.arange(len(self.games))
        if positions := seating.positions:
            self.start_from(new[positions.given], positions.records[positions.given])
            new = new[~positions.given]
        self.start(new, seating.seeds[new], seating.firsts[new])

    def play(self, rows: Array, actions: Array) -> None:
        super().play(rows, actions)
        if self._chosen:
            self._chosen.append((rows, actions.copy()))

    def play_on(self, agent: Agent, number: int, seats: int = seated.ALL_SEATS) -> int | None:
        if self._chosen or not isinstance(agent, TimedAgent):  # Compiled code leaves no record of the actions.
            return None
        began = time.perf_counter()
        if choices := super().play_on(agent.inner, number, seats):
            agent.seconds += time.perf_counter() - began
            agent.decisions += choices
        return choices

    def ask(self, agent: Agent, rows: Array) -> None:
        if not isinstance(agent, GuardedAgent):
            return super().ask(agent, rows)
        size = agent.concurrency or len(rows)  # The time limit is for the choices that wait together.
        for begin in range(0, len(rows), size):
            self._ask_guarded(agent, rows[begin : begin + size])

    def tell_end(self, agent: Agent, row: int, tell: Callable[[], object]) -> None:
        """A failure after the end does not change the game's result."""
        if self._on_failure == "stop" or not isinstance(agent, GuardedAgent):
            return super().tell_end(agent, row, tell)
        try:
            tell()
        except Fault as fault:
            self._note_fault(agent, row, fault)
            if fault.choices is None:
                agent.stop()

    def _ask_guarded(self, agent: GuardedAgent, rows: Array) -> None:
        observations, seeds = self.shown(rows)
        given_seeds = blind_seeds(self._numbers[rows], self.games["moves"][rows]) if agent.blind else seeds
        masks, keywords = self.masks.take(rows, axis=0), self.keywords_for(agent, rows)
        try:
            actions = agent.ask(observations, masks, given_seeds, **keywords)
        except Fault as fault:
            actions = self._with_random_moves(agent, rows, seeds, self._choices_despite(fault, agent, rows), fault)
        else:
            if self._on_failure == "random":
                actions = self._with_random_moves(agent, rows, seeds, actions.tolist())
        try:
            self.play(rows, actions)
        except IllegalActionError as error:
            agent.stop()
            fields = fields_of(error)
            raise Failed(agent, Fault("illegal", fields["reason"]), self, fields["row"]) from None

    def _choices_despite(self, fault: Fault, agent: GuardedAgent, rows: Array) -> Sequence[int | str]:
        """Raises Failed unless these games can go on. A restart would cost the agent its memory of any other game."""
        if self._on_failure == "random" and fault.choices:
            return fault.choices
        agent.stop()
        if self._on_failure != "random" or len(self.games) > 1 or fault.kind == "start":
            raise Failed(agent, fault, self, int(rows[0])) from None
        self.episode(0).unseat(agent)
        return [fault.kind]

    def _with_random_moves(
        self, agent: GuardedAgent, rows: Array, seeds: Array, choices: Sequence[int | str], fault: Fault | None = None
    ) -> Array:
        """`choices` has an action or a kind of failure for each row. The fault tells of the first failure."""
        actions = []
        for row, seed, choice in zip(rows.tolist(), seeds.tolist(), choices, strict=True):
            legal = np.flatnonzero(self.masks[row]).tolist()
            kind = choice if isinstance(choice, str) else "" if choice in legal else "illegal"
            self.choices[row, self.rules.side_of_seat[self.games["player"][row]], FORFEITS.index(kind)] += 1
            if isinstance(choice, str):
                assert fault
                self._note_fault(agent, row, fault)
            elif kind:
                self._note_fault(agent, row, Fault(kind, f"action {choice} is not one of {legal}"))
            actions.append(random_move(legal, seed) if kind else choice)
        return np.array(actions, np.int64)

    def _note_fault(self, agent: GuardedAgent, row: int, fault: Fault) -> None:
        if agent.number not in self.faults:
            self.faults[agent.number] = fault, row, self.actions()[row].tolist()

    def actions(self) -> list[Array]:
        """By game, those that agents chose."""
        rows, actions = map(np.concatenate, zip(*self._chosen, strict=True))
        order = np.argsort(rows, kind="stable")
        return np.split(actions[order], np.searchsorted(rows[order], np.arange(1, len(self.games))))
