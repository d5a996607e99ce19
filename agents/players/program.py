"""An outside program as an agent, "cmd:PROGRAM ARGS", and the messages that it gets: a JSON object in each line."""

import dataclasses
import functools
import hashlib
import os
import shlex
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from sorry_env import AgentError, Move, Rules
from sorry_env.internal import Episode, Episodes, Event, View, choices_in, listen, shown
from sorry_env.lowlevel import Array

from ..compiled.choices import Choices
from ..errors import Fault
from ..runtime.child import START_SECONDS, Process
from .base import BaseAgent
from .bots import rebuilt_choice

FORMAT, VERSION = "sorry-engine", 1
_VIEW = ("seat", "color", "pawns", "hand", "hands", "hand_sizes", "known", "table", "turns")
_MOVE = ("action", "kind", "card", "legs", "bumped", "target", "answer", "text")
_FIRST_CHOICE_SECONDS = 1.0  # beyond the limit, for what a program loads only when it is needed
_SEED_BITS = 53  # JavaScript's numbers hold no more.


def line_of(message: dict[str, Any]) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def _choose_message(
    number: int, game: int, new: bool, seed: int, view: View, moves: Sequence[Move], events: Sequence[Event]
) -> dict[str, Any]:
    seen = {name: getattr(view, name) for name in _VIEW}
    seen |= {"question": view.question and view.question._asdict(), "observation": view.observation.tolist()}
    return {
        "type": "choose", "id": number, "game": game, "new": new, "seed": seed >> 64 - _SEED_BITS, "view": seen,
        "events": [_event(each) for each in events], "moves": [plain_move(move) for move in moves],
    }  # fmt: skip


def plain_move(move: Move) -> dict[str, Any]:
    return {name: getattr(move, name) for name in _MOVE}


def _event(event: Event) -> dict[str, Any]:
    move = event.move and plain_move(event.move)
    return {"color": event.color, "move": move, "outcome": event.outcome, "text": event.text}


class _UnsentEvents:
    """Hands out each event once for each seat, so that a message does not grow with the game."""

    def __init__(self) -> None:
        self._sent: dict[int, dict[int, int]] = {}  # by episode and seat

    def take(self, episode_id: int, view: View) -> tuple[Event, ...]:
        sent = self._sent.setdefault(episode_id, {})
        before, sent[view.seat] = sent.get(view.seat, 0), len(view.history)
        return view.history[before:]

    def forget(self, episode_id: int) -> None:
        self._sent.pop(episode_id, None)


class RelayedEpisode(Episode):
    """An episode of which only one view is known, and the events up to it."""

    def __init__(self, view: View, moves: list[Move], history: list[Event]) -> None:
        self._choice = dataclasses.replace(view, _history=functools.partial(tuple, tuple(history))), moves

    def choice(self, seed: int) -> tuple[View, list[Move]]:
        return self._choice


