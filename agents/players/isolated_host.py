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
    explained,
    has_memory,
    members_of,
    on_compiling,
)

from ..errors import IllegalMoveError
from ..loading import load
from ..runtime.child import take_standard_streams
from .base import Wrapper
from .bots import BotAgent
from .isolated import Isolated, details_of
from .program import Program, RelayedEpisode, line_of

_MAX_TEXT, _MAX_SUMMARY = 6000, 2000  # so that a reply stays within its limit


class _Host:
    def __init__(self, plan: Isolated) -> None:
        sys.path += [folder for folder in plan.search_path if folder not in sys.path]
        Program.time_limit = plan.time_limit
        source = pickle.loads(plan.source) if isinstance(plan.source, bytes) else plan.source
        self._agent: Any = source if can_act(source) else load(source, plan.rules, deterministic=plan.deterministic)  # type: ignore[arg-type]
        self._rules = plan.rules
        self._histories: dict[int, dict[int, list[Event]]] = {}  # by episode and seat

    def about(self) -> dict[str, Any]:
        agent = self._agent
        return {"has_memory": has_memory(agent), "takes_views": _takes_views(agent), "details": details_of(agent)}

    def answer(
        self, observations: bytes, masks: bytes, seeds: bytes, episodes: Episodes | None,
        seen: list[tuple[View, list[Move], tuple[Event, ...]]] | None, ended: list[int],
    ) -> dict[str, Any]:  # fmt: skip
        for episode_id in ended:
            self._histories.pop(episode_id, None)
            getattr(self._agent, "forget", id)(episode_id)
        if episodes and seen:
            sources = [self._relayed(each, *row) for each, row in zip(episodes.ids.tolist(), seen, strict=True)]
            episodes = dataclasses.replace(episodes, _sources=sources)
        rows = len(seeds) // 8
        actions = self._agent.act(
            np.frombuffer(bytearray(observations), np.float32).reshape(rows, -1),
            np.frombuffer(bytearray(masks), np.int8).reshape(rows, -1),
            np.frombuffer(bytearray(seeds), np.uint64),
            **({"episodes": episodes} if episodes else {}),
        )
        return {"actions": as_actions(actions, rows).tolist()}

    def _relayed(self, episode_id: int, view: View, moves: list[Move], news: tuple[Event, ...]) -> RelayedEpisode:
        history = self._histories.setdefault(episode_id, {}).setdefault(view.seat, [])
        history += news
        return RelayedEpisode(dataclasses.replace(view, rules=self._rules), moves, history)


def _takes_views(agent: Any) -> bool:
    while isinstance(agent, Wrapper) or hasattr(agent, "_player"):
        agent = agent.inner if isinstance(agent, Wrapper) else agent._player
    return isinstance(agent, BotAgent | Program) or any(map(_takes_views, members_of(agent)))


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
            send(host.answer(*pickle.load(requests)))
    except BaseException as error:
        illegal = isinstance(error, IllegalActionError) or _is_from_illegal_move(error)
        kind = "exit" if isinstance(error, SystemExit) else "illegal" if illegal else "crash"
        cause = _first_cause(error)
        trace = "" if illegal else _users_traceback(cause)
        print(trace or error, file=sys.stderr)
        summary = f"{type(cause).__name__}: {cause}"[:_MAX_SUMMARY] if trace else ""
        texts = {"error": explained(error), "traceback": trace, "summary": summary}
        send({"kind": kind} | {name: _sendable(text) for name, text in texts.items()})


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
