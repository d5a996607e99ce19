"""What each request does. Bodies come in as bytes, and answers go out as JSON.

A handler that returns a function is done with its table; the function's slow work then holds nobody up.
"""

import functools
import json
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from sorry_env import Game, Replay, Rules, SorryError, TimesTable
from sorry_env.internal import GAMES, Step, as_int, labels, shown, spec_of, story

from ..coach.advice import repeats
from ..coach.review import WORST
from ..spec import BUILT_IN
from . import form, views, workers
from .lobby import GameRequest, Lobby
from .saved_tables import Tables
from .table import Table, play_again

_Body = TypeVar("_Body")
_Number = Annotated[int, msgspec.Meta(ge=-(10**9), le=10**9)]
_PATIENCE = 3.0  # seconds for which a page's request waits for an agent


class Call(NamedTuple):
    lobby: Lobby
    body: bytes
    arrived: float  # by time.monotonic
    since: str | None  # the version that the page shows, if it says
    screen: str | None = None  # A page names itself anew whenever it opens a game.

    def table(self, key: str) -> Table:
        table = self.lobby.tables[key]
        table.screen = self.screen
        return table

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
    """`command` changes with the command line, whose choices come before what the form remembers."""
    rules = call.lobby.rules
    command = json.dumps([rules.to_dict(), list(call.lobby.players.named)])
    return {"games": form.games(rules), "game": form.name_of(rules), "players": rules.players, "command": command}


def seats(call: Call) -> Any:
    """The seats under these rules, the agents that can play by them, and why the others cannot."""
    players, rules = call.lobby.players, call.lobby.rules_of(call.read(GameRequest))
    agents, unfit = players.offer(rules)
    offer: dict[str, Any] = {
        "agents": agents,
        "unfit": unfit,
        "usual": next(iter(players.named), "expert"),
        "about": BUILT_IN,
    }
    offer["best"] = next(name for name in ("expert", "greedy", "random") if name in agents)
    offer["names"] = {name: players.short_name(name) for name in [*agents, *unfit]}
    offer["notes"] = {name: note for name in agents if (note := players.note_on(name, rules))}
    return {"game": rules.name, "colors": rules.seat_names, **offer}


def games(call: Call) -> Any:
    """Every table, the one last played first."""
    tables = call.lobby.tables
    rows = [{"key": key, "time": tables.changed_at(key), **_summary(tables, key)} for key in tables.all_keys()]
    return {"games": sorted(rows, key=lambda row: -(row["time"] or float("inf"))), "folder": str(tables.folder)}


def _summary(tables: Tables, key: str) -> dict[str, Any]:
    try:
        saved = tables.saved(key)
        rules = saved.rules
    except SorryError as error:
        return {"problem": f"{key}.json cannot be opened: {error}"}
    return {
        "title": form.title_of(rules),
        "names": labels(rules, saved.names),
        "has_facts": isinstance(rules, TimesTable) and bool(saved.people),
        **msgspec.structs.asdict(saved.summary),
    }


def new_game(call: Call) -> Any:
    key, notes = call.lobby.open(call.read(GameRequest))
    return {"key": key, "notes": notes}


def game(call: Call, key: str) -> Any:
    """Only the version, to a page that is up to date."""
    table = call.table(key)
    if call.since == str(table.version):
        return {"version": table.version}
    return table.view(with_news=call.since == str(table.version - 1))


def delete(call: Call, key: str) -> Any:
    call.lobby.tables.delete(key)
    return {}


def facts(call: Call, table: str) -> Any:
    """Also of a table that is busy, or whose agents cannot be loaded."""
    if (playing := call.lobby.tables.in_memory(table)) and playing.clock_runs:
        raise SorryError("the facts hold answers, so they stay closed while a question is open")
    saved = call.lobby.tables.saved(table)
    workers.prepare(saved.rules)
    recording, _ = play_again(saved.first_position(), saved.people, saved.events)
    return {"facts": views.missed_facts(recording.game, saved.names, saved.people)}


