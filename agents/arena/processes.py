"""Isolated entrants' processes: starting them, and keeping them from one piece of work to the next."""

import threading
import warnings
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

from sorry_env import AgentError
from sorry_env.internal import printable

from ..errors import Fault
from ..players.isolated import Isolated
from ..players.program import Connection
from ..runtime.pool import usable_cores
from .entrants import Entrant

MAX_IDLE_PROCESSES = 32  # A Python entrant takes about 130 MB.
_IDLE_SECONDS = 3.0  # Nobody tells a worker that the match is over.


class _IdleProcesses:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: OrderedDict[Connection, tuple[str, int]] = OrderedDict()  # with the match and the agent
        self._timers: dict[str, threading.Timer] = {}

    def take(self, match: str, agent: int) -> Connection | None:
        with self._lock:
            if timer := self._timers.pop(match, None):
                timer.cancel()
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
            if earlier := self._timers.get(match):
                earlier.cancel()
            self._timers[match] = timer
        timer.start()

    def close(self, match: str) -> None:
        with self._lock:
            if timer := self._timers.pop(match, None):
                timer.cancel()
            ended = [connection for connection, owner in self._idle.items() if owner[0] == match]
            for connection in ended:
                del self._idle[connection]
        _close(ended)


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
            entrant.fault = Fault("start", fault.message, fault.traceback)
            if not forfeit:
                raise AgentError(printable(f"{entrant.name} cannot start: {fault}\n{fault.traceback}", True)) from None
            return
        entrant.has_memory, entrant.takes_views = bool(about.get("has_memory")), bool(about.get("takes_views"))
        entrant.details |= about.get("details", {})
        IDLE_PROCESSES.keep(match, number, connection)

    numbers = [number for number, entrant in enumerate(entrants) if entrant.isolated]
    with ThreadPoolExecutor(min(usable_cores(), 8)) as threads:
        try:
            list(threads.map(handshake, numbers))
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            for connection in connections:
                connection.process.abort()
            raise
    for entrant in entrants:
        if entrant.fault:
            warnings.warn(printable(f"{entrant.name} cannot start, and is withdrawn: {entrant.fault}"), stacklevel=3)


def _close(connections: list[Connection]) -> None:
    """All at once, since each may take a moment to quit."""
    threads = [threading.Thread(target=connection.process.close, daemon=True) for connection in connections]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


IDLE_PROCESSES = _IdleProcesses()
