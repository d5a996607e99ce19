"""The entrants' processes, which a worker keeps from one piece of work to the next."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from ..players.program import Conversation

MAX_KEPT = 32  # A Python entrant takes about 130 MB.
_IDLE_SECONDS = 3.0  # Nobody tells a worker that the match is over.


class _Kept:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: OrderedDict[Conversation, tuple[str, int]] = OrderedDict()  # with the match and the agent
        self._timers: dict[str, threading.Timer] = {}

    def take(self, match: str, agent: int) -> Conversation | None:
        with self._lock:
            if timer := self._timers.pop(match, None):
                timer.cancel()
            for talk, owner in self._idle.items():
                if owner == (match, agent):
                    del self._idle[talk]
                    return talk
        return None

    def keep(self, match: str, agent: int, talk: Conversation) -> None:
        with self._lock:
            self._idle[talk] = match, agent
            surplus = [self._idle.popitem(last=False)[0] for _ in range(len(self._idle) - MAX_KEPT)]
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
            ended = [talk for talk, owner in self._idle.items() if owner[0] == match]
            for talk in ended:
                del self._idle[talk]
        _close(ended)


def _close(talks: list[Conversation]) -> None:
    """All at once, since each may take a moment to quit."""
    closers: list[Callable[[], object]] = [talk.process.close for talk in talks]
    threads = [threading.Thread(target=close, daemon=True) for close in closers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


KEPT = _Kept()
