"""A match's entrants: from what a user names to agents, in this process or in processes that are kept for them."""

import dataclasses
import os
import threading
import warnings
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from sorry_env import Agent, AgentError, Rules
from sorry_env.internal import AgentLike, as_agent, as_path, can_act, explained, members_of, name_of, printable, shown

from ..errors import Fault
from ..loading import is_model, load, load_spec, warn_of_other_rules
from ..nets import NetAgent, OnnxAgent
from ..players.base import given_name, has_our_class
from ..players.baselines import Greedy, Random
from ..players.isolated import Isolated, concurrency_of, details_of
from ..players.program import Connection, Program, digest_of, words_of
from ..players.search import Expectimax, Rollouts
from ..players.team import Team, check_has_partners
from ..runtime.pool import usable_cores
from ..runtime.signals import result_of
from ..solver import Perfect
from ..spec import AgentSpec, Kind, find_checkpoint, parse, team_name
from ..store.checkpoints import Checkpoint
from ..store.run_folder import RunFolder
from .standing import Failure

MAX_AGENTS = 1000
MAX_IDLE_PROCESSES = 32  # A Python entrant takes about 130 MB.
_GRAPH_PROCESS_BYTES, _COPIES_OF_GRAPH = 1.5e9, 6  # The copies are those that loading makes.
_IDLE_SECONDS = 3.0  # Nobody tells a worker that the match is over.

Entrants = Sequence[AgentLike] | Mapping[str, AgentLike]


@dataclass
class Entrant:
    name: str
    agent: Agent | Isolated
    details: dict[str, Any] = field(default_factory=dict)
    concurrency: int = 0  # how many of its choices may wait at once; 0 for an agent on arrays, which takes any batch
    has_memory: bool = False  # This and the next are what an isolated one has told, or done, on starting.
    failure: Failure | None = None
    blind: bool = False  # It is code in a process of its own, whose seeds must not tell the deal. A graph sees none.
    played: str | None = None  # the agent's own name, if the user has given it another

    @property
    def takes_views(self) -> bool:
        return self.concurrency > 0

    @property
    def isolated(self) -> bool:
        return isinstance(self.agent, Isolated)


def admit(
    entrants: Entrants, rules: Rules, deterministic: bool, time_limit: float | None = None, isolate: bool = True,
    forfeit: bool = False,
) -> list[Entrant]:  # fmt: skip
    """All is looked for now, so that a bad name fails before any game.

    Users' code and ONNX graphs are isolated under a time limit, and programs always, unless `isolate` is off. With
    `forfeit`, so is a checkpoint that does not load: it then fails to start, as broken code does.
    """
    admitted: dict[str, Entrant] = {}
    for name, given in named(entrants):
        thing = parse(given) if isinstance(given, str) else given
        if isolate:
            entrant = _placed(thing, rules, deterministic, time_limit, forfeit)
        else:
            entrant = _in_this_process(thing, rules, deterministic)
        entrant.played = entrant.name if name and name != entrant.name else None
        entrant.name = stem = name or entrant.name
        copies = 1
        while entrant.name in admitted:
            copies += 1
            entrant.name = f"{stem} #{copies}"
        admitted[entrant.name] = entrant
    return list(admitted.values())


def named(entrants: Entrants) -> list[tuple[str | None, AgentLike]]:
    """Each agent, with the name that the user has given it."""
    if isinstance(entrants, str | os.PathLike | Team) or not entrants:
        raise AgentError('give a list of agents, such as ["greedy", "random"]')
    listed: list[tuple[str | None, AgentLike]]
    if isinstance(entrants, Mapping):
        listed = [(str(name), entrant) for name, entrant in entrants.items()]
    else:
        listed = [(None, each) for entrant in entrants for each in expanded(entrant)]
    if len(listed) > MAX_AGENTS:
        raise AgentError(f"the arena takes {MAX_AGENTS:,} agents at most, not {len(listed):,}")
    return listed


def expanded(entrant: AgentLike) -> list[AgentLike]:
    """A folder of checkpoints stands for all that it holds, and a folder of seeds for their runs."""
    spec = parse(entrant) if isinstance(entrant, str) else None
    is_path = isinstance(entrant, os.PathLike) or (spec and spec.kind is Kind.PATH and not spec.search)
    inside = RunFolder.agents_at(as_path(entrant)) if is_path else []
    return [*inside] or [entrant]


