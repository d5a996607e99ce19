"""The program's side of the protocol, played by one of our agents."""

import dataclasses
from typing import Any

import msgspec
import numpy as np

from sorry_env import Game, Rules, SorryError, make_rules
from sorry_env.internal import Episodes, Event, as_choice, decode_text, explained, shown, view_of

from ..loading import load_spec
from ..spec import parse
from .base import BaseAgent
from .program import FORMAT, VERSION, RelayedEpisode, plain_move

MAX_REQUEST_BYTES = 4_000_000
_NO_GAME = -1


class _Seen(msgspec.Struct):
    color: str
    observation: list[float]
    turns: int = 0


class _Position(msgspec.Struct, forbid_unknown_fields=True):
    turn: str
    hands: dict[str, list[str]]
    pawns: dict[str, list[int | str]] | None = None
    discards: list[str] = []
    details: dict[str, Any] = {}


class _Request(msgspec.Struct):
    type: str
    version: int | None = None
    rules: dict[str, Any] = {}
    game: int = _NO_GAME
    seed: int = 0
    view: _Seen | None = None
    position: _Position | None = None
    events: list[Event] = []


class ProtocolServer:
    def __init__(self, name: str, deterministic: bool = True) -> None:
        self._spec, self._deterministic = parse(name), deterministic
        self._agent: BaseAgent | None = None
        self._histories: dict[int, dict[int, list[Event]]] = {}  # by game and seat

    def answer(self, line: bytes) -> dict[str, Any] | None:
        """The reply to a request, if it has one. A bad request gets an "error", and the next is served."""
        echo: dict[str, Any] = {}
        try:
            content = msgspec.json.decode(decode_text(line, "the request", SorryError), type=dict)
            echo = {"id": content["id"]} if "id" in content else {}
            request = msgspec.convert(content, _Request)
            kind = as_choice(request.type, "type", ("hello", "choose", "end"))
            reply = (self._hello, self._choose, self._end)[kind](request)
            return reply and echo | reply
        except (msgspec.DecodeError, RecursionError) as error:
            return echo | {"error": f"the request is damaged: {error}"}
        except Exception as error:
            return echo | {"error": explained(error).encode(errors="backslashreplace").decode()}

    def _hello(self, request: _Request) -> dict[str, Any]:
        self._agent, self._histories = None, {}
        if request.version != VERSION:
            raise SorryError(f"this engine speaks version {VERSION}, not {shown(request.version)}")
        self._agent = load_spec(self._spec, make_rules(**request.rules), deterministic=self._deterministic)
        self._warm_up(self._agent)
        return {"format": FORMAT, "version": VERSION, "name": self._agent.name}

    def _warm_up(self, agent: BaseAgent) -> None:
        """Kernels load, or compile, when they are first called, which must not count against a choice's time."""
        game = Game(agent.rules)
        while len(legal := game.legal_actions()) == 1:
            game.step(legal[0])
        if legal:
            view_of(Game.from_observation(agent.rules, game.observation(), seat=game.turn), 0, None)
            game.legal_moves()
            if not (self._spec.runs_code or self._spec.search):  # Those may remember, or take long.
                agent.move(game)

    def _choose(self, request: _Request) -> dict[str, Any]:
        if not self._agent:
            raise SorryError("say hello first, with the rules")
        game = _game_in(request, self._agent.rules)
        if not (moves := game.legal_moves()):
            raise SorryError("the game is over in this position")
        seats = self._histories.setdefault(request.game, {})
        new, history = game.player not in seats, seats.setdefault(game.player, [])
        history += request.events
        view = view_of(game, request.seed, None)
        if request.view:
            view = dataclasses.replace(view, turns=request.view.turns)  # An observation does not hold it.
        episodes = Episodes(
            *map(np.array, ([request.game], [game.player], [new])), _sources=[RelayedEpisode(view, moves, history)]
        )
        try:
            action = self._agent.act(view.observation[None], game.action_mask()[None], [request.seed], episodes)[0]
        finally:
            self._end(_Request("end"))
        for move in moves:
            if move.action == action:
                return {"action": move.action, "move": plain_move(move)}
        raise SorryError(f"{self._agent.name} chose the illegal action {action}")

    def _end(self, request: _Request) -> None:
        if self._histories.pop(request.game, None) and self._agent:
            self._agent.forget(request.game)


def _game_in(request: _Request, rules: Rules) -> Game:
    if request.view and not request.position:
        return Game.from_observation(rules, request.view.observation, seat=request.view.color)
    if request.view or not (given := request.position):
        raise SorryError('"choose" needs either a "view" or a "position"')
    game = Game.from_position(
        rules, given.pawns, given.turn, given.hands, request.seed, discards=given.discards, **given.details
    )
    if not given.hands.get(game.turn):
        raise SorryError(f'the position\'s "hands" must have the cards of {game.turn}, who is to act')
    return game
