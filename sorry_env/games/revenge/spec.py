"""The spec of Card Revenge."""

from typing import Any

from ...moves import Move, Place
from ..positions import DEFAULT_COLORS, cards_in
from ..spec import GameSpec
from . import kernel, notation, words
from .kernel.state import CARD_NAMES, NO_CARD, ORDER_NAMES, PAWNS, PHASE_NAMES, TURN_UP, Rules, State


class CardRevengeSpec(GameSpec):
    kernel = kernel
    outcomes = (*CARD_NAMES, *ORDER_NAMES, "hands swapped")
    essential_fields = (
        "hands", "pile", "discards", "top", "home", "phase", "reversed", "bound", "own_tap", "given", "known",
        "victims", "emptied",
    )  # fmt: skip
    drawing = "sorry_env.drawing.card_table"

    move = staticmethod(words.move)
    narrate = staticmethod(words.narrate)
    confide = staticmethod(words.confide)
    to_text = staticmethod(notation.to_text)
    from_text = staticmethod(notation.from_text)
    arrange = staticmethod(notation.arrange)  # type: ignore[assignment]

    def turn(self, game: State, rules: Rules) -> str:
        return DEFAULT_COLORS[rules.seats][game.player]

    def pawns(self, game: State, rules: Rules) -> dict[str, tuple[Place, ...]]:
        homes = zip(DEFAULT_COLORS[rules.seats], game.home.tolist(), strict=False)
        return {name: ("home",) * home + ("start",) * (PAWNS - home) for name, home in homes}

    def hands(self, game: State, rules: Rules) -> dict[str, tuple[str, ...]]:
        counts = game.hands.tolist()
        return {name: cards_in(counts[seat], CARD_NAMES) for seat, name in enumerate(DEFAULT_COLORS[rules.seats])}

    def table(self, game: State, rules: Rules) -> dict[str, Any]:
        return {
            "phase": PHASE_NAMES[game.phase],
            "pile_size": int(game.pile_size),
            "discards": cards_in(game.discards.tolist(), CARD_NAMES),
            "top_card": None if game.top == NO_CARD else CARD_NAMES[game.top],
            "direction": words.direction(game),
            "slide_binds": bool(game.bound),
        }

    def has_hidden_cards(self, rules: Rules) -> bool:
        return True

    def known_cards(self, game: State, rules: Rules, seat: int) -> dict[str, tuple[str, ...]]:
        known = zip(DEFAULT_COLORS[rules.seats], game.known[seat].tolist(), strict=False)
        return {color: cards_in(counts, CARD_NAMES) for color, counts in known if any(counts)}

    def is_secret(self, game: State, rules: Rules, event: Move | str) -> bool:
        return event.kind == "give" if isinstance(event, Move) else event in CARD_NAMES and game.phase != TURN_UP

    def text(self, game: State, rules: Rules) -> str:
        table = self.table(game, rules)
        top = table["top_card"] or "none yet"
        lines = [f"top card: {top}   pile: {table['pile_size']}   {table['direction']}   phase: {table['phase']}"]
        for seat, (name, held) in enumerate(self.hands(game, rules).items()):
            lines.append(f"{name:<7}home: {game.home[seat]}   cards: {', '.join(held)}")
        return "\n".join(lines)
