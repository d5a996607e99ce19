"""A position as the page shows it."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sorry_env import CardRevenge, Classic, Game, Rules, story
from sorry_env.core.records import COLORS
from sorry_env.drawing import spots
from sorry_env.replay import Step

from .clicks import place_key


def has_secrets(rules: Rules) -> bool:
    return not (isinstance(rules, Classic) and rules.hand_size == 0)


def scene(game: Game, names: Sequence[str], open_seats: Collection[int]) -> dict[str, Any]:
    """Of a hidden hand it has only the size. This is the one place where cards leave the server."""
    rules, state, pawns, scores = game.rules, game._records[0], game.pawns, game.scores
    rows = []
    for color, hand in game.hands.items():
        seat = next(seat for seat, colors in enumerate(rules.seat_names) if color in colors)
        rows.append(
            {
                "color": color,
                "name": names[seat] or color.capitalize(),
                "home": pawns[color].count("home"),
                "pawns": len(pawns[color]),
                "held": len(hand) if has_secrets(rules) else None,
                "cards": hand if seat in open_seats or not has_secrets(rules) else None,
                "points": scores[seat] if game.over and getattr(rules, "scoring", None) == "points" else None,
                "acting": color == game.turn and not game.over,
            }
        )
    shown = {"game": rules.name, "players": rows, "pile": int(state.pile_size)}
    if isinstance(rules, CardRevenge):
        return shown | {"top": game.top_card, "direction": "anticlockwise" if state.reversed else "clockwise"}
    standing = [
        {"color": color, "place": place_key(COLORS.index(color), place), "at": at, "waiting": waiting}
        for color, place, at, waiting in spots.pawns(game)
    ]
    return shown | {"pawns": standing, "spots": {"pile": spots.PILE, "card": spots.CARD}}


def card_played(step: Step) -> str | None:
    if not story.plays_card_on_board(step.before, step.event):
        return None
    return step.before.describe(int(step.event)).partition(":")[0]


def motions(step: Step) -> list[dict[str, Any]]:
    """Each pawn's way as points on the board."""
    moved = story.motions(*step)
    crowds = (
        Counter((COLORS.index(pawn.color), pawn.place) for pawn in spots.pawns(step.before)) if moved else Counter()
    )
    ways = []
    for color, path, rest in moved:
        crowds[color, path[0]] -= 1
        slide = [rest] if rest != path[-1] else []
        points = [spots.slot(color, place, crowds[color, place]) for place in (*path, *slide)]
        crowds[color, rest] += 1
        ways.append(
            {"color": COLORS[color], "from": place_key(color, path[0]), "to": place_key(color, rest), "points": points}
        )
    return ways
