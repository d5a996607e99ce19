"""Getting a plan's chunks played, here or by workers, or read from a journal."""

import itertools
import secrets
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field

import numpy as np

from sorry_env import SorryError

from ..nets import PolicyAgent, ValueAgent
from ..players.base import has_our_class
from ..players.baselines import Greedy, Random
from ..players.team import seated_apart
from ..runtime.pool import explaining_losses
from ..runtime.signals import WAKING_SECONDS, result_of
from ..solver import Perfect
from .entrants import Entrant
from .journal import Journal
from .outcomes import Outcomes
from .plan import Plan
from .play import Task, play

_MAX_PENDING_CHUNKS = 256  # chunks handed out beyond the one that is awaited
_TABLE_GAMES = 1024


def _chooses_row_by_row(agent: object) -> bool:
    """Whether its choice in a row depends neither on the other rows nor on earlier calls. A user's subclass's may."""
    kinds = Random | Greedy | Perfect | PolicyAgent | ValueAgent
    return all(has_our_class(each) and isinstance(each, kinds) for each in seated_apart(agent))


@dataclass
class Schedule:
    """Chunks are counted in the plan's order, never as they end: that would favour short games.

    Whoever counts them adds to `withdrawn`. A chunk that was played without knowing of that is played again.
    """

    plan: Plan
    entrants: list[Entrant]
    referee: ValueAgent | None = None
    journal: Journal | None = None
    recorded: int = 0  # how many of the first games' actions are wanted
    max_failures: int | None = None
    match: str = field(default_factory=secrets.token_hex)
    withdrawn: set[int] = field(default_factory=set)

    def in_order(self, executor: Executor | None) -> Generator[tuple[int, Outcomes], None, None]:
        with explaining_losses():
            if self.journal:
                self._check(self.journal, executor)
            yield from self._played_by_workers(executor) if executor else self._played_here()

    def task(self, blocks: range, withdrawn: Iterable[int] | None = None) -> Task:
        plan, playing = self.plan, self._playing(blocks)
        out = self._withdrawn_in(blocks) if withdrawn is None else withdrawn
        return Task(
            plan.rules, plan.chunk(blocks), plan.agents, {agent: self.entrants[agent] for agent in playing},
            self.referee, self._recorded(blocks), tuple(out), self.max_failures, self.match, plan.counts,
            plan.random_moves,
        )  # fmt: skip

    def _check(self, journal: Journal, executor: Executor | None) -> None:
        """No digest sees all that an agent depends on, so some of each one's stored games are played again."""
        samples = journal.samples()
        tasks = [self.task(self.plan.chunk_at(first), stored.withdrawn) for first, stored in samples]
        played = map(result_of, [executor.submit(play, task) for task in tasks]) if executor else map(play, tasks)
        for (first, stored), again in zip(samples, played, strict=True):
            journal.compare(first, stored, again)

    def _played_here(self) -> Iterator[tuple[int, Outcomes]]:
        plan = self.plan
        together = not self.max_failures and all(_chooses_row_by_row(entrant.agent) for entrant in self.entrants)
        more = _TABLE_GAMES // (plan.chunks.step * plan.block_games) if together else 0
        done = 0
        while done < len(plan.chunks):
            firsts = [plan.chunks[done]]
            if stored := self._from_journal(firsts[0]):
                yield firsts[0], stored
            else:
                # Small chunks share a table, since each round costs some time in Python whatever its size.
                firsts += itertools.takewhile(
                    lambda first: not self._from_journal(first), plan.chunks[done + 1 :][:more]
                )
                outcomes = play(self.task(range(firsts[0], plan.chunk_at(firsts[-1]).stop)))
                for first in firsts:
                    begin = (first - firsts[0]) * plan.block_games
                    rows = slice(begin, begin + plan.chunks.step * plan.block_games)
                    yield first, self._journaled(first, outcomes.part(rows) if more else outcomes)
            done += len(firsts)

    def _played_by_workers(self, executor: Executor) -> Iterator[tuple[int, Outcomes]]:
        running: dict[Future[Outcomes], int] = {}
        finished: dict[int, Outcomes | BaseException] = {}
        assumed: dict[int, list[int]] = {}  # by chunk that was handed out: who was withdrawn then
        waiting, known = iter(self.plan.chunks), len(self.withdrawn)

        def hand_out(first: int) -> None:
            assumed[first] = self._withdrawn_in(self.plan.chunk_at(first))
            if stored := self._from_journal(first):
                finished[first] = stored
            else:
                running[self._submit(executor, first)] = first

        try:
            for first in self.plan.chunks:
                if known < len(self.withdrawn):
                    known = len(self.withdrawn)
                    stale = [each for each in assumed if assumed[each] != self._withdrawn_in(self.plan.chunk_at(each))]
                    for future in [future for future, each in running.items() if each in stale]:
                        future.cancel()
                        del running[future]
                    for each in stale:
                        finished.pop(each, None)
                        hand_out(each)
                for coming in itertools.islice(waiting, _MAX_PENDING_CHUNKS - len(assumed)):
                    hand_out(coming)
                while first not in finished:
                    for future in wait(running, WAKING_SECONDS, FIRST_COMPLETED).done:
                        done = running.pop(future)
                        finished[done] = future.exception() or self._journaled(done, future.result())
                outcomes = finished.pop(first)
                del assumed[first]
                if isinstance(outcomes, SorryError):
                    raise outcomes
                if isinstance(outcomes, BaseException):
                    raise SorryError(f"a worker failed: {type(outcomes).__name__}: {outcomes}") from outcomes
                yield first, outcomes
        finally:
            for future in running:
                future.cancel()

    def _submit(self, executor: Executor, first: int) -> Future[Outcomes]:
        task = self.task(self.plan.chunk_at(first))
        try:
            return executor.submit(play, task)
        except Exception as error:  # Dask has several for a scheduler that is gone.
            raise SorryError(f"a worker failed, or the scheduler was lost: {type(error).__name__}: {error}") from error

    def _playing(self, blocks: range) -> list[int]:
        return np.unique(self.plan.members[self.plan.lineups_of(blocks)]).tolist()

    def _withdrawn_in(self, blocks: range) -> list[int]:
        return sorted(self.withdrawn.intersection(self._playing(blocks))) if self.withdrawn else []

    def _recorded(self, blocks: range) -> int:
        size = self.plan.block_games
        return min(max(self.recorded - blocks.start * size, 0), len(blocks) * size)

    def _from_journal(self, first: int) -> Outcomes | None:
        blocks, stored = self.plan.chunk_at(first), self.journal.read(first) if self.journal else None
        if stored and stored.withdrawn == self._withdrawn_in(blocks) and len(stored.actions) >= self._recorded(blocks):
            return stored
        return None

    def _journaled(self, first: int, outcomes: Outcomes) -> Outcomes:
        if self.journal:
            self.journal.write(first, outcomes)
        return outcomes
