"""The games and reviews that a server keeps, and how new ones begin."""

import dataclasses
import itertools
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from sorry_env import Game, Replay, Rules, SorryError, TimesTable, accuracy
from sorry_env.internal import Recording, UnnamedOperationWarning, as_name, as_path, as_seed, labels, read_rules

from ..coach import Review
from ..spec import BUILT_IN
from . import facts, menu, workers
from .players import Players, caught_warnings
from .storage import Recent, Tables, new_key
from .stored import StoredTable, recording_from
from .table import Seat, Table


class SeatRequest(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    agent: str | None = None  # one that the lobby offers; None for a person
    accuracy: str | None = None  # the text of a saved table


class GameRequest(msgspec.Struct, forbid_unknown_fields=True):
    rules: dict[str, Any] = {}
    seats: list[SeatRequest] = []
    position: str | None = None  # its text, which has rules of its own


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
        self._named = list(agents)
        if folder is None:
            folder = Path(tempfile.mkdtemp(prefix="sorry_tables_"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.tables, self.reviews = Tables(as_path(folder), self._reopen), Recent[Review]()

    def menu(self) -> dict[str, Any]:
        """`command` changes with the command line, whose choices come before what the form remembers."""
        command = json.dumps([self.rules.to_dict(), self._named])
        chosen = {"game": menu.name_of(self.rules), "players": self.rules.players}
        return {"games": menu.games(self.rules), **chosen, "command": command}

    def seats(self, request: GameRequest) -> dict[str, Any]:
        """The seats under these rules, the agents that can play by them, and why the others cannot."""
        rules = self.rules_of(request)
        agents, unfit = self.players.offer(rules)
        offer = {"agents": agents, "unfit": unfit, "usual": next(iter(self._named), "expert"), "about": BUILT_IN}
        return {"game": rules.name, "colors": rules.seat_names, **offer}

    def open(self, request: GameRequest) -> tuple[str, list[str]]:
        """The new table's key, and what its players should know."""
        rules = self.rules_of(request)
        if len(request.seats) != rules.players:
            raise SorryError(f"the game has {rules.players} seats, not {len(request.seats)}")
        sources = [None if seat.agent is None else self.players.source_of(seat.agent) for seat in request.seats]
        rules, notes = _with_saved_facts(rules, request.seats)
        workers.prepare(rules)
        seats = [
            Seat(as_name(seat.name) or as_name(seat.agent or ""), agent, source or "")
            for seat, agent, source in zip(request.seats, self.players.seat(sources, rules), sources, strict=True)
        ]
        if request.position is None:
            return self.tables.add(Table(Recording(rules, self._next_seed()), seats)), notes
        return self.tables.add(Table(self._recording_at(request.position, rules), seats)), notes

    def rematch(self, table: Table) -> str:
        table.expect("over")
        game = table.game
        # Of a team, the seat that made the winning move begins.
        first = game.player if game.player in game.winners else next(iter(game.winners), None)
        if table.is_set_up:
            return self.tables.add(Table(self._recording_at(table.start.to_text(), table.rules), table.seats))
        return self.tables.add(Table(Recording(table.rules, self._next_seed(), first), table.seats))

    def review(self, replay: Replay) -> str:
        return self.reviews.keep(new_key(), self.players.review(replay))

    def listing(self) -> list[dict[str, Any]]:
        """Every table, the one last played first."""
        rows = [
            {"key": key, "time": self.tables.changed_at(key), **self._summary(key)} for key in self.tables.all_keys()
        ]
        return sorted(rows, key=lambda row: -(row["time"] or float("inf")))

    def facts(self, key: str) -> list[dict[str, Any]]:
        """Also of a table that is busy, or whose agents cannot be loaded."""
        stored = self.tables.stored(key)
        workers.prepare(read_rules(stored.start.get("rules")))
        people = [number for number, seat in enumerate(stored.seats) if seat.agent is None]
        return facts.records(stored.play_again(told=0)[0].game, [as_name(seat.name) for seat in stored.seats], people)

    def _summary(self, key: str) -> dict[str, Any]:
        try:
            stored = self.tables.stored(key)
            rules = read_rules(stored.start.get("rules"))
        except SorryError as error:
            return {"problem": f"{key}.json cannot be opened: {error}"}
        return {
            "title": menu.title_of(rules),
            "names": labels(rules, [as_name(seat.name) for seat in stored.seats]),
            "has_facts": isinstance(rules, TimesTable) and any(seat.agent is None for seat in stored.seats),
            **msgspec.structs.asdict(stored.summary),
        }

    def _reopen(self, stored: StoredTable) -> Table:
        rules = read_rules(stored.start.get("rules"))
        workers.prepare(rules)
        return Table.from_stored(stored, self.players.seat([seat.agent for seat in stored.seats], rules))

    def _recording_at(self, text: str, rules: Rules) -> Recording:
        """The position, under rules that may differ from its own in the seats' accuracy."""
        saved = json.loads(Game.from_text(text, self._next_seed(), resolve_chance=False).to_json())
        return recording_from(Game.from_json(json.dumps(saved | {"rules": rules.to_dict()})))

    def rules_of(self, request: GameRequest) -> Rules:
        """What the form cannot show, such as a deck or colours, is kept from the command line where it fits."""
        if request.position is not None:
            return workers.rules_in(request.position)
        rules = menu.read_form(request.rules)
        if rules.name != self.rules.name:
            return rules
        kept = {field.name: getattr(self.rules, field.name) for field in dataclasses.fields(rules)}
        if rules.players != self.rules.players or getattr(rules, "teams", False):
            kept = {name: value for name, value in kept.items() if name not in ("colors", "accuracy")}
        return menu.read_form(kept | request.rules)

    def _next_seed(self) -> int | None:
        return None if self._seeds is None else next(self._seeds) % 2**64


def _with_saved_facts(rules: Rules, seats: Sequence[SeatRequest]) -> tuple[Rules, list[str]]:
    with caught_warnings() as caught:
        tables = {
            number: accuracy.from_json(seat.accuracy, f"{rules.seat_names[number]}'s file of facts", rules=rules)
            for number, seat in enumerate(seats)
            if seat.accuracy is not None
        }
    if isinstance(rules, TimesTable):
        rules = facts.with_accuracy(rules, [number for number, seat in enumerate(seats) if seat.agent is None], tables)
    return rules, [str(warning.message) for warning in caught if warning.category is UnnamedOperationWarning]
