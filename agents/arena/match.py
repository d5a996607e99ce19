"""Running a match or a tournament."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from pathlib import Path
from typing import Any

from sorry_env import Agent, AgentError, Rules, SorryError
from sorry_env._files import open_atomically
from sorry_env._inputs import as_int, as_seed
from sorry_env.rules import as_rules

from ..loading import load
from ..nets import ValueAgent
from .entrants import Entrants, admit
from .games_csv import GamesWriter
from .journal import Journal
from .plan import Plan
from .play import Outcomes, play_chunk
from .replays import MAX_REPLAYS, ReplayWriter
from .result import Result
from .stats import SequentialTest

MAX_GAMES = 10**9
_LOOK_AHEAD = 256  # chunks handed out beyond the one that is awaited

_Path = str | os.PathLike[str]


def run(
    agents: Entrants,
    rules: Rules,
    games: int = 10_000,
    seed: int | None = 0,
    *,
    luck: bool | _Path = False,
    sprt: SequentialTest | bool = False,
    deterministic: bool = True,
    executor: Executor | None = None,
    journal: _Path | None = None,
    csv: _Path | None = None,
    replays: _Path | None = None,
    replay_count: int = 10,
    on_progress: Callable[[Result], None] | None = None,
) -> Result:
    """Play at least `games` games, in whole blocks, between names, paths, `module:factory`s or Agent objects.

    With fewer agents than sides the last fills the rest; with more, every line-up plays. `luck` also gives win
    rates with luck taken out, judged by `expert` or by the value net that it names. `sprt` stops as soon as it is
    known whether the first agent is better than the second. The result does not depend on the `executor`.
    Finished blocks are kept in the folder `journal`, and a later call goes on from there. `csv` gets every game,
    and the folder `replays` the first `replay_count`.
    """
    entrants = admit(agents, as_rules(rules), deterministic)
    plan = Plan(rules, len(entrants), as_int(games, "games", 1, MAX_GAMES), int(as_seed(seed)))
    referee = _referee(luck, rules)
    test = dataclasses.replace(sprt) if isinstance(sprt, SequentialTest) else SequentialTest() if sprt else None
    if test and len(entrants) != 2:
        raise SorryError(f"the sequential test compares two agents, not {len(entrants)}")
    names, details = [name for name, _ in entrants], [_details(agent) for _, agent in entrants]
    result = Result(plan, names, details, referee.name if referee else None, test)
    identity = {
        "rules": rules.to_dict(), "games": plan.games, "seed": plan.seed, "list of agents": names,
        "agents' weights": details, "referee": referee and referee.digest,
    }  # fmt: skip
    as_int(replay_count, "replay_count", 0, MAX_REPLAYS)
    recorder = ReplayWriter(Path(replays), replay_count, plan, entrants) if replays else None
    with contextlib.ExitStack() as stack:
        writer = GamesWriter(stack.enter_context(open_atomically(Path(csv))), result) if csv else None
        chunks = _Chunks(plan, entrants, referee, Journal(Path(journal), plan, identity) if journal else None)
        for first, outcomes in stack.enter_context(contextlib.closing(chunks.in_order(executor))):
            seating = plan.seating(plan.chunk_at(first))
            counted = result._add(seating, outcomes)
            if writer:
                writer.write(seating, outcomes, counted)
            if recorder:
                recorder.write(seating, outcomes, counted)
            if on_progress:
                on_progress(result)
            if test and test.verdict != "undecided":
                break
    return result


def _referee(luck: bool | _Path, rules: Rules) -> ValueAgent | None:
    if not luck:
        return None
    referee = load("expert" if luck is True else luck, rules)
    if not isinstance(referee, ValueAgent):
        raise AgentError(f'measuring luck needs a value net (algorithm = "td"), and {referee.name} is none')
    return referee


def _details(agent: Agent) -> dict[str, Any]:
    """What is known of a shipped kind of agent beside its name."""
    known = {"deterministic": bool, "digest": str}
    details = {name: value for name, kind in known.items() if isinstance(value := getattr(agent, name, None), kind)}
    notes = getattr(agent, "notes", None)
    steps = notes.get("steps") if isinstance(notes, dict) else None
    return details | ({"steps": steps} if isinstance(steps, int) else {})


@dataclasses.dataclass
class _Chunks:
    """Chunks are counted in the plan's order, never as they end: that would favour short games."""

    plan: Plan
    entrants: list[tuple[str, Agent]]
    referee: ValueAgent | None
    journal: Journal | None

    def in_order(self, executor: Executor | None) -> Generator[tuple[int, Outcomes], None, None]:
        if executor:
            yield from self._from_workers(executor)
            return
        for first in self.plan.chunks:
            yield first, self._recalled(first) or self._kept(first, play_chunk(*self._task(first)))

    def _from_workers(self, executor: Executor) -> Iterator[tuple[int, Outcomes]]:
        running: dict[Future[Outcomes], int] = {}
        finished: dict[int, Outcomes | BaseException] = {}
        waiting = iter(self.plan.chunks)
        try:
            for first in self.plan.chunks:
                while len(running) + len(finished) < _LOOK_AHEAD and (coming := next(waiting, None)) is not None:
                    if recalled := self._recalled(coming):
                        finished[coming] = recalled
                    else:
                        running[executor.submit(play_chunk, *self._task(coming))] = coming
                while first not in finished:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        done = running.pop(future)
                        finished[done] = future.exception() or self._kept(done, future.result())
                outcomes = finished.pop(first)
                if isinstance(outcomes, SorryError):
                    raise outcomes
                if isinstance(outcomes, BaseException):
                    raise SorryError(f"a worker failed: {type(outcomes).__name__}: {outcomes}") from outcomes
                yield first, outcomes
        except BrokenExecutor as error:
            raise SorryError(f"a worker failed: {error}") from error
        finally:
            for future in running:
                future.cancel()

    def _task(self, first: int) -> tuple[Plan, int, list[tuple[str, Agent]], ValueAgent | None]:
        return self.plan, first, self.entrants, self.referee

    def _recalled(self, first: int) -> Outcomes | None:
        return self.journal.read(first) if self.journal else None

    def _kept(self, first: int, outcomes: Outcomes) -> Outcomes:
        if self.journal:
            self.journal.write(first, outcomes)
        return outcomes
