"""What each request does. Bodies come in as bytes, and answers go out as JSON."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from PIL.Image import Image

from sorry_env import CardRevenge, Classic, Replay, SorryError, TimesTable
from sorry_env import _story as story
from sorry_env._inputs import as_int, shown
from sorry_env.drawing import art, png
from sorry_env.drawing.pen import PAINT
from sorry_env.lowlevel import board, revenge
from sorry_env.replay import Step, labels

from ..coach.review import WORST
from . import scene
from .lobby import GameRequest, GoneError, Lobby

_Body = TypeVar("_Body")
_Number = Annotated[int, msgspec.Meta(ge=-(10**9), le=10**9)]
_ART: dict[str, Callable[[], Image]] = {
    Classic.name: lambda: art.board(False, 80),
    TimesTable.name: lambda: art.board(True, 80),
    "big-pawn": lambda: art.pawn("red", 400, face=True),
    **{f"pawn-{color}": functools.partial(art.pawn, color, 128) for color in PAINT},
    **{f"card-{name}": functools.partial(art.card, name, 200) for name in (*board.state.CARD_NAMES, "back")},
    **{
        f"{CardRevenge.name}-{name}": functools.partial(art.card, name, 200, False) for name in revenge.state.CARD_NAMES
    },
}


class StaleError(SorryError):
    """The click was made on an older view."""


class Click(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    number: _Number | None = None  # the action, or the answer


def _read(body: bytes, kind: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise SorryError(f"the request is damaged: {error}") from None


@functools.cache
def picture(name: str) -> bytes:
    if name not in _ART:
        raise GoneError(f"there is no picture {shown(name)}")
    return png(_ART[name]())


def menu(lobby: Lobby, body: bytes) -> Any:
    return lobby.menu()


def seats(lobby: Lobby, body: bytes) -> Any:
    return lobby.seats(_read(body, GameRequest))


def new_game(lobby: Lobby, body: bytes) -> Any:
    return {"key": lobby.open(_read(body, GameRequest))}


def game(lobby: Lobby, body: bytes, key: str) -> Any:
    return lobby.tables[key].view() | {"news": []}


def click(lobby: Lobby, body: bytes, key: str, verb: str) -> Any:
    table, clicked = lobby.tables[key], _read(body, Click)
    if clicked.version != table.version:
        raise StaleError("that click came twice or too late, so it was left out; here is the game as it stands")
    match verb, clicked.number:
        case "advance", None:
            table.advance()
        case "reveal", None:
            table.reveal()
        case "roll", None:
            table.roll()
        case "move", int(action):
            table.move(action)
        case "answer", number:
            table.answer(number)
        case "hint", None:
            table.expect("move")
            coach = lobby.coach(table.rules)
            return {"method": coach.method, "hints": [hint._asdict() for hint in coach.hint(table.game)]}
        case "replay", None:
            return {"file": table.replay().to_json()}
        case "review", None:
            return {"key": lobby.review(table.replay())}
        case "rematch", None:
            return {"key": lobby.rematch(table)}
        case _:
            raise SorryError(f"the request is damaged: {shown(verb)} is not known in that form")
    return table.view()


def new_review(lobby: Lobby, body: bytes) -> Any:
    return {"key": lobby.review(Replay.from_json(body))}


def review(lobby: Lobby, body: bytes, key: str) -> Any:
    result = lobby.reviews[key]
    sides = result.replay.rules.side_of_seat
    worst = [{"event": each.event, "side": sides[each.seat], "words": result.words(each)} for each in result.mistakes]
    return result.to_dict() | {"verdict": result.verdict, "table": result.table(), "worst": worst[:WORST]}


def position(lobby: Lobby, body: bytes, key: str, event: str) -> Any:
    """The game as it stood before one of a review's events, with all hands open and that move's way marked."""
    result = lobby.reviews[key]
    replay = result.replay
    given = int(event) if event.isdecimal() and len(event) < 10 else event
    number = as_int(given, "the event", 0, len(replay.events) - 1)
    before = replay.game(number)
    step = Step(before, replay.events[number], story.after(before, replay.events[number]))
    names = labels(replay.rules, replay.names)
    lines = story.tell(*step, names) or [f"{names[before.player]} stops"]
    shown = scene.scene(before, replay.names, range(replay.rules.players)) | {
        "card": story.card_played(before, step.event)
    }
    mistake = next((result.words(each) for each in result.mistakes if each.event == number), None)
    return {"scene": shown, "lines": lines, "motions": scene.motions(step), "mistake": mistake}
