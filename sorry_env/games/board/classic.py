"""The spec of Classic."""

from collections.abc import Sequence
from typing import Any

from ... import board
from ...board.geometry import CIRCLE, ENTRY, START, slides_of
from ...board.state import CARD_NAMES, FACES, Rules, State
from ...core.records import COLORS, NOBODY, Array
from ...moves import Move, Place
from ..positions import card_words, cards_in
from ..spec import GameSpec
from . import notation, position
from .moves import PawnMove, card_move
from .names import place_name, played
from .text import board_lines

_DEEDS = {"pass": "draws {} and passes", "discard": "discards {}", "trade": "trades {}", "keep": "keeps the hand"}
_PHASES = ("play", "roll", "answer", "trade", "over")


class ClassicSpec(GameSpec):
    kernel = board
    # A roll is named by faces counted from 1, whatever they show.
    outcomes = (*CARD_NAMES, *(f"dice {a + 1} {b + 1}" for a in range(FACES) for b in range(FACES)), "wrong", "right")
    essential_fields: tuple[str, ...] = (
        "places", "hands", "pile", "discards", "owed", "opened", "turn", "phase", "extra_turns",
    )  # fmt: skip
    drawing = "sorry_env.drawing.board"
    has_board = True

    arrange = staticmethod(position.arrange)  # type: ignore[assignment]
    to_text = staticmethod(notation.to_text)
    from_text = staticmethod(notation.from_text)

    def turn(self, game: State, rules: Rules) -> str:
        return COLORS[game.turn]

    def move(self, game: State, rules: Rules, action: int) -> Move:
        return card_move(game, rules, action)

    def pawns(self, game: State, rules: Rules) -> dict[str, tuple[Place, ...]]:
        """Those on their way, rearmost first; then those in Home; then those in Start."""
        places = game.places.reshape(4, 4)[:, : rules.pawns].tolist()
        return {
            name: tuple(place_name(color, place) for place in sorted(places[color], key=lambda place: place == START))
            for name, color in played(rules).items()
        }

    def hands(self, game: State, rules: Rules) -> dict[str, tuple[str, ...]]:
        counts = game.hands.tolist()
        return {name: cards_in(counts[color], CARD_NAMES) for name, color in played(rules).items()}

    def table(self, game: State, rules: Rules) -> dict[str, Any]:
        shown = {
            "phase": _PHASES[game.phase],
            "pile_size": int(game.pile_size),
            "discards": cards_in(game.discards.tolist(), CARD_NAMES),
        }
        if rules.easy_start:
            shown["easy_starts"] = tuple(name for name, color in played(rules).items() if not game.opened[color])
        return shown

    def has_hidden_cards(self, rules: Rules) -> bool:
        return bool(rules.hand_size)

    def legend(self, rules: Rules, color: str) -> list[str]:
        own = COLORS.index(color)
        slides = [f"{slide[0]}-{slide[-1]}" for other in range(4) if other != own for slide in slides_of(other)]
        return [
            f"The track runs clockwise from 0 to 59. Your pawns leave start onto {place_name(own, CIRCLE)}, and "
            f"turn off after {place_name(own, ENTRY)} into s1-s5 and home. They slide on {', '.join(slides)}."
        ]

    def is_secret(self, game: State, rules: Rules, event: Move | str) -> bool:
        return event in CARD_NAMES

    def rules_seen_by(self, record: Array, color: str) -> Array:
        record = record.copy()
        if color in COLORS and (seat := record["seat_of_color"][0, COLORS.index(color)]) != NOBODY:
            record["color_of_seat"][0, seat] = COLORS.index(color)
        return record

    def text(self, game: State, rules: Rules) -> str:
        lines, held = board_lines(game, rules), self.hands(game, rules)
        for name, places in self.pawns(game, rules).items():
            cards = f"   cards: {' '.join(held[name])}" if held[name] else ""
            waits = "   waiting" if game.waiting[COLORS.index(name)] else ""
            lines.append(f"{name:<7}{' '.join(map(str, places))}{cards}{waits}")
        return "\n".join(lines)

    def narrate(self, game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str]) -> list[str]:
        if not isinstance(event, Move):
            return []
        card = card_words(event.card)
        if isinstance(event, PawnMove):
            return [f"{names[game.player]} plays {card}: {event.pawn_words}"]
        return [f"{names[game.player]} {_DEEDS[event.kind].format(card)}"]
