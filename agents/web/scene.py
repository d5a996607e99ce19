"""A position as the page shows it."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sorry_env import Game
from sorry_env import _story as story
from sorry_env.drawing import spots
from sorry_env.lowlevel import has_hidden_cards, spec_of
from sorry_env.replay import Step

from .clicks import place_key


def scene(game: Game, names: Sequence[str], open_seats: Collection[int]) -> dict[str, Any]:
    """Of a hidden hand it has only the size. This is the one place where cards leave the server."""
    rules, table, pawns, scores = game.rules, story.table(game), game.pawns, game.scores
    rows = []
    for color, hand in game.hands.items():
        seat = next(seat for seat, colors in enumerate(rules.seat_names) if color in colors)
        rows.append(
            {
                "color": color,
                "name": names[seat] or color.capitalize(),
                "home": pawns[color].count("home"),
                "pawns": len(pawns[color]),
                "held": len(hand) if has_hidden_cards(rules) else None,
                "cards": hand if seat in open_seats or not has_hidden_cards(rules) else None,
                "points": scores[seat] if game.over and getattr(rules, "scoring", None) == "points" else None,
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
    return shown | {"pawns": standing, "spots": {"pile": spots.PILE, "card": spots.CARD}}


def motions(step: Step) -> list[dict[str, Any]]:
    """Each pawn's way as points on the board."""
    crowds = Counter((color, place) for color, places in step.before.pawns.items() for place in places)
    ways = []
    for leg in story.motions(*step):
        color = leg.color
        crowds[color, leg.start] -= 1
        slide = [leg.end] if leg.end != leg.path[-1] else []
        points = [spots.slot(color, place, crowds[color, place]) for place in (*leg.path, *slide)]
        crowds[color, leg.end] += 1
        ways.append(
            {"color": color, "from": place_key(color, leg.start), "to": place_key(color, leg.end), "points": points}
        )
    return ways
