"""What the page is sent about a position: the scene, pawns' ways, the editor's draft, and each move's clicks.

A click is "card:NAME", "place:KEY", "button:WORDS" or "tap". The page lights whatever can come next.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sorry_env import Game, Leg, Move, TimesTable, accuracy
from sorry_env.drawing import spots
from sorry_env.drawing.pen import Point
from sorry_env.internal import (
    COLORS,
    Place,
    Step,
    board,
    has_hidden_cards,
    labels,
    questions_of,
    revenge,
    rules_fields,
    spec_of,
    story,
)

from ..coach.advice import Doubt, doubts_about

_OWN_PLACES = ("start", "s1", "s2", "s3", "s4", "s5", "home")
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


def _place_key(color: str, place: Place) -> str:
    """The same for all colours on the track."""
    return f"square {place}" if isinstance(place, int) else f"{color} {place}"


def places() -> list[dict[str, Any]]:
    """Each place once. `slots` are where its pawns stand, and `color` is None on the track."""
    named: list[tuple[str | None, Place]] = [(None, square) for square in range(board.geometry.TRACK)]
    named += [(color, place) for color in COLORS for place in _OWN_PLACES]
    return [
        {
            "key": _place_key(color or "red", place),
            "color": color,
            "place": place,
            "at": spots.at(color or "red", place),
            "slots": [spots.slot(color or "red", place, number) for number in range(4)],
        }
        for color, place in named
    ]


def scene(game: Game, names: Sequence[str], open_seats: Collection[int]) -> dict[str, Any]:
    """Of a hidden hand it has only the size. This is the one place where cards leave the server."""
    rules, table, pawns, scores = game.rules, story.table(game), game.pawns, game.scores
    seats = {color: seat for seat, colors in enumerate(rules.seat_names) for color in colors.split("+")}
    hands, rows = game.hands, []
    for color, hand in hands.items():
        seat = seats[color]
        side = [each for each in hands if rules.side_of_seat[seats[each]] == rules.side_of_seat[seat]]
        has_points = game.over and getattr(rules, "scoring", None) == "points" and color == side[0]
        rows.append(
            {
                "color": color,
                "name": names[seat] or color.capitalize(),
                "home": pawns[color].count("home"),
                "pawns": len(pawns[color]),
                "held": len(hand) if has_hidden_cards(rules) else None,
                "cards": hand if seat in open_seats or not has_hidden_cards(rules) else None,
                "partner": next((each for each in side if each != color), None),
                "points": scores[seat] if has_points else None,  # a team's on its first row
                "acting": color == game.turn and not game.over,
            }
        )
    shown = {"game": rules.name, "players": rows, "pile": table["pile_size"]}
    if not spec_of(rules).has_board:
        return shown | {"top": table["top_card"], "direction": table["direction"]}
    standing = [
        {"color": color, "place": _place_key(color, place), "at": at, "waiting": waiting}
        for color, place, at, waiting in spots.pawns(game)
    ]
    return shown | {
        "cardNote": "being played" if table.get("card_in_play") else None,
        "pawns": standing,
        "spots": {"pile": spots.PILE, "card": spots.CARD},
    }


def motions(step: Step) -> list[dict[str, Any]]:
    """The ways of all pawns that moved in a step, those that were bumped included."""
    return ways(step.before, story.motions(*step))


def ways(game: Game, legs: Sequence[Leg]) -> list[dict[str, Any]]:
    """Each pawn's way from this position, as points on the board."""
    crowds = Counter((color, place) for color, places in game.pawns.items() for place in places)
    traced = []
    for leg in legs:
        color = leg.color
        crowds[color, leg.start] -= 1
        slide = [leg.end] if leg.end != leg.path[-1] else []
        points = [spots.slot(color, place, crowds[color, place]) for place in (*leg.path, *slide)]
        crowds[color, leg.end] += 1
        traced.append(
            {"color": color, "from": _place_key(color, leg.start), "to": _place_key(color, leg.end), "points": points}
        )
    return traced


