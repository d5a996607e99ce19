"""The series of clicks that make each legal move.

A click is "card:NAME", "place:KEY", "button:WORDS" or "tap". The page lights whatever can come next.
"""

from typing import Any

from sorry_env import CardRevenge, Game, story
from sorry_env.board import actions
from sorry_env.board.geometry import on_track
from sorry_env.board.state import TRADE
from sorry_env.core.records import COLORS
from sorry_env.drawing import spots
from sorry_env.drawing.pen import Point
from sorry_env.revenge import state as revenge
from sorry_env.words.board import place_name

_PROMPTS = {
    revenge.TURN: "Play a lit card.",
    revenge.GIVEN: "You may play a card that you just got.",
    revenge.RUN: "Go on with the run, or stop.",
    revenge.SLIDE: "Play a card of the Slide's colour.",
    revenge.MORE_SLIDE: "Play more of that colour, or stop.",
    revenge.AGAIN: "You may take another turn.",
    revenge.SWAP: "You may swap hands.",
    revenge.AIM: "Choose who must tap the Pawn.",
    revenge.GIVE_TO: "Choose who gets your cards.",
    revenge.GIVE: "Choose a card to give away.",
    revenge.TAKE_FROM: "Choose whom to take a card from.",
    revenge.PLAY_ANY: "Play any one card.",
}


def place_key(color: int, place: int) -> str:
    """The same for all colours on the track."""
    return f"square {place_name(color, place)}" if on_track(place) else f"{COLORS[color]} {place_name(color, place)}"


def choices(game: Game) -> dict[str, Any]:
    """The legal moves with their clicks, where their places lie, and what to tell the mover."""
    if isinstance(game.rules, CardRevenge):
        moves = [_at_table(game, action) for action in game.legal_actions()]
        stuck = game.legal_actions() == [revenge.TAP]
        prompt = "No card fits. Tap the Big Red Pawn!" if stuck else _PROMPTS[game._records[0].phase]
        if game.legal_actions() == [revenge.STOP]:
            prompt = "None of your new cards fits."
        return {"moves": moves, "places": {}, "prompt": prompt}
    places: dict[str, Point] = {}
    moves = [_on_board(game, action, places) for action in game.legal_actions()]
    _add_targets_first(moves)
    state, rules = game._records
    if state.phase == TRADE:
        prompt = "Choose a card to trade, or keep your hand."
    elif not places:
        prompt = "No pawn can move. Choose a card to discard." if rules.hand_size else "No pawn can move."
    else:
        prompt = "Choose a lit card." if rules.hand_size else ""
    return {"moves": moves, "places": places, "prompt": prompt}


def _at_table(game: Game, action: int) -> dict[str, Any]:
    words = game.describe(action)
    if action < revenge.FIRST_CHOICE:
        click = f"card:{words.partition(' ')[2]}"
    else:
        click = "tap" if action == revenge.TAP else f"button:{words.capitalize()}"
    return {"action": action, "words": words, "clicks": [[click]]}


def _on_board(game: Game, action: int, places: dict[str, Point]) -> dict[str, Any]:
    (state, rules), words = game._records, game.describe(action)
    move: dict[str, Any] = {"action": action, "words": words, "split": False}
    card, _, deed = words.partition(": ")
    if not deed:
        return move | {"clicks": [["button:Keep my hand"]]}
    clicks = [f"card:{card}"] if rules.hand_size else []
    legs = [] if state.phase == TRADE else story.legs(game, action)
    if not legs:
        return move | {"clicks": [[*clicks, f"button:{deed.capitalize()}"]]}
    stops = [(legs[0].color, legs[0].path[0]), (legs[0].color, legs[0].path[-1])]
    if actions.MEANING[int(rules.teams), action, actions.KIND] == actions.SPLIT:
        move["split"] = True
        stops.append((legs[1].color, legs[1].path[0]))  # asked for only if several pawns could take the rest
    places |= {place_key(*stop): spots.center(*stop) for stop in stops}
    return move | {
        "clicks": [[*clicks, *(f"place:{place_key(*stop)}" for stop in stops)]],
        "card": card,
        "steps": len(legs[0].path) - 1,
    }


def _add_targets_first(moves: list[dict[str, Any]]) -> None:
    """A whole move may begin with a click on its target too, unless that click would choose a pawn there."""
    pawn_moves = [move for move in moves if "card" in move]
    origins = {(move["card"], move["clicks"][0][-2 - move["split"]]) for move in pawn_moves}
    for move in (move for move in pawn_moves if not move["split"]):
        *card, origin, target = move["clicks"][0]
        if (move["card"], target) not in origins:
            move["clicks"].append([*card, target, origin])
