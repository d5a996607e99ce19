"""The games and reviews that a server keeps, and the agents that may sit at them."""

import dataclasses
import functools
import secrets
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec

from sorry_env import Replay, Rules, SorryError, TimesTable, accuracy, make_rules
from sorry_env._inputs import as_seed, shown
from sorry_env.replay import Recording, as_name
from sorry_env.rules import read_rules

from ..coach import Coach, Review, review
from ..loading import BUILT_IN, load, trained_rules
from . import menu
from .table import Seat, Table, with_accuracy

MAX_KEPT = 32
_Kept = TypeVar("_Kept")


class GoneError(SorryError):
    """The game or review is not kept."""


class SeatRequest(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    agent: str | None = None  # one that the lobby offers; None for a person
    accuracy: str | None = None  # the text of a saved table


class GameRequest(msgspec.Struct, forbid_unknown_fields=True):
    rules: dict[str, Any]
    seats: list[SeatRequest] = []


class Shelf(Generic[_Kept]):
    """Holds `MAX_KEPT` things under keys that cannot be guessed. The one unused for longest makes room."""

    def __init__(self, what: str) -> None:
        self._what, self._things = what, OrderedDict[str, _Kept]()

    def add(self, thing: _Kept) -> str:
        key = secrets.token_hex(8)
        self._things[key] = thing
        if len(self._things) > MAX_KEPT:
            self._things.popitem(last=False)
        return key

    def __getitem__(self, key: str) -> _Kept:
        if key not in self._things:
            raise GoneError(f"that {self._what} is gone: the server keeps the last {MAX_KEPT}, until it is stopped")
        self._things.move_to_end(key)
        return self._things[key]


class Lobby:
    """`agents` and `coach` are the only paths that are ever loaded: a request can but choose among them."""

    def __init__(
        self, rules: Rules, agents: Sequence[str] = (), seed: int | None = None, coach: str | None = None
    ) -> None:
        self.rules = rules
        self.tables, self.reviews = Shelf[Table]("game"), Shelf[Review]("review")
        self._seed, self._coach = None if seed is None else int(as_seed(seed)), coach
        self.coach = functools.lru_cache(8)(self._new_coach)
        for name in agents:  # A wrong name is told now, and not in the browser.
            load(name, trained_rules(name) or rules)
        if coach:
            self.coach(rules)
        self._named = list(agents)
        self._agents = list(dict.fromkeys([*agents, "expert", "search:expert", *BUILT_IN]))

    def menu(self) -> dict[str, Any]:
        return {"games": menu.games(self.rules), "game": self.rules.name, "players": self.rules.players}

    def seats(self, request: GameRequest) -> dict[str, Any]:
        """The seats under these rules, and the agents that can play by them."""
        rules = self._rules(request)
        agents = [name for name in self._agents if _can_play(name, rules, name in self._named)]
        return {"colors": rules.seat_names, "agents": agents, "about": BUILT_IN}

    def open(self, request: GameRequest) -> str:
        rules = self._rules(request)
        if len(request.seats) != rules.players:
            raise SorryError(f"the game has {rules.players} seats, not {len(request.seats)}")
        if isinstance(rules, TimesTable):
            tables = [seat.accuracy and accuracy.from_json(seat.accuracy) for seat in request.seats]
            rules = with_accuracy(rules, [seat.agent is None for seat in request.seats], tables)
        seats = []
        for seat in request.seats:
            if seat.agent is not None and seat.agent not in self._agents:
                raise SorryError(f"{shown(seat.agent)} is not offered; name it when you start sorry play")
            agent = None if seat.agent is None else load(seat.agent, rules)
            seats.append(Seat(as_name(seat.name) or as_name(seat.agent or ""), agent))
        return self.tables.add(Table(Recording(rules, self._next_seed()), seats))

    def rematch(self, table: Table) -> str:
        table.expect("over")
        game = table.game
        # Of a team, the seat that made the winning move begins.
        first = game.player if game.player in game.winners else next(iter(game.winners), None)
        return self.tables.add(Table(Recording(table.rules, self._next_seed(), first), table.seats))

    def review(self, replay: Replay) -> str:
        return self.reviews.add(review(replay, self.coach(replay.rules)))

    def _rules(self, request: GameRequest) -> Rules:
        """What the form cannot show, such as a deck or colours, is kept from the command line where it fits."""
        rules = read_rules(request.rules)
        if rules.name != self.rules.name:
            return rules
        kept = {field.name: getattr(self.rules, field.name) for field in dataclasses.fields(rules)}
        if rules.players != self.rules.players or getattr(rules, "teams", False):
            kept = {name: value for name, value in kept.items() if name not in ("colors", "accuracy")}
        return make_rules(**kept | request.rules)

    def _next_seed(self) -> int | None:
        seed = self._seed
        self._seed = None if seed is None else (seed + 1) % 2**64
        return seed

    def _new_coach(self, rules: Rules) -> Coach:
        """The command line's coach serves the games that it fits."""
        try:
            return Coach(rules, self._coach)
        except SorryError:
            if rules == self.rules:
                raise
            return Coach(rules)


def _can_play(name: str, rules: Rules, named: bool) -> bool:
    if name == "perfect" and not named and getattr(rules, "pawns", None) != 1:
        return False  # Loading it solves the game, which is quick only with one pawn.
    try:
        with warnings.catch_warnings(action="ignore"):
            load(name, rules)
    except SorryError:
        return False
    return True
