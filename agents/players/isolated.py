"""Users' agents in processes of their own. Replies are JSON, never pickles, so none of their code runs here."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import math
import os
import pickle
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from sorry_env import Rules
from sorry_env.internal import Episodes, Event, View, choices_in, derived, listen, members_of
from sorry_env.lowlevel import Array

from ..errors import Fault
from ..runtime import child
from ..runtime.child import Process
from .base import Wrapper, has_our_class
from .bots import BotAgent
from .program import Connection, Program, ProgramConnection
from .search import Expectimax, Rollouts

_COMPILE_SECONDS = 600.0
# -P keeps the working folder from hiding installed packages.
_HOST = [sys.executable, "-P", "-u", "-c", f"from {__package__}.isolated_host import main; main()"]


def blind_seeds(game_numbers: Array, moves: Array) -> Array:
    """They follow from a game's place in the match and the move's number alone, so they tell nothing of the deal."""
    return derived(game_numbers.astype(np.uint64) << np.uint64(32) | moves.astype(np.uint64), 0)


def details_of(agent: object) -> dict[str, Any]:
    """What is known of an agent beside its name. "fingerprint" changes with its weights, its code or its nodes."""
    known = {"deterministic": bool, "digest": str}
    details = {name: value for name, kind in known.items() if isinstance(value := getattr(agent, name, None), kind)}
    notes = getattr(agent, "notes", None)
    steps = notes.get("steps") if isinstance(notes, dict) else None
    return details | ({"steps": steps} if isinstance(steps, int) else {}) | {"fingerprint": _fingerprint(agent)}


def concurrency_of(agent: Any) -> int:
    """How many of its choices may wait at once, if it takes views, as Bots and programs do. Otherwise 0."""
    while isinstance(agent, Wrapper | Rollouts):
        agent = agent.inner if isinstance(agent, Wrapper) else agent._player
    if isinstance(agent, BotAgent | Program):
        return getattr(agent, "concurrency", 1)
    return min(filter(None, map(concurrency_of, members_of(agent))), default=0)


def _fingerprint(agent: object) -> str | None:
    parts = [each for name in ("digest", "source_digest") if isinstance(each := getattr(agent, name, None), str)]
    if members := members_of(agent):
        parts += [str(_fingerprint(member)) for member in members]
    elif isinstance(agent, Expectimax | Rollouts):
        parts += [f"search:{agent.nodes}", str(_fingerprint(getattr(agent, "_player", None)))]
    elif not parts and isinstance(agent, Wrapper):
        return _fingerprint(agent.inner)
    elif not parts and agent is not None:
        chooser = agent._new_bot() if isinstance(agent, BotAgent) else agent
        with contextlib.suppress(OSError, TypeError, SyntaxError):  # Code that was typed in has no source.
            parts = [type(chooser).__name__ if has_our_class(chooser) else inspect.getsource(type(chooser))]
        return hashlib.sha256(parts[0].encode()).hexdigest() if parts else None
    return hashlib.sha256(" ".join(parts).encode()).hexdigest() if len(parts) > 1 else next(iter(parts), None)


@dataclass(frozen=True)
class Isolated:
    """How to start an agent in another process, on any machine that has its files.

    Attributes:
        source: A program's words, a name for `load`, or a pickled object.
    """

    source: tuple[str, ...] | str | bytes
    rules: Rules
    deterministic: bool
    time_limit: float | None
    folder: str = dataclasses.field(default_factory=os.getcwd)
    search_path: tuple[str, ...] = dataclasses.field(default_factory=lambda: tuple(sys.path))
    max_bytes: float = math.inf  # of its process's memory

    def start(self) -> Connection:
        """It is ready after its handshake."""
        if isinstance(self.source, tuple):
            return ProgramConnection(Process(self.source, self.folder), self.rules, self.time_limit)
        return _PythonConnection(Process(_HOST, self.folder, max_bytes=self.max_bytes), self)


class _PythonConnection(Connection):
    def __init__(self, process: Process, agent: Isolated) -> None:
        super().__init__(process, agent.time_limit)
        self._agent, self._takes_views = agent, False
        self._ended: list[int] = []

    def handshake(self) -> dict[str, Any]:
        about = self._ask(self._agent, child.START_SECONDS)
        self._takes_views = bool(about.get("concurrency"))
        return about

    def act(self, observations: Array, masks: Array, seeds: Array, episodes: Episodes | None = None) -> list[int]:
        seen = None
        if episodes and self._takes_views:
            seen = []
            for row, (view, moves) in enumerate(choices_in(episodes, seeds) or ()):
                episode_id = int(episodes.ids[row])
                seen.append((*self._sendable(episode_id, view), moves))
                listen(episodes, row, functools.partial(self._finish, episode_id))
        ended, self._ended = self._ended, []
        request = ("choose", observations.tobytes(), masks.tobytes(), seeds.tobytes(), episodes, seen, ended)
        actions = self._ask(request, self._next_limit()).get("actions")
        if not isinstance(actions, list) or len(actions) != len(seeds):
            raise self._refusal("illegal", "its process replied with something other than its actions")
        return actions

    def forget(self, episode_id: int) -> None:
        self._unsent.forget(episode_id)
        self._ended.append(episode_id)

    def _finish(self, episode_id: int, view: View, returns: tuple[float, ...]) -> None:
        if self.process.usable:
            self._ask(("finish", episode_id, *self._sendable(episode_id, view), returns), self._next_limit())

    def _sendable(self, episode_id: int, view: View) -> tuple[View, tuple[Event, ...]]:
        """The view without what the other side has already, and the events that it lacks."""
        return dataclasses.replace(view, rules=None, _history=None), self._unsent.take(episode_id, view)  # type: ignore[arg-type]

    def _ask(self, request: object, seconds: float | None) -> dict[str, Any]:
        reply = self.process.ask(pickle.dumps(request, pickle.HIGHEST_PROTOCOL), seconds)
        while "compiling" in reply:  # Loading our kernels is not held against it.
            reply = self.process.ask(b"", _COMPILE_SECONDS if reply["compiling"] else seconds)
        if "error" in reply:
            kind = reply.get("kind") if reply.get("kind") in ("exit", "illegal") else "crash"
            texts = (str(reply.get(name, "")) for name in ("error", "traceback", "summary"))
            if not isinstance(reply.get("choices"), list):
                raise self._refusal(str(kind), *texts)
            fault = Fault(str(kind), *texts)
            fault.choices = reply["choices"]
            raise fault
        return reply
