"""A position as the editor holds it: the parts of its text that clicks can change, and the rest as it is."""

from typing import Any

from sorry_env import Game, Rules
from sorry_env.internal import board, revenge, rules_fields, spec_of
from sorry_env.internal import story as story

from . import scene, workers


def first_text(rules: Rules) -> str:
    """A position to begin editing from."""
    workers.prepare(rules)
    head = Game(rules, resolve_chance=False).to_text().partition(";")[0]
    turn = rules.seat_names[0].partition("+")[0]
    return (
        f"{head}; {turn} to play" if spec_of(rules).has_board else f"{head}; {turn} to play; top {Game(rules).top_card}"
    )


def read(text: str) -> tuple[Game, dict[str, Any]]:
    """The game, and what the editor shows of it. Cards that the text leaves to chance stay "?"."""
    workers.rules_in(text)
    game, hands, obstacle = story.posed(text)
    undealt, rules = Game.from_text(text, resolve_chance=False), game.rules
    has_board, table = spec_of(rules).has_board, story.table(undealt)
    head, *parts = undealt.to_text().split("; ")
    draft = {
        "rules": head,
        "turn": game.turn,
        "pawns": game.pawns,
        "hands": hands,
        "top": table.get("top_card"),
        "discards": table["discards"],
        "details": [part for part in parts[len(hands) + 1 :] if not part.startswith(("top ", "discards "))],
    }
    return game, {
        "draft": draft,
        "obstacle": obstacle,
        "over": game.over,
        "deck": (board if has_board else revenge).state.CARD_NAMES,
        "hand_size": int(rules_fields(rules).hand_size) if has_board else None,
        "scene": scene.scene(undealt, [""] * rules.players, ()),
    }