def _placed(
    thing: AgentLike | AgentSpec, rules: Rules, deterministic: bool, time_limit: float | None, forfeit: bool
) -> Entrant:
    """A team goes where the member that needs most care would."""
    members = _members(thing) or [thing]
    if any(_is_program(each) or (time_limit and _runs_users_code(each)) for each in members):
        return dataclasses.replace(_in_own_process(thing, rules, deterministic, time_limit), blind=True)
    try:
        if time_limit and (size := sum(_graph_size(each, rules) for each in members)):
            entrant = _in_own_process(thing, rules, deterministic, time_limit)
            assert isinstance(entrant.agent, Isolated)
            entrant.agent = dataclasses.replace(entrant.agent, max_bytes=_GRAPH_PROCESS_BYTES + _COPIES_OF_GRAPH * size)
            return entrant
        return _in_this_process(thing, rules, deterministic)
    except AgentError:
        if forfeit and any(map(_path_in, members)):
            return _in_own_process(thing, rules, deterministic, time_limit)
        raise


def _members(thing: object) -> list[Any]:
    """A team's, be it loaded or not. Names are parsed."""
    members = thing.members if isinstance(thing, Team | AgentSpec) else members_of(thing)
    return [parse(member) if isinstance(member, str) else member for member in members]


def _name_before_loading(thing: object, rules: Rules) -> str:
    if isinstance(thing, Team):
        return team_name(*(_name_before_loading(member, rules) for member in _members(thing)))
    return thing.played_in(rules) if isinstance(thing, AgentSpec) else given_name(thing)


def _path_in(thing: object) -> str | None:
    """Of the checkpoint or run that it names, if that exists."""
    if isinstance(thing, os.PathLike):
        return os.fspath(thing) if as_path(thing).exists() else None
    return thing.name if isinstance(thing, AgentSpec) and thing.kind is Kind.PATH else None


def _graph_size(thing: object, rules: Rules) -> int:
    """In bytes, without loading it; 0 if it has none. It warns of other rules, since its own process has only a log."""
    if not (path := _path_in(thing)):
        agent = thing._player if isinstance(thing, Rollouts) else thing
        return len(_pickled(agent)) if isinstance(agent, OnnxAgent) else 0
    checkpoint = Checkpoint.read(file := find_checkpoint(path))
    if checkpoint.architecture.get("name") != OnnxAgent.architecture:
        return 0
    warn_of_other_rules(checkpoint, path, rules)
    return file.stat().st_size


def _is_program(thing: object) -> bool:
    return isinstance(thing, Program) or (isinstance(thing, AgentSpec) and thing.kind is Kind.PROGRAM)


def _runs_users_code(thing: object) -> bool:
    if isinstance(thing, AgentSpec):
        return thing.runs_code
    if has_our_class(thing) and isinstance(thing, Rollouts):
        return _runs_users_code(thing._player)
    if can_act(thing):
        return not (has_our_class(thing) and isinstance(thing, Random | Greedy | Perfect | NetAgent | Expectimax))
    return not (isinstance(thing, os.PathLike) or is_model(thing))


def _in_this_process(thing: AgentLike | AgentSpec, rules: Rules, deterministic: bool) -> Entrant:
    if isinstance(thing, AgentSpec):
        agent: Agent = load_spec(thing, rules, deterministic=deterministic)
    else:
        agent = as_agent(thing, rules) if can_act(thing) else load(thing, rules, deterministic=deterministic)
    return Entrant(name_of(agent), agent, details_of(agent), concurrency_of(agent))


