"""The far side of `isolated`: the process in which a user's agent runs."""

import dataclasses
import pickle
import sys
import traceback
from typing import Any

import numpy as np

from sorry_env import IllegalActionError, Move, SorryError
from sorry_env.internal import (
    Episodes,
    Event,
    View,
    as_actions,
    can_act,
    episodes_at,
    explained,
    has_memory,
    on_compiling,
)

from ..errors import IllegalMoveError
from ..loading import load
from ..runtime.child import take_standard_streams
from .base import episodes_keyword
from .bots import for_rows
from .isolated import Isolated, concurrency_of, details_of
from .program import Program, RelayedEpisode, line_of

_MAX_TEXT, _MAX_SUMMARY = 6000, 2000  # so that a reply stays within its limit


class _Host:
    def __init__(self, plan: Isolated) -> None:
        sys.path += [folder for folder in plan.search_path if folder not in sys.path]
        Program.time_limit = plan.time_limit
        source = pickle.loads(plan.source) if isinstance(plan.source, bytes) else plan.source
        self._agent: Any = source if can_act(source) else load(source, plan.rules, deterministic=plan.deterministic)  # type: ignore[arg-type]
        self._rules, self._concurrency = plan.rules, concurrency_of(self._agent)
        self._seats: dict[int, dict[int, RelayedEpisode]] = {}  # by episode and seat: what it was last shown

    def about(self) -> dict[str, Any]:
        agent = self._agent
        return {"has_memory": has_memory(agent), "concurrency": self._concurrency, "details": details_of(agent)}

    def choose(
        self, observations: bytes, masks: bytes, seeds: bytes, episodes: Episodes | None,
        seen: list[tuple[View, tuple[Event, ...], list[Move]]] | None, ended: list[int],
    ) -> dict[str, Any]:  # fmt: skip
        for episode_id in ended:
            self._seats.pop(episode_id, None)
            getattr(self._agent, "forget", id)(episode_id)
        if episodes and seen:
            sources = [self._relayed(each, *row) for each, row in zip(episodes.ids.tolist(), seen, strict=True)]
            episodes = dataclasses.replace(episodes, _sources=sources)
        count = len(seeds) // 8
        arrays = (
            np.frombuffer(bytearray(observations), np.float32).reshape(count, -1),
            np.frombuffer(bytearray(masks), np.int8).reshape(count, -1),
            np.frombuffer(bytearray(seeds), np.uint64),
        )
        if count > 1 and not seen:
            return {"actions": as_actions(self._agent.act(*arrays, **episodes_keyword(episodes)), count).tolist()}

        def choice(row: int) -> int | Exception:
            """A row is asked by itself, so that its failure costs no other row its choice."""
            told = episodes_keyword(episodes and episodes_at(episodes, np.array([row])))
            try:
                return int(as_actions(self._agent.act(*(each[row : row + 1] for each in arrays), **told), 1)[0])
            except Exception as error:
                return error

        chosen = for_rows(choice, count, self._concurrency)
        reports = {row: _report(each) for row, each in enumerate(chosen) if isinstance(each, Exception)}
        choices = [reports[row]["kind"] if row in reports else each for row, each in enumerate(chosen)]
        return reports[min(reports)] | {"choices": choices} if reports else {"actions": choices}

    def finish(
        self, episode_id: int, view: View, news: tuple[Event, ...], returns: tuple[float, ...]
    ) -> dict[str, Any]:
        listeners = self._seats[episode_id][view.seat].listeners
        last_view, _ = self._relayed(episode_id, view, news, []).choice(0)
        try:
            for listener in listeners.values():
                listener(last_view, returns)
        except Exception as error:
            return _report(error) | {"choices": []}
        return {}

    def _relayed(self, episode_id: int, view: View, news: tuple[Event, ...], moves: list[Move]) -> RelayedEpisode:
        seats = self._seats.setdefault(episode_id, {})
        earlier = seats[view.seat].choice(0)[0].history if view.seat in seats else ()
        seats[view.seat] = RelayedEpisode(dataclasses.replace(view, rules=self._rules), moves, [*earlier, *news])
        return seats[view.seat]


def main() -> None:
    requests, replies = take_standard_streams()

    def send(reply: dict[str, Any]) -> None:
        replies.write(line_of(reply))
        replies.flush()

    on_compiling(lambda compiling: send({"compiling": compiling}))
    try:
        host = _Host(pickle.load(requests))
        send(host.about())
        while requests.peek(1):
            kind, *arguments = pickle.load(requests)
            send(host.choose(*arguments) if kind == "choose" else host.finish(*arguments))
    except BaseException as error:
        send(_report(error))


def _report(error: BaseException) -> dict[str, Any]:
    """The reply that tells of it. It is also printed, for the entrant's log."""
    illegal = isinstance(error, IllegalActionError) or _is_from_illegal_move(error)
    kind = "exit" if isinstance(error, SystemExit) else "illegal" if illegal else "crash"
    cause = _first_cause(error)
    trace = "" if illegal else _users_traceback(cause)
    print(trace or error, file=sys.stderr)
    summary = f"{type(cause).__name__}: {cause}"[:_MAX_SUMMARY] if trace else ""
    texts = {"error": explained(error), "traceback": trace, "summary": summary}
    return {"kind": kind} | {name: _sendable(text) for name, text in texts.items()}


def _is_from_illegal_move(error: BaseException | None) -> bool:
    """A search passes on its bot's error as the cause of its own."""
    return error is not None and (isinstance(error, IllegalMoveError) or _is_from_illegal_move(error.__cause__))


def _first_cause(error: BaseException) -> BaseException:
    """What lies behind the errors of ours that only passed it on."""
    while isinstance(error, SorryError) and error.__cause__:
        error = error.__cause__
    return error


def _users_traceback(error: BaseException) -> str:
    """From the first frame that is not ours."""
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(("sorry_env.", "sorry_agents.")):
        frames = frames.tb_next
    if not frames and isinstance(error, SorryError):
        return ""
    return "".join(traceback.format_exception(type(error), error, frames))[-_MAX_TEXT:]


def _sendable(text: str) -> str:
    return text[:_MAX_TEXT].encode(errors="backslashreplace").decode()
