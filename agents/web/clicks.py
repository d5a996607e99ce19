"""The series of clicks that make each legal move.

A click is "card:NAME", "place:KEY", "button:WORDS" or "tap". The page lights whatever can come next.
"""

from collections.abc import Sequence
from typing import Any

from sorry_env import Game, Move
from sorry_env.drawing import spots
from sorry_env.drawing.pen import Point
from sorry_env.internal import Place, has_hidden_cards, spec_of
from sorry_env.internal import story as story

_PROMPTS = {  # by Card Revenge's phase
    "turn": "Play a lit card.",
    "given cards": "You may play a lit card.",
    "run": "Go on with the run, or stop.",
    "slide": "Play a card of the Slide's colour.",
    "more slide": "Play more of that colour, or stop.",
    "again": "You may take another turn.",
    "swap": "You may swap hands.",
    "sorry": "Choose who must tap the Pawn.",
    "give to": "Choose who gets your cards.",
    "give": "Choose a card to give away.",
    "take from": "Choose whom to take a card from.",
    "play any": "Play any one card.",
}
_NO_CHOICE = {"tap": "No card fits. Tap the Big Red Pawn!", "decline": "None of your new cards fits."}


def place_key(color: str, place: Place) -> str:
    """The same for all colours on the track."""
    return f"square {place}" if isinstance(place, int) else f"{color} {place}"


def choices(game: Game, labels: Sequence[str] = ()) -> dict[str, Any]:
    """The legal moves with their clicks, where their places lie, and what to tell the mover."""
    legal, phase = game.legal_moves(), story.table(game)["phase"]
    if not spec_of(game.rules).has_board:
        prompt = _NO_CHOICE.get(legal[0].kind, _PROMPTS[phase]) if len(legal) == 1 else _PROMPTS[phase]
        return {
            "moves": [_at_table(game, move, labels or game.rules.seat_names) for move in legal],
            "places": {},
            "prompt": prompt,
        }
    places: dict[str, Point] = {}
    from_hand = has_hidden_cards(game.rules)
    moves = [_on_board(move, from_hand, places) for move in legal]
    _add_targets_first(moves)
    if phase == "trade":
        prompt = "Choose a card to trade, or keep your hand."
    elif not places:
        prompt = "No pawn can move. Choose a card to discard." if from_hand else "No pawn can move."
    else:
        prompt = "Choose a lit card." if from_hand else ""
    return {"moves": moves, "places": places, "prompt": prompt, "option": _option(legal)}


def _option(legal: list[Move]) -> str | None:
    """What to say where a pawn can move, but need not."""
    way_out = next((move.kind for move in legal if move.kind in ("pass", "discard")), None)
    kinds = {move.kind for move in legal if move.legs}
    if not (way_out and kinds):
        return None
    return f"{'The switch is optional' if kinds == {'switch'} else 'You need not move'}: you may {way_out} instead."


def _at_table(game: Game, move: Move, labels: Sequence[str]) -> dict[str, Any]:
    words = story.move_words(game, move, labels)
    click = (
        f"card:{move.card}" if move.card else "tap" if move.kind == "tap" else f"button:{words[0].upper()}{words[1:]}"
    )
    return {"action": move.action, "words": words, "clicks": [[click]]}


def _on_board(move: Move, from_hand: bool, places: dict[str, Point]) -> dict[str, Any]:
    shown = {"action": move.action, "words": str(move), "split": move.kind == "split"}
    if move.kind == "keep":
        return shown | {"clicks": [["button:Keep my hand"]]}
    clicks = [f"card:{move.card}"] if from_hand else []
    if not move.legs:
        return shown | {"clicks": [[*clicks, f"button:{move.kind.capitalize()}"]]}
    first = move.legs[0]
    stops = [(first.color, first.start), (first.color, first.path[-1])]
    if move.kind == "split":
        stops.append((move.legs[1].color, move.legs[1].start))  # asked for only if several pawns could take the rest
    places |= {place_key(*stop): spots.at(*stop) for stop in stops}
    return shown | {
        "clicks": [[*clicks, *(f"place:{place_key(*stop)}" for stop in stops)]],
        "card": move.card,
        "steps": len(first.path) - 1,
    }


def _add_targets_first(moves: list[dict[str, Any]]) -> None:
    """A whole move may begin with a click on its target too, unless that click would choose a pawn there."""
    pawn_moves = [move for move in moves if "card" in move]
    origins = {(move["card"], move["clicks"][0][-2 - move["split"]]) for move in pawn_moves}
    for move in (move for move in pawn_moves if not move["split"]):
        *card, origin, target = move["clicks"][0]
        if (move["card"], target) not in origins:
            move["clicks"].append([*card, target, origin])
