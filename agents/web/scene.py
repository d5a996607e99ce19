"""A position as the page shows it."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sorry_env import Game, Leg, Move
from sorry_env.drawing import spots
from sorry_env.internal import Step, has_hidden_cards, spec_of
from sorry_env.internal import story as story

from .clicks import place_key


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
        {"color": color, "place": place_key(color, place), "at": at, "waiting": waiting}
        for color, place, at, waiting in spots.pawns(game)
    ]
    return shown | {
        "cardNote": "being played" if table.get("card_in_play") else None,
        "pawns": standing,
        "spots": {"pile": spots.PILE, "card": spots.CARD},
    }


def motions(step: Step) -> list[dict[str, Any]]:
    """Each pawn's way as points on the board."""
    return _traced(step.before, story.motions(*step))


def ways(game: Game, move: Move) -> list[dict[str, Any]]:
    """The same for a move that is not made yet, without the pawns that it would bump."""
    return _traced(game, move.legs)


def _traced(game: Game, legs: Sequence[Leg]) -> list[dict[str, Any]]:
    crowds = Counter((color, place) for color, places in game.pawns.items() for place in places)
    traced = []
    for leg in legs:
        color = leg.color
        crowds[color, leg.start] -= 1
        slide = [leg.end] if leg.end != leg.path[-1] else []
        points = [spots.slot(color, place, crowds[color, place]) for place in (*leg.path, *slide)]
        crowds[color, leg.end] += 1
        traced.append(
            {"color": color, "from": place_key(color, leg.start), "to": place_key(color, leg.end), "points": points}
        )
    return traced
