"""Playing a piece of a plan. This is all that a worker does."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sorry_env import Agent, AgentError, IllegalActionError, Rules
from sorry_env.internal import (
    Episodes,
    SeatedGames,
    as_actions,
    explained,
    fields_of,
    members_of,
    printable,
    seated,
    starts_of,
    where_in,
)
from sorry_env.lowlevel import Array, rules_record

from ..compiled import luck
from ..compiled.net import workspace_for
from ..errors import Fault
from ..nets import ValueAgent
from ..players.base import Wrapper
from ..players.baselines import Random
from ..players.isolated import Isolated, blind_seeds
from ..players.team import seated_apart
from .entrants import IDLE_PROCESSES, Entrant
from .outcomes import FORFEITS, WITHDRAWN, Incident, Outcomes
from .plan import Chunk, Seating

_NARROWING = 16  # of a table, after its batch took too long


@dataclass(frozen=True)
class Task:
    """All that decides some games, so they come out the same anywhere."""

    rules: Rules
    chunk: Chunk
    agents: int
    entrants: dict[int, Entrant]  # those that play here
    referee: ValueAgent | None = None
    recorded: int = 0  # how many of the first games' actions are wanted
    withdrawn: tuple[int, ...] = ()
    max_failures: int | None = None  # None stops at the first
    match: str = ""
    counts: bool = False


def play(task: Task) -> Outcomes:
    return _Play(task).run()


class _TimedAgent(Wrapper):
    """An entrant's agent under the entrant's name. Its choices are counted and timed, and handed on unchecked."""

    decisions, seconds = 0, 0.0
    _team_members: tuple["_TimedAgent", ...] = ()

    def act(self, observations: Array, masks: Array, seeds: Array, **episodes: Episodes) -> Array:  # type: ignore[override]
        began = time.perf_counter()
        try:
            actions = self.inner.act(observations, masks, seeds, **episodes)
        except KeyboardInterrupt as stop:
            stop.args = stop.args or (f"{self.name} was choosing",)
            raise
        self.seconds += time.perf_counter() - began
        self.decisions += len(masks)
        return actions


class _GuardedAgent(_TimedAgent):
    """One whose failure is a Fault, which need not end the match."""

    def __init__(self, inner: Any, task: Task, number: int) -> None:
        entrant = task.entrants[number]
        super().__init__(inner, task.rules, printable(entrant.name))
        self.number, self.blind = number, entrant.blind

    def ask(self, observations: Array, masks: Array, seeds: Array, **episodes: Episodes) -> Array:
        try:
            return as_actions(self.act(observations, masks, seeds, **episodes), len(masks))
        except Exception as error:
            raise Fault("crash", explained(error)) from None

    def stop(self) -> None:
        """It has played an illegal action."""


class _IsolatedAgent(_GuardedAgent):
    """`inner` is the connection to its process, or None after a fault: then it is started again when it is asked."""

    def __init__(self, task: Task, number: int) -> None:
        entrant = task.entrants[number]
        assert isinstance(entrant.agent, Isolated)
        super().__init__(IDLE_PROCESSES.take(task.match, number), task, number)
        self.has_memory = entrant.has_memory
        self._isolated, self._match, self._output = entrant.agent, task.match, ""

    def ask(self, observations: Array, masks: Array, seeds: Array, **episodes: Episodes) -> Array:
        try:
            if not self.inner:
                self._start()
            return np.array(self.act(observations, masks, seeds, **episodes), np.int64)
        except BaseException:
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
            fault.kind = "start"
            raise


def _agent_of(task: Task, number: int) -> _TimedAgent:
    entrant = task.entrants[number]
    if isinstance(entrant.agent, Isolated):
        return _IsolatedAgent(task, number)

    def timed(agent: Agent) -> _TimedAgent:
        name = printable(entrant.name)
        own = _GuardedAgent(agent, task, number) if task.max_failures else _TimedAgent(agent, task.rules, name)
        own._team_members = tuple(map(timed, members_of(agent)))
        return own

    return timed(entrant.agent)


@dataclass(eq=False)
class _Failed(Exception):
    agent: _GuardedAgent
    fault: Fault
    table: "ArenaGames"
    row: int  # the table's; only the first of those asked, if the fault does not tell which


class ArenaGames(SeatedGames):
    """A table of games that can remember their actions, and ask agents in other processes."""

    def __init__(self, rules: Rules, seating: Seating, recording: bool, counts: bool = False) -> None:
        super().__init__(rules, len(seating.seeds))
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
        if self._chosen or not isinstance(agent, _TimedAgent):  # Compiled code leaves no record of the actions.
            return None
        began = time.perf_counter()
        if choices := super().play_on(agent.inner, number, seats):
            agent.seconds += time.perf_counter() - began
            agent.decisions += choices
        return choices

    def ask(self, agent: Agent, rows: Array) -> None:
        if not isinstance(agent, _GuardedAgent):
            return super().ask(agent, rows)
        seats, masks = self.games["player"][rows].astype(np.int64), self.masks.take(rows, axis=0)
        observations, seeds = self.shown(rows)
        seeds = blind_seeds(self._numbers[rows], self.games["moves"][rows]) if agent.blind else seeds
        keywords = {"episodes": self._log.episodes_for(agent, rows, seats)} if agent.has_memory else {}
        try:
            actions = agent.ask(observations, masks, seeds, **keywords)
        except Fault as fault:
            raise _Failed(agent, fault, self, int(rows[0])) from None
        try:
            self.play(rows, actions)
        except IllegalActionError as error:
            agent.stop()
            fields = fields_of(error)
            raise _Failed(agent, Fault("illegal", fields["reason"]), self, fields["row"]) from None

    def actions(self) -> list[Array]:
        """By game, those that agents chose."""
        rows, actions = map(np.concatenate, zip(*self._chosen, strict=True))
        order = np.argsort(rows, kind="stable")
        return np.split(actions[order], np.searchsorted(rows[order], np.arange(1, len(self.games))))


class _Play:
    """All games share one table, so that agents choose in batches. If a guarded agent fails there, they begin again
    one by one: that shows which game it fails in, and its restart then takes no other game's memory with it.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._seating = task, task.chunk.seating()
        self._games = len(self._seating.seeds)
        self._outcomes = Outcomes.blank(task.rules, self._games, task.agents, task.counts)
        playing = [number for number in task.entrants if number not in task.withdrawn]
        self._agents: Any = {number: _agent_of(task, number) for number in playing}
        self._isolated = [agent for agent in self._agents.values() if isinstance(agent, _IsolatedAgent)]
        self._recording = bool(task.referee or task.recorded or task.max_failures or self._isolated)
        self._out, self._failures = list(task.withdrawn), Counter[int]()
        self._actions: dict[int, Array] = {}  # by row

    def run(self) -> Outcomes:
        task, outcomes = self._task, self._outcomes
        try:
            self._play_all()
        except AgentError as error:
            vars(error)["output"] = outcomes.output
            raise
        finally:
            outcomes.output.update({agent.number: text for agent in self._isolated if (text := agent.leave())})
            if any(entrant.isolated for entrant in task.entrants.values()):
                IDLE_PROCESSES.close_when_idle(task.match)
        for number, agent in self._agents.items():
            for each in seated_apart(agent):
                outcomes.decisions[number] += each.decisions
                outcomes.seconds[number] += each.seconds
        outcomes.withdrawn.extend(task.withdrawn)
        outcomes.actions.extend(
            self._actions[row].tolist() if row in self._actions else [] for row in range(task.recorded)
        )
        if task.referee and self._actions:
            self._measure_luck(task.referee)
        return outcomes

    def _play_all(self) -> None:
        # Bots and programs choose one at a time anyway.
        singly = any(self._task.entrants[agent.number].takes_views for agent in self._isolated)
        begin, width = 0, 1 if singly else self._games
        while begin < self._games:
            rows = self._without_withdrawn(np.arange(begin, min(begin + width, self._games)))
            failed = self._try(rows)
            if failed and len(rows) == 1:
                self._forfeit(rows, failed)
            elif failed and failed.fault.kind == "timeout":  # The limit is for one choice, not for a batch.
                width = max(len(rows) // _NARROWING, 1)
                continue
            elif failed:
                self._play_singly(rows, failed)
            begin += width

    def _play_singly(self, rows: Array, suspected: _Failed) -> None:
        before = self._failures[suspected.agent.number]
        for row in rows:
            alone = self._without_withdrawn(np.array([row]))
            if failed := self._try(alone):
                self._forfeit(alone, failed)
        unplayed = self._outcomes.forfeits[rows[suspected.row]].any()
        if self._failures[suspected.agent.number] == before and not unplayed:  # It did fail, though no game shows it.
            self._forfeit(rows, suspected)

    def _without_withdrawn(self, rows: Array) -> Array:
        if not self._out:
            return rows
        out = np.isin(self._seating.owners[rows], self._out)
        self._outcomes.forfeits[rows] = WITHDRAWN * out
        return rows[~out.any(axis=1)]

    def _try(self, rows: Array) -> _Failed | None:
        if not len(rows):
            return None
        rules, outcomes = self._task.rules, self._outcomes
        table = ArenaGames(rules, self._seating.of(rows), self._recording, self._task.counts)
        try:
            table.let_play(self._agents, np.unique(table.owners).tolist())
        except _Failed as failed:
            table.abandon()
            return failed
        outcomes.winners[rows], outcomes.turns[rows] = table.games["decider"], table.games["turns"]
        outcomes.scores[rows] = table.results(np.arange(len(rows)))[1][:, : rules.sides]
        if outcomes.counts is not None:
            outcomes.counts[rows] = table.counts.reshape(len(rows), -1, *outcomes.counts.shape[1:]).sum(axis=1)
        if self._task.referee or rows[0] < self._task.recorded:
            self._actions.update(zip(rows.tolist(), table.actions(), strict=True))
        return None

    def _forfeit(self, rows: Array, failed: _Failed) -> None:
        task, outcomes, fault, agent = self._task, self._outcomes, failed.fault, failed.agent.number
        table, row, game = failed.table, int(rows[failed.row]), failed.table.game(failed.row)
        if task.max_failures is None:
            parts = [f"{failed.agent.name} failed: {fault}", fault.traceback.rstrip(), where_in(game)]
            raise AgentError(printable("\n".join(filter(None, parts)), lines=True))
        outcomes.forfeits[row] = FORFEITS.index(fault.kind) * (self._seating.owners[row] == agent)
        outcomes.winners[row], outcomes.turns[row], outcomes.scores[row] = -1, game.turns, 0
        if outcomes.counts is not None:
            outcomes.counts[row] = 0
        outcomes.moves[row] = table.games["moves"][failed.row]
        self._actions[row] = actions = table.actions()[failed.row]
        if not self._failures[agent]:
            incident = Incident(agent, row, fault.kind, fault.message, fault.traceback, actions.tolist(), fault.summary)
            outcomes.incidents.append(incident)
        self._failures[agent] += 1
        if self._failures[agent] >= task.max_failures:
            self._out.append(agent)

    def _measure_luck(self, referee: ValueAgent) -> None:
        rules, rows = self._task.rules, np.array(sorted(self._actions))
        actions = [self._finished(row) if self._outcomes.forfeits[row].any() else self._actions[row] for row in rows]
        starts, seating = np.cumsum([0, *map(len, actions)]), self._seating.of(rows)
        positions = seating.positions or starts_of([None] * len(rows), rules)
        played = luck.PlayedGames(
            seating.seeds, seating.firsts, positions.records, positions.given, np.concatenate(actions), starts
        )
        work, out = workspace_for(referee.net, rules), np.zeros((len(rows), rules.sides))
        luck.measure(rules_record(rules), played, referee.net, work, luck.chance_buffers(rules), out)
        self._outcomes.luck[rows] = out

    def _finished(self, row: int) -> Array:
        """A forfeited game, played on at random. Luck averages zero over all games, but not over the unforfeited."""
        table = ArenaGames(self._task.rules, self._seating.of(np.array([row])), recording=True)
        for action in self._actions[row]:
            table.play(np.array([0]), np.array([action]))
        table.let_play([Random(table.rules)] * self._task.agents, np.unique(table.owners).tolist())
        return table.actions()[0]