def _in_own_process(
    thing: AgentLike | AgentSpec, rules: Rules, deterministic: bool, time_limit: float | None
) -> Entrant:
    """Without running any of it."""
    name = _name_before_loading(thing, rules)
    if _members(thing):
        check_has_partners(rules, name)
    if isinstance(thing, Program):
        as_agent(thing, rules)
        program = Isolated(tuple(thing.words), rules, deterministic, time_limit, thing.folder)
        return Entrant(name, program, {"fingerprint": thing.source_digest})
    if isinstance(thing, os.PathLike):
        return Entrant(name, Isolated(_pickled(Path(thing)), rules, deterministic, time_limit))
    if not isinstance(thing, AgentSpec):
        source = _pickled(as_agent(thing, rules) if can_act(thing) else thing)
        return Entrant(name, Isolated(source, rules, deterministic, time_limit))
    if thing.kind is Kind.PROGRAM and not thing.search:
        words = tuple(words_of(thing.command))
        isolated = Isolated(words, rules, deterministic, time_limit)
        return Entrant(f"cmd:{thing.command.strip()}", isolated, {"fingerprint": digest_of(words)})
    for each in thing.members or [thing]:
        if each.code:
            each.code.check_file()
    return Entrant(name, Isolated(str(thing), rules, deterministic, time_limit))


def _pickled(thing: object) -> bytes:
    try:
        return cloudpickle.dumps(thing)  # It also takes the classes of a script or a notebook.
    except Exception as error:
        raise AgentError(
            f'cannot send {shown(thing)} to a process of its own; name its code instead, as "file.py:Name": '
            f"{explained(error)}"
        ) from error


# The processes of isolated entrants


class _IdleProcesses:
    """Keeps them from one piece of work to the next."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: OrderedDict[Connection, tuple[str, int]] = OrderedDict()  # with the match and the agent
        self._timers: dict[str, threading.Timer] = {}

    def take(self, match: str, agent: int) -> Connection | None:
        with self._lock:
            self._stop_timer(match)
            for connection, owner in self._idle.items():
                if owner == (match, agent):
                    del self._idle[connection]
                    return connection
        return None

    def keep(self, match: str, agent: int, connection: Connection) -> None:
        with self._lock:
            self._idle[connection] = match, agent
            surplus = [self._idle.popitem(last=False)[0] for _ in range(len(self._idle) - MAX_IDLE_PROCESSES)]
        _close(surplus)

    def close_when_idle(self, match: str) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self.close, [match])
        timer.daemon = True
        with self._lock:
            self._stop_timer(match)
            self._timers[match] = timer
        timer.start()

    def close(self, match: str) -> None:
        with self._lock:
            self._stop_timer(match)
            ended = [connection for connection, owner in self._idle.items() if owner[0] == match]
            for connection in ended:
                del self._idle[connection]
        _close(ended)

    def _stop_timer(self, match: str) -> None:
        if timer := self._timers.pop(match, None):
            timer.cancel()


def start_isolated(entrants: list[Entrant], match: str, forfeit: bool) -> None:
    """Start each isolated entrant, and learn what it is. One that cannot start stops the match, or is withdrawn."""
    connections: list[Connection] = []

    def handshake(number: int) -> None:
        entrant = entrants[number]
        assert isinstance(entrant.agent, Isolated)
        try:
            connections.append(connection := entrant.agent.start())
            about = connection.handshake()
        except Fault as fault:
            entrant.failure = Failure("start", fault.message, fault.traceback, summary=fault.summary)
            if not forfeit:
                raise AgentError(printable(f"{entrant.name} cannot start: {fault}\n{fault.traceback}", True)) from None
            return
        entrant.has_memory, entrant.concurrency = bool(about.get("has_memory")), int(about.get("concurrency", 0))
        entrant.details |= about.get("details", {})
        IDLE_PROCESSES.keep(match, number, connection)

    numbers = [number for number, entrant in enumerate(entrants) if entrant.isolated]
    with ThreadPoolExecutor(min(usable_cores(), 8)) as threads:
        try:
            for started in [threads.submit(handshake, number) for number in numbers]:
                result_of(started)
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            for connection in connections:
                connection.process.abort()
            raise
    for entrant in entrants:
        if failure := entrant.failure:
            warnings.warn(printable(f"{entrant.name} cannot start, and is withdrawn: {failure.message}"), stacklevel=3)


def _close(connections: list[Connection]) -> None:
    """All at once, since each may take a moment to quit."""
    threads = [threading.Thread(target=connection.close, daemon=True) for connection in connections]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


IDLE_PROCESSES = _IdleProcesses()