def editor(text: str) -> dict[str, Any]:
    """A position as the editor holds it: the parts of its text that clicks can change, and the rest as it is.

    Cards that the text leaves to chance stay "?".
    """
    game, hands, obstacle = story.posed(text)
    undealt, rules = Game.from_text(text, resolve_chance=False), game.rules
    has_board, table = spec_of(rules).has_board, story.table(undealt)
    head, *parts = undealt.to_text().split("; ")
    details = [part for part in parts[len(hands) + 1 :] if not part.startswith(("top ", "discards "))]
    draft = {
        "rules": head,
        "turn": game.turn,
        "pawns": game.pawns,
        "hands": hands,
        "top": table.get("top_card"),
        "discards": table["discards"],
        "details": details,
    }
    return {
        "draft": draft,
        "obstacle": obstacle,
        "doubts": [_with_mend(doubt, head, details) for doubt in doubts_about(undealt)],
        "deck": (board if has_board else revenge).state.CARD_NAMES,
        "hand_size": int(rules_fields(rules).hand_size) if has_board else None,
        "scene": scene(undealt, [""] * rules.players, ()),
    }


def _with_mend(doubt: Doubt, rules: str, details: list[str]) -> dict[str, Any]:
    """The mend has the parts of the draft as they are to be."""
    if doubt.opened:
        opened = next((part for part in details if part.startswith("opened ")), "opened")
        details = [*(part for part in details if part != opened), " ".join([opened, *doubt.opened])]
    mend = {"rules": f"{rules} {doubt.rules}".strip(), "details": details}
    return {"words": doubt.words, "offer": doubt.offer, "mend": mend}


def missed_facts(game: Game, names: Sequence[str], people: Sequence[int]) -> list[dict[str, Any]]:
    """Each person's answers in Times Table so far, and the file that holds them."""
    rules, questions = game.rules, questions_of(game.rules)
    if not (questions and isinstance(rules, TimesTable)):
        return []
    fields, result = rules_fields(rules), []
    for seat in people:
        facts = accuracy.merged(game.facts[seat])
        missed = [
            f"{questions.question_text(fields, numbers)} = {questions.solution(fields, numbers)} "
            f"(missed {fact.missed} of {fact.asked})"
            for numbers, fact in facts.items()
            if fact.missed
        ]
        asked = sum(fact.asked for fact in facts.values())
        right = asked - sum(fact.missed for fact in facts.values())
        name, file = labels(rules, names)[seat], accuracy.to_json(facts, names[seat], rules=rules)
        result.append({"name": name, "asked": asked, "right": right, "missed": missed, "file": file})
    return result


def choices(game: Game, names: Sequence[str] = ()) -> dict[str, Any]:
    """The legal moves with their clicks, where their places lie, and what to tell the mover."""
    legal, table = game.legal_moves(), story.table(game)
    phase = table["phase"]
    if not spec_of(game.rules).has_board:
        prompt = _NO_CHOICE.get(legal[0].kind, _PROMPTS[phase]) if len(legal) == 1 else _PROMPTS[phase]
        color = str(table["top_card"]).split()[0]
        if table["slide_binds"] and all(re.fullmatch(rf"{color} \d+", move.card or "") for move in legal):
            prompt = f"That Slide was a player's last card. You hold {color}, so you must play a {color} number card."
        return {
            "moves": [_at_table(game, move, names or game.rules.seat_names) for move in legal],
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


def _at_table(game: Game, move: Move, names: Sequence[str]) -> dict[str, Any]:
    words = story.move_words(game, move, names)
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
    places |= {_place_key(*stop): spots.at(*stop) for stop in stops}
    return shown | {
        "clicks": [[*clicks, *(f"place:{_place_key(*stop)}" for stop in stops)]],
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
