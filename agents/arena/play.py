"""Playing a piece of a plan. This is all that a worker does."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sorry_env import AgentError, Rules
from sorry_env.internal import printable, where_in
from sorry_env.lowlevel import Array, rules_record

from ..compiled import luck
from ..compiled.net import workspace_for
from ..nets import ValueAgent
from ..players.baselines import Random
from .entrants import Entrant
from .outcomes import FORFEITS, WITHDRAWN, Incident, Outcomes
from .plan import Chunk, Seating
from .processes import IDLE_PROCESSES
from .table import EntrantFailed, LocalEntrant, RemoteEntrant, Table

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


def play(task: Task) -> Outcomes:
    return _Play(task).run()


class _Play:
    """All games share one table, so that agents choose in batches. If an isolated agent fails there, they begin again
    one by one: that shows which game it fails in, and its restart then takes no other game's memory with it.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._seating = task, task.chunk.seating()
        self._games = len(self._seating.seeds)
        self._outcomes = Outcomes.blank(self._games, task.rules.sides, task.agents)
        self._agents: Any = {
            number: RemoteEntrant(entrant, task.match, number) if entrant.isolated else LocalEntrant(entrant)
            for number, entrant in task.entrants.items()
            if number not in task.withdrawn
        }
        self._remotes = [agent for agent in self._agents.values() if isinstance(agent, RemoteEntrant)]
        self._recording = bool(task.referee or task.recorded or self._remotes)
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
            outcomes.output.update({agent.number: text for agent in self._remotes if (text := agent.leave())})
            if any(entrant.isolated for entrant in task.entrants.values()):
                IDLE_PROCESSES.close_when_idle(task.match)
        for number, agent in self._agents.items():
            outcomes.decisions[number], outcomes.seconds[number] = agent.decisions, agent.seconds
        outcomes.withdrawn.extend(task.withdrawn)
        outcomes.actions.extend(list(map(int, self._actions.get(row, ()))) for row in range(task.recorded))
        if task.referee and self._actions:
            self._measure_luck(task.referee)
        return outcomes

    def _play_all(self) -> None:
        # Bots and programs choose one at a time anyway.
        singly = any(self._task.entrants[agent.number].takes_views for agent in self._remotes)
        begin, width = 0, 1 if singly else self._games
        while begin < self._games:
            rows = np.arange(begin, min(begin + width, self._games))
            rows = self._without_withdrawn(rows)
            table, failed = self._try(rows)
            if failed and table and len(rows) == 1:
                self._forfeit(table, rows, failed)
            elif failed and failed.fault.kind == "timeout":  # The limit is for one choice, not for a batch.
                width = max(len(rows) // _NARROWING, 1)
                continue
            elif failed and table:
                self._play_singly(table, rows, failed)
            begin += width

    def _play_singly(self, together: Table, rows: Array, suspected: EntrantFailed) -> None:
        before = self._failures[suspected.agent.number]
        for row in rows:
            table, failed = self._try(alone := self._without_withdrawn(np.array([row])))
            if table and failed:
                self._forfeit(table, alone, failed)
        unplayed = self._outcomes.forfeits[rows[suspected.row]].any()
        if self._failures[suspected.agent.number] == before and not unplayed:  # It did fail, though no game shows it.
            self._forfeit(together, rows, suspected)

    def _without_withdrawn(self, rows: Array) -> Array:
        if not self._out:
            return rows
        out = np.isin(self._seating.owners[rows], self._out)
        self._outcomes.forfeits[rows] = WITHDRAWN * out
        return rows[~out.any(axis=1)]

    def _try(self, rows: Array) -> tuple[Table | None, EntrantFailed | None]:
        if not len(rows):
            return None, None
        rules, outcomes = self._task.rules, self._outcomes
        table = Table(rules, self._seating_of(rows), self._recording)
        try:
            table.let_play(self._agents, np.unique(table.owners).tolist())
        except EntrantFailed as failed:
            table.abandon()
            return table, failed
        outcomes.winners[rows], outcomes.turns[rows] = table.games["decider"], table.games["turns"]
        outcomes.scores[rows] = table.results(np.arange(len(rows)))[1][:, : rules.sides]
        if self._task.referee or rows[0] < self._task.recorded:
            self._actions.update(zip(rows.tolist(), table.actions(), strict=True))
        return table, None

    def _forfeit(self, table: Table, rows: Array, failed: EntrantFailed) -> None:
        task, outcomes, fault, agent = self._task, self._outcomes, failed.fault, failed.agent.number
        row, game = int(rows[failed.row]), table.game(failed.row)
        if task.max_failures is None:
            parts = [f"{failed.agent.name} failed: {fault}", fault.traceback.rstrip(), where_in(game)]
            raise AgentError(printable("\n".join(filter(None, parts)), lines=True))
        outcomes.forfeits[row] = FORFEITS.index(fault.kind) * (self._seating.owners[row] == agent)
        outcomes.winners[row], outcomes.turns[row], outcomes.scores[row] = -1, game.turns, 0
        outcomes.moves[row] = table.games["moves"][failed.row]
        self._actions[row] = actions = table.actions()[failed.row]
        if not self._failures[agent]:
            outcomes.incidents.append(Incident(agent, row, fault.kind, str(fault), fault.traceback, actions.tolist()))
        self._failures[agent] += 1
        if self._failures[agent] >= task.max_failures:
            self._out.append(agent)

    def _seating_of(self, rows: Array) -> Seating:
        return Seating(*(column[rows] for column in self._seating))

    def _measure_luck(self, referee: ValueAgent) -> None:
        rules, rows = self._task.rules, np.array(sorted(self._actions))
        actions = [self._finished(row) if self._outcomes.forfeits[row].any() else self._actions[row] for row in rows]
        starts, seating = np.cumsum([0, *map(len, actions)]), self._seating_of(rows)
        played = luck.PlayedGames(seating.seeds, seating.firsts, np.concatenate(actions), starts)
        work, out = workspace_for(referee.net, rules), np.zeros((len(rows), rules.sides))
        luck.measure(rules_record(rules), played, referee.net, work, luck.chance_buffers(rules), out)
        self._outcomes.luck[rows] = out

    def _finished(self, row: int) -> Array:
        """A forfeited game, played on at random. Luck averages zero over all games, but not over the unforfeited."""
        table = Table(self._task.rules, self._seating_of(np.array([row])), recording=True)
        for action in self._actions[row]:
            table.play(np.array([0]), np.array([action]))
        table.let_play([Random(table.rules)] * self._task.agents, np.unique(table.owners).tolist())
        return table.actions()[0]
