"""What each request does. Bodies come in as bytes, and answers go out as JSON.

A handler that returns a function is done with its table; the function's slow work then holds nobody up.
"""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from sorry_env import Game, Replay, SorryError
from sorry_env.internal import GAMES, Step, as_int, labels, shown
from sorry_env.internal import story as story

from ..coach.review import WORST
from . import editor, scene, workers
from .lobby import GameRequest, Lobby

_Body = TypeVar("_Body")
_Number = Annotated[int, msgspec.Meta(ge=-(10**9), le=10**9)]


class Call(NamedTuple):
    lobby: Lobby
    body: bytes
    arrived: float  # by time.monotonic
    since: str | None  # the version that the page shows, if it says

    def read(self, kind: type[_Body]) -> _Body:
        try:
            return msgspec.json.decode(self.body, type=kind)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise SorryError(f"the request is damaged: {error}") from None


class StaleError(SorryError):
    """The click was made on an older view."""


class Click(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    number: _Number | None = None  # the action, or the answer


def menu(call: Call) -> Any:
    return call.lobby.menu()


def seats(call: Call) -> Any:
    return call.lobby.seats(call.read(GameRequest))


def games(call: Call) -> Any:
    return {"games": call.lobby.listing(), "folder": str(call.lobby.tables.folder)}


def new_game(call: Call) -> Any:
    key, notes = call.lobby.open(call.read(GameRequest))
    return {"key": key, "notes": notes}


def game(call: Call, key: str) -> Any:
    """Only the version, to a page that is up to date."""
    table = call.lobby.tables[key]
    since = {str(version): version for version in (table.version, table.version - 1)}.get(call.since or "")
    return {"version": since} if since == table.version else table.view(since)


def delete(call: Call, key: str) -> Any:
    call.lobby.tables.delete(key)
    return {}


def facts(call: Call, table: str) -> Any:
    return {"facts": call.lobby.facts(table)}


def click(call: Call, key: str, verb: str) -> Any:
    lobby, table, clicked = call.lobby, call.lobby.tables[key], call.read(Click)
    if clicked.version != table.version:
        raise StaleError("the game has moved on since that click, so it was left out")
    match verb, clicked.number:
        case "advance", None:
            table.advance(call.arrived)
        case "reveal", None:
            table.reveal()
        case "hide", None:
            table.hide()
        case "roll", None:
            table.roll()
        case "move", int(action):
            table.move(action)
        case "answer", number:
            table.answer(number, call.arrived)
        case "hint", None:
            table.expect("move")
            return functools.partial(_hints, lobby, table.game.copy(), [seat.name for seat in table.seats])
        case "replay", None:
            return {"file": table.replay().to_json()}
        case "review", None:
            return functools.partial(_review_key, lobby, table.replay())
        case "rematch", None:
            return {"key": lobby.rematch(table)}
        case _:
            raise SorryError(f"the request is damaged: {shown(verb)} is not known in that form")
    if table.version != clicked.version:
        lobby.tables.save(key, table)
    return table.view(clicked.version)


def _hints(lobby: Lobby, game: Game, names: Sequence[str] = ()) -> dict[str, Any]:
    method, hints = lobby.players.hint(game)
    moves, called = {move.action: move for move in game.legal_moves()}, labels(game.rules, names)
    rows = [
        hint._asdict()
        | {"words": story.move_words(game, move, called), "card": move.card, "motions": scene.ways(game, move)}
        for hint in hints
        for move in [moves[hint.action]]
    ]
    return {"method": method, "hints": rows}


def edit(call: Call) -> Any:
    """A position for the editor: the one in a text, or a first one under some rules."""
    request = call.read(GameRequest)
    text = editor.first_text(call.lobby.rules_of(request)) if request.position is None else request.position
    return editor.read(text)[1]


def hints(call: Call) -> Any:
    game, shown = editor.read(call.read(GameRequest).position or "")
    if shown["obstacle"]:
        raise SorryError(shown["obstacle"])
    return _hints(call.lobby, game)


def _review_key(lobby: Lobby, replay: Replay) -> dict[str, str]:
    return {"key": lobby.review(replay)}


def new_review(call: Call) -> Any:
    for game in GAMES.values():  # Reading a replay plays it, so its game must be ready first.
        if f'"{game.name}"'.encode() in call.body:
            workers.prepare(game())
    return _review_key(call.lobby, Replay.from_json(call.body))


def review(call: Call, review: str) -> Any:
    result = call.lobby.reviews[review]
    sides = result.replay.rules.side_of_seat
    worst = [
        {"event": each.event, "side": sides[each.seat], "words": result.words(each)} for each in result.mistakes[:WORST]
    ]
    return result.to_dict() | {"verdict": result.verdict, "table": result.table(), "worst": worst}


def position(call: Call, review: str, event: str) -> Any:
    """The game before one of a review's events, with all hands open and that move's way marked; or at its "end"."""
    result = call.lobby.reviews[review]
    replay, seats = result.replay, range(result.replay.rules.players)
    if event == "end":
        last = replay.game()
        shown = {"scene": scene.scene(last, replay.names, seats), "text": last.to_text()}
        return shown | {"lines": [result.verdict], "motions": [], "mistake": None}
    given = int(event) if event.isdecimal() and len(event) < 10 else event
    number = as_int(given, "the event", 0, len(replay.events) - 1)
    before = replay.game(number)
    step = Step(before, replay.events[number], story.after(before, replay.events[number]))
    names, move = labels(replay.rules, replay.names), story.move_of(before, step.event)
    lines = story.tell(*step, names, hearer=before.player)
    return {
        "scene": scene.scene(before, replay.names, seats) | {"card": story.card_played(before, step.event)},
        "text": before.to_text(),
        "lines": lines or [f"{names[before.player]}: {story.move_words(before, move, names) if move else step.event}"],
        "motions": scene.ways(before, move) if move and move.legs else scene.motions(step),
        "mistake": next((result.words(each) for each in result.mistakes if each.event == number), None),
    }
