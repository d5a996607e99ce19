"""The games and reviews that a server keeps, and how new ones begin."""

import dataclasses
import itertools
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sorry_env import Agent, Game, Replay, Rules, SorryError, TimesTable, accuracy
from sorry_env.internal import UnnamedOperationWarning, as_name, as_path, as_seed, story

from ..coach import Review
from ..store.saved_table import SavedTable
from . import form, workers
from .players import Players, caught_warnings
from .saved_tables import MAX_KEPT, GoneError, Recent, Tables, new_key
from .table import Seat, Table


class SeatRequest(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    agent: str | None = None  # one that the lobby offers; None for a person
    accuracy: str | None = None  # the text of a file of facts


class GameRequest(msgspec.Struct, forbid_unknown_fields=True):
    rules: dict[str, Any] = {}
    seats: list[SeatRequest] = []
    position: str | None = None  # its text, which has rules of its own
    rules_only: bool = False  # For the editor: a first position under the text's rules, whatever else it says.


class Lobby:
    """The state of a server.

    Args:
        rules: Those with which the form begins.
        agents: Names to offer beside the built-in ones. Only these and the coach may be code.
        seed: That of the first game; each next game has the next. By default they are new ones.
        coach: Who gives hints and reviews. By default the best net that is shipped for each game's rules.
        folder: Where the tables are kept. By default a temporary one.
    """

    def __init__(
        self, rules: Rules, agents: Sequence[str] = (), seed: int | None = None, coach: str | None = None,
        folder: str | os.PathLike[str] | None = None,
    ) -> None:  # fmt: skip
        self.rules, self.players = rules, Players(rules, agents, coach)
        self._seeds = None if seed is None else itertools.count(int(as_seed(seed)))
        if folder is None:
            folder = Path(tempfile.mkdtemp(prefix="sorry_tables_"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.tables, self._reviews = Tables(as_path(folder), self._reopen), Recent[Review]()

    def open(self, request: GameRequest) -> tuple[str, list[str]]:
        """The new table's key, and what its players should know."""
        rules = self.rules_of(request)
        if len(request.seats) != rules.players:
            raise SorryError(f"the game has {rules.players} seats, not {len(request.seats)}")
        names = [as_name(seat.name) or self.players.short_name(seat.agent or "") for seat in request.seats]
        sources = [None if seat.agent is None else self.players.source_of(seat.agent) for seat in request.seats]
        rules, notes = _with_saved_facts(rules, request.seats)
        seats = self._seats(names, sources, rules)
        return self.tables.add(Table(self._start(rules, request.position), seats)), notes

    def rematch(self, table: Table) -> str:
        table.expect("over")
        game = table.game
        # Of a team, the seat that made the winning move begins.
        first = game.player if game.player in game.winners else next(iter(game.winners), None)
        position = table.start.to_text() if table.is_set_up else None
        seats = table.seats
        if any(seat.source and not seat.agent for seat in seats):
            seats = self._seats([seat.name for seat in seats], [seat.source for seat in seats], table.rules)
        return self.tables.add(Table(self._start(table.rules, position, first), seats))

    def review(self, replay: Replay) -> str:
        """The key by which `kept_review` gives it."""
        key = new_key()
        self._reviews.keep(key, self.players.review(replay))
        return key

    def kept_review(self, key: str) -> Review:
        if (review := self._reviews.get(key)) is None:
            raise GoneError(f"that review is gone: the server keeps the last {MAX_KEPT}, until it is stopped")
        return review

    def rules_of(self, request: GameRequest) -> Rules:
        """What the form cannot show, such as a deck or colours, is kept from the command line where it fits."""
        if request.position is not None:
            return story.rules_in(request.position)
        rules = form.read(request.rules)
        if rules.name != self.rules.name:
            return rules
        kept = {field.name: getattr(self.rules, field.name) for field in dataclasses.fields(rules)}
        if rules.players != self.rules.players or getattr(rules, "teams", False):
            kept = {name: value for name, value in kept.items() if name not in ("colors", "accuracy")}
        return form.read(kept | request.rules)

    def _reopen(self, saved: SavedTable) -> Table:
        sources, finished = [seat.agent for seat in saved.seats], saved.summary.outcome is not None
        seats = self._seats(saved.names, sources, saved.rules, with_agents=not finished)
        table = Table(saved.first_position(), seats, saved.events, saved.late)
        table.version = saved.changes + 1
        return table

    def _seats(
        self, names: Sequence[str], sources: Sequence[str | None], rules: Rules, with_agents: bool = True
    ) -> list[Seat]:
        """Each agent is loaded once, however many seats it has."""
        workers.prepare(rules)
        loaded = [source for source in set(sources) if source is not None and with_agents]
        agents: dict[Any, Agent] = {source: self.players.load(source, rules) for source in loaded}
        notes: dict[Any, str] = {source: self.players.note_on(source, rules) for source in loaded}
        return [
            Seat(name, agents.get(source), source, notes.get(source, ""))
            for name, source in zip(names, sources, strict=True)
        ]

    def _start(self, rules: Rules, position: str | None, first: int | None = None) -> Game:
        """A game before its deal; or a position, under rules that may differ from its own in the seats' accuracy."""
        seed = None if self._seeds is None else next(self._seeds) % 2**64
        if position is None:
            return Game(rules, seed, first, resolve_chance=False)
        saved = json.loads(Game.from_text(position, seed, resolve_chance=False).to_json())
        return Game.from_json(json.dumps(saved | {"rules": rules.to_dict()}))


def _with_saved_facts(rules: Rules, seats: Sequence[SeatRequest]) -> tuple[Rules, list[str]]:
    with caught_warnings() as caught:
        tables = {
            number: accuracy.from_json(seat.accuracy, f"{rules.seat_names[number]}'s file of facts", rules=rules)
            for number, seat in enumerate(seats)
            if seat.accuracy is not None
        }
    if isinstance(rules, TimesTable):
        rules = _with_accuracy(rules, [number for number, seat in enumerate(seats) if seat.agent is None], tables)
    return rules, [str(warning.message) for warning in caught if warning.category is UnnamedOperationWarning]


def _with_accuracy(rules: TimesTable, people: Sequence[int], tables: Mapping[int, Any]) -> TimesTable:
    """The rules with seats' own tables. Where a person sits, both a hit and a miss must be possible."""
    given = rules.accuracy if isinstance(rules.accuracy, tuple) else (rules.accuracy,) * rules.players
    entries = [tables.get(seat, entry) for seat, entry in enumerate(given)]
    entries = [np.clip(entry, 0.01, 0.99).tolist() if seat in people else entry for seat, entry in enumerate(entries)]
    return rules if entries == list(given) else dataclasses.replace(rules, accuracy=tuple(entries))