def click(call: Call, key: str, verb: str) -> Any:
    lobby, table, clicked = call.lobby, call.table(key), call.read(Click)
    if clicked.version != table.version:
        raise StaleError("the game has moved on since that click, so it was left out")
    match verb, clicked.number:
        case "advance", None:
            table.advance(call.arrived, _PATIENCE if call.screen else None)
        case "random", None:
            table.move_at_random()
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
    if changed := table.version != clicked.version:
        lobby.tables.save(key, table)
    return table.view(with_news=changed)


def _hints(lobby: Lobby, game: Game, names: Sequence[str] = ()) -> dict[str, Any]:
    method, hints = lobby.players.hint(game)
    moves, called = {move.action: move for move in game.legal_moves()}, labels(game.rules, names)
    rows, repeated = [], repeats(game, hints)
    for hint in hints:
        move = moves[hint.action]
        words, motions = story.move_words(game, move, called), views.ways(game, move.legs)
        shown = {"words": words, "card": move.card, "motions": motions, "repeats": hint.action in repeated}
        rows.append(hint._asdict() | shown)
    return {"method": method, "hints": rows}


def edit(call: Call) -> Any:
    """A position for the editor: the one in a text, or a first one under some rules."""
    request = call.read(GameRequest)
    rules = call.lobby.rules_of(request)
    workers.prepare(rules)
    return views.editor(_first_position(rules) if request.position is None or request.rules_only else request.position)


def _first_position(rules: Rules) -> str:
    head = Game(rules, resolve_chance=False).to_text().partition(";")[0]
    text = f"{head}; {rules.seat_names[0].partition('+')[0]} to play"
    return text if spec_of(rules).has_board else f"{text}; top {Game(rules).top_card}"


def hints(call: Call) -> Any:
    text = call.read(GameRequest).position or ""
    workers.prepare(story.rules_in(text))
    game, _, obstacle = story.posed(text)
    if obstacle:
        raise SorryError(obstacle)
    return _hints(call.lobby, game)


def _review_key(lobby: Lobby, replay: Replay) -> dict[str, str]:
    return {"key": lobby.review(replay)}


def new_review(call: Call) -> Any:
    for game in GAMES.values():  # Reading a replay plays it, so its game must be ready first.
        if f'"{game.name}"'.encode() in call.body:
            workers.prepare(game())
    return _review_key(call.lobby, Replay.from_json(call.body))


def review(call: Call, review: str) -> Any:
    result = call.lobby.kept_review(review)
    sides = result.replay.rules.side_of_seat
    worst = [
        {"event": each.event, "side": sides[each.seat], "words": result.words(each)} for each in result.mistakes[:WORST]
    ]
    return result.to_dict() | {"verdict": result.verdict, "table": result.table(), "worst": worst}


def position(call: Call, review: str, event: str) -> Any:
    """The game before one of a review's events, with all hands open and that move's way marked; or at its "end"."""
    result = call.lobby.kept_review(review)
    replay, seats = result.replay, range(result.replay.rules.players)
    if event == "end":
        last = replay.game()
        shown = {"scene": views.scene(last, replay.names, seats), "text": last.to_text()}
        return shown | {"lines": [result.verdict], "motions": [], "mistake": None}
    given = int(event) if event.isdecimal() and len(event) < 10 else event
    number = as_int(given, "the event", 0, len(replay.events) - 1)
    before = replay.game(number)
    step = Step(before, replay.events[number], story.after(before, replay.events[number]))
    names, move = labels(replay.rules, replay.names), story.move_of(before, step.event)
    lines = story.tell(*step, names, hearer=before.player)
    return {
        "scene": views.scene(before, replay.names, seats) | {"card": story.card_played(before, step.event)},
        "text": before.to_text(),
        "lines": lines or [f"{names[before.player]}: {story.move_words(before, move, names) if move else step.event}"],
        "motions": views.ways(before, move.legs) if move and move.legs else views.motions(step),
        "mistake": next((result.words(each) for each in result.mistakes if each.event == number), None),
    }