def words_of(command: str) -> list[str]:
    """Split as a shell would, with quotes and `~`, but nothing else has a meaning."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise AgentError(f"cannot read the command {shown(command)}: {str(error).lower()}") from None
    if not words or "\0" in command:
        raise AgentError('name a program after "cmd:", as in "cmd:node bot.js"')
    words = [os.path.expanduser(word) for word in words]
    if not shutil.which(words[0]):
        advice = f"; if it is a script, name what runs it, as in cmd:node {words[0]}" * os.path.isfile(words[0])
        raise AgentError(f"cannot run {shown(words[0])}: there is no such program{advice}")
    return words


def digest_of(words: Sequence[str]) -> str:
    """Of the command, and of the files that it names."""
    result = hashlib.sha256(repr(list(words)).encode())
    for word in filter(os.path.isfile, words):
        with Path(word).open("rb") as file:
            result.update(hashlib.file_digest(file, "sha256").digest())
    return result.hexdigest()


class Connection:
    """One life of another process that chooses. A Fault ends it, unless it has `choices`."""

    def __init__(self, process: Process, time_limit: float | None) -> None:
        self.process, self._time_limit, self._asked = process, time_limit, 0
        self._unsent = _UnsentEvents()

    def handshake(self) -> dict[str, Any]:
        """Wait until it is ready. Returns what it tells of itself."""
        raise NotImplementedError

    def act(self, observations: Array, masks: Array, seeds: Array, episodes: Episodes | None = None) -> list[int]:
        raise NotImplementedError

    def forget(self, episode_id: int) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.process.close()

    def _next_limit(self) -> float | None:
        self._asked += 1
        return self._time_limit and self._time_limit + _FIRST_CHOICE_SECONDS * (self._asked == 1)

    def _refusal(self, kind: str, message: str, traceback: str = "", summary: str = "") -> Fault:
        self.process.kill()
        return Fault(kind, message, traceback, summary)


def _failed_choice(kind: str, message: str) -> Fault:
    fault = Fault(kind, message)
    fault.choices = [kind]
    return fault


class ProgramConnection(Connection):
    def __init__(self, process: Process, rules: Rules, time_limit: float | None = None) -> None:
        super().__init__(process, time_limit)
        self._rules, self._begun, self._endings = rules, 0, b""
        self._games: dict[int, int] = {}  # Episodes' ids are too large for JavaScript.

    def handshake(self) -> dict[str, Any]:
        hello = {"type": "hello", "format": FORMAT, "version": VERSION}
        reply = self._ask(hello | {"rules": self._rules.to_dict(), "time_limit": self._time_limit}, START_SECONDS)
        if reply.get("version") != VERSION:
            raise self._refusal("start", f'it must answer hello with {{"version": 1}}, not {shown(reply)}')
        return {"has_memory": True, "concurrency": 1}

    def act(self, observations: Array, masks: Array, seeds: Array, episodes: Episodes | None = None) -> list[int]:
        assert episodes
        for row, episode_id in enumerate(episodes.ids.tolist()):
            listen(episodes, row, functools.partial(self.finish, episode_id))
        rows = zip(episodes.ids.tolist(), episodes.new.tolist(), seeds.tolist(), strict=True)
        return [self.choose(*row, *seen) for row, seen in zip(rows, choices_in(episodes, seeds) or (), strict=True)]

    def choose(
        self, episode_id: int, new: bool, seed: int, view: View, moves: list[Move], has_history: bool = True
    ) -> int:
        if len(moves) == 1:
            return moves[0].action
        if episode_id not in self._games:
            self._games[episode_id] = self._begun = self._begun + 1
        limit, events = self._next_limit(), self._unsent.take(episode_id, view) if has_history else ()
        message = _choose_message(self._asked, self._games[episode_id], new, seed, view, moves, events)
        reply = self._ask(message, limit)
        if reply.get("id") != self._asked:
            raise self._refusal("illegal", f'its reply must have "id": {self._asked}, unlike {shown(reply)}')
        action, legal = reply.get("action"), [move.action for move in moves]
        if type(action) is not int or action not in legal:
            raise _failed_choice("illegal", f'its "action" must be one of {shown(legal)}, not {shown(action)}')
        return action

    def finish(self, episode_id: int, view: View, returns: tuple[float, ...]) -> None:
        self.forget(episode_id, returns)

    def forget(self, episode_id: int, returns: tuple[float, ...] | None = None) -> None:
        self._unsent.forget(episode_id)
        if game := self._games.pop(episode_id, None):  # It goes with the next request, in that one's time.
            self._endings += line_of({"type": "end", "game": game, "returns": returns})

    def close(self) -> None:
        self.process.close(self._endings)

    _dismiss = close  # It may stand in for its agent.

    def _ask(self, message: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        endings, self._endings = self._endings, b""
        reply = self.process.ask(endings + line_of(message), seconds)
        if reply.get("error"):
            refusal = _failed_choice if "id" in message and reply.get("id") == message["id"] else self._refusal
            raise refusal("crash", str(reply["error"])[:2000])
        return reply


class Program(BaseAgent):
    """The program runs while the agent lives. A copy or a pickle starts one of its own when it is first asked."""

    has_memory = True
    time_limit: ClassVar[float | None] = None  # The process of an isolated team or search sets it.

    def __init__(self, command: str, rules: Rules, seed: int | None = 0) -> None:
        super().__init__(rules, f"cmd:{command.strip()}", seed)
        self.words, self.folder = words_of(command), os.getcwd()
        self.source_digest = digest_of(self.words)
        self._lock = threading.RLock()
        self._connection: ProgramConnection | None = None
        self.connection()

    def forget(self, episode_id: int) -> None:
        if self._connection:
            self._connection.forget(episode_id)

    def _finish(self, episode_id: int, view: View, returns: tuple[float, ...]) -> None:
        if self._connection:
            self._connection.finish(episode_id, view, returns)

    def _dismiss(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connection": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock(), _connection=None)

    def connection(self) -> ProgramConnection:
        """With the running program. Its `act` hands seeds on as they are."""
        if not (self._connection and self._connection.process.usable):
            try:
                process = Process(self.words, self.folder, echo=True)
                self._connection = ProgramConnection(process, self.rules, self.time_limit)
                self._connection.handshake()
            except Fault as fault:
                raise AgentError(f"cannot start {self.name}: {fault}") from None
        return self._connection

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> list[int]:
        # The given seeds would give the deal away, so it gets some that follow from what it sees anyway.
        seen, actions = episodes and choices_in(episodes, choices.seeds), []
        with self._lock:
            connection = self.connection()
            for row, mask in enumerate(choices.masks):
                if len(allowed := mask.nonzero()[0]) == 1:
                    actions.append(int(allowed[0]))
                    continue
                view, moves = seen[row] if seen else rebuilt_choice(self.rules, choices, row, episodes)
                seed = int.from_bytes(hashlib.sha256(view.observation.tobytes() + b"%d" % view.turns).digest()[:8])
                episode_id, new = (int(episodes.ids[row]), bool(episodes.new[row])) if episodes else (-1, True)
                if episodes:
                    listen(episodes, row, functools.partial(self._finish, episode_id))
                try:
                    actions.append(connection.choose(episode_id, new, seed, view, moves, has_history=bool(seen)))
                except Fault as fault:
                    vars(fault)["_sorry_row"] = row
                    connection.process.kill()
                    raise
                connection.forget(-1)
        return actions
