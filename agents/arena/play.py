"""Playing a piece of a plan. This is all that a worker does."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sorry_env import Agent, AgentError, Rules
from sorry_env.internal import (
    members_of,
    printable,
    starts_of,
    where_in,
)
from sorry_env.lowlevel import Array, rules_record

from ..compiled import luck
from ..compiled.net import workspace_for
from ..errors import Fault
from ..nets import ValueAgent
from ..players.baselines import Random
from ..players.isolated import Isolated
from ..players.team import seated_apart
from .entrants import IDLE_PROCESSES, Entrant
from .outcomes import FORFEITS, WITHDRAWN, Incident, Outcomes
from .plan import Chunk
from .table import ArenaGames, Failed, GuardedAgent, IsolatedAgent, TimedAgent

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
    random_moves: bool = False  # whether they stand in for failed choices


def play(task: Task) -> Outcomes:
    return _Play(task).run()


def _agent_of(task: Task, number: int) -> TimedAgent:
    entrant = task.entrants[number]
    if isinstance(entrant.agent, Isolated):
        return IsolatedAgent(task.match, task.rules, entrant, number)

    def timed(agent: Agent) -> TimedAgent:
        own = TimedAgent(agent, task.rules, printable(entrant.name))
        if task.max_failures:
            own = GuardedAgent(agent, task.rules, entrant, number)
        own._team_members = tuple(map(timed, members_of(agent)))
        return own

    return timed(entrant.agent)


class _Play:
    """All games share one table, so that agents choose in batches. If a guarded agent fails there, they begin again
    one by one: that shows which game it fails in, and its restart then takes no other game's memory with it.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._seating = task, task.chunk.seating()
        self._games = len(self._seating.seeds)
        self._outcomes = Outcomes.blank(task.rules, self._games, task.agents, task.counts, task.random_moves)
        playing = [number for number in task.entrants if number not in task.withdrawn]
        self._agents: Any = {number: _agent_of(task, number) for number in playing}
        self._isolated = [agent for agent in self._agents.values() if isinstance(agent, IsolatedAgent)]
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
        # Most bots, and all programs, choose one at a time anyway.
        singly = max((agent.concurrency for agent in self._isolated), default=0) == 1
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

    def _play_singly(self, rows: Array, suspected: Failed) -> None:
        before = self._failures[suspected.agent.number]
        for row in rows:
            alone = self._without_withdrawn(np.array([row]))
            if failed := self._try(alone):
                self._forfeit(alone, failed)
        if self._task.random_moves:  # Each failure has had its random move, and no game is lost by one.
            return
        unplayed = self._outcomes.forfeits[rows[suspected.row]].any()
        if self._failures[suspected.agent.number] == before and not unplayed:  # It did fail, though no game shows it.
            self._forfeit(rows, suspected)

    def _without_withdrawn(self, rows: Array) -> Array:
        if not self._out:
            return rows
        out = np.isin(self._seating.owners[rows], self._out)
        self._outcomes.forfeits[rows] = WITHDRAWN * out
        return rows[~out.any(axis=1)]

    def _try(self, rows: Array) -> Failed | None:
        if not len(rows):
            return None
        task, rules, outcomes = self._task, self._task.rules, self._outcomes
        on_failure = "random" if task.random_moves else "forfeit" if task.max_failures else "stop"
        table = ArenaGames(rules, self._seating.of(rows), self._recording, task.counts, on_failure)
        try:
            table.let_play(self._agents, np.unique(table.owners).tolist())
        except Failed as failed:
            table.abandon()
            return failed
        outcomes.winners[rows], outcomes.turns[rows] = table.games["decider"], table.games["turns"]
        outcomes.scores[rows] = table.results(np.arange(len(rows)))[1][:, : rules.sides]
        if outcomes.counts is not None:
            outcomes.counts[rows] = table.counts.reshape(len(rows), -1, *outcomes.counts.shape[1:]).sum(axis=1)
        if outcomes.choices is not None:
            outcomes.choices[rows] = table.choices
        for agent, (fault, row, actions) in table.faults.items():
            self._note_first(agent, int(rows[row]), fault, actions)
        if task.referee or rows[0] < task.recorded:
            self._actions.update(zip(rows.tolist(), table.actions(), strict=True))
        return None

    def _forfeit(self, rows: Array, failed: Failed) -> None:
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
        self._note_first(agent, row, fault, actions.tolist())
        self._failures[agent] += 1
        if self._failures[agent] >= task.max_failures:
            self._out.append(agent)

    def _note_first(self, agent: int, row: int, fault: Fault, actions: list[int]) -> None:
        if all(each.agent != agent for each in self._outcomes.incidents):
            incident = Incident(agent, row, fault.kind, fault.message, fault.traceback, actions, fault.summary)
            self._outcomes.incidents.append(incident)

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
