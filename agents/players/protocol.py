"""The messages between a table and an outside program: a JSON object in each line."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import msgspec

from sorry_env import Move, Rules
from sorry_env.internal import Episode, Event, View

FORMAT, VERSION = "sorry-engine", 1
_VIEW = ("seat", "color", "pawns", "hand", "hands", "hand_sizes", "known", "table", "turns")
_MOVE = ("action", "kind", "card", "legs", "bumped", "target", "answer", "text")
_SEED_BITS = 53  # JavaScript's numbers hold no more.


def line_of(message: dict[str, Any]) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def hello(rules: Rules, time_limit: float | None) -> dict[str, Any]:
    return {"type": "hello", "format": FORMAT, "version": VERSION, "rules": rules.to_dict(), "time_limit": time_limit}


def choose(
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


def end(game: int) -> dict[str, Any]:
    return {"type": "end", "game": game}


class UnsentEvents:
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
