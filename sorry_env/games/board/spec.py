"""The specs of Classic and Times Table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.words import list_words
from ...engine.records import COLORS, NOBODY, Array
from ...moves import Move, Place
from ..notation import card_words, cards_in
from ..spec import GameSpec, Question, Questions
from . import kernel, notation, teaching
from .kernel.actions import FIRST_ANSWER, KEEP, TOO_LATE
from .kernel.geometry import CIRCLE, ENTRY, START, START_STICKER, slides_of
from .kernel.state import ANSWER, CARD_NAMES, FACES, NO_CARD, PLAY, ROLL, SUBTRACT, TRADE, Rules, State
from .kernel.steps import right_answer, solve
from .words import (
    STICKERS,
    PawnMove,
    board_lines,
    card_moves,
    moves_pawns,
    place_name,
    played,
    tell_pawn_moves,
    waiting_places,
)

_DEEDS = {"pass": "draws {} and passes", "discard": "discards {}", "trade": "trades {}", "keep": "keeps the hand"}
_PHASES = ("play", "roll", "answer", "trade", "over")


class ClassicSpec(GameSpec):
    kernel = kernel
    # A roll is named by faces counted from 1, whatever they show.
    outcomes = (*CARD_NAMES, *(f"dice {a + 1} {b + 1}" for a in range(FACES) for b in range(FACES)), "wrong", "right")
    essential_fields: tuple[str, ...] = (
        "places", "hands", "pile", "discards", "owed", "opened", "turn", "phase", "extra_turns",
    )  # fmt: skip
    drawing = "sorry_env.drawing.board"
    has_board = True
    _move_fields = ("phase",)  # of those that move no pawn
    _counted: tuple[str, ...] = kernel.counts.NAMES

    arrange = staticmethod(notation.arrange)  # type: ignore[assignment]
    _texts = staticmethod(notation.to_texts)
    from_text = staticmethod(notation.from_text)
    _tell_table = staticmethod(teaching.table_words)
    _tell_task = staticmethod(teaching.task_words)

    def turn(self, game: State, rules: Rules) -> str:
        return COLORS[game.turn]

    def move(self, game: State, rules: Rules, action: int) -> Move:
        return card_moves(game, rules, [action])[0]

    def _moves(self, game: State, rules: Rules, actions: list[int]) -> list[Move]:
        return card_moves(game, rules, actions) if game.phase == PLAY else super()._moves(game, rules, actions)

    def _tell_moves(self, games: Array, rules: Rules, actions: Array) -> Array:
        by_pawns, told = (games["phase"] == PLAY) & moves_pawns(rules, actions), np.empty((3, len(games)), object)
        told[:, by_pawns] = tell_pawn_moves(games[by_pawns], rules, actions[by_pawns])
        told[:, ~by_pawns] = super()._tell_moves(games[~by_pawns], rules, actions[~by_pawns])
        return told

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
            f"Your pawns leave Start onto square {place_name(own, CIRCLE)}, and turn into the Safety Zone after square "
            f"{place_name(own, ENTRY)}. They slide on {list_words(slides)}."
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


_SIGNS = ("x", "+", "-")


class TimesTableSpec(ClassicSpec, Questions):
    essential_fields = (*ClassicSpec.essential_fields, "waiting", "before", "answered", "first_right", "dice")
    _counted = kernel.counts.NAMES_WITH_STICKERS

    def move(self, game: State, rules: Rules, action: int) -> Move:
        if action == TOO_LATE:
            return Move(action, "too late", text="too late")
        if action >= FIRST_ANSWER:
            return Move(action, "answer", answer=action - FIRST_ANSWER, text=f"answer {action - FIRST_ANSWER}")
        if action == KEEP:
            return Move(action, "keep", text="keep the hand")
        if game.phase == TRADE:
            return Move(action, "trade", CARD_NAMES[action], text=f"{CARD_NAMES[action]}: trade")
        return super().move(game, rules, action)

    def table(self, game: State, rules: Rules) -> dict[str, Any]:
        waiting = {name: waiting_places(game, color) for name, color in played(rules).items() if game.waiting[color]}
        return super().table(game, rules) | {
            "waiting": waiting,
            "extra_turns": int(game.extra_turns),
            "trades": int(game.trades),
            "card_in_play": None if game.card == NO_CARD else CARD_NAMES[game.card],
            "sticker": STICKERS[game.questions[game.answered]] if game.phase in (ROLL, ANSWER) else None,
        }

    def text(self, game: State, rules: Rules) -> str:
        position, mover = super().text(game, rules), self.turn(game, rules)
        if game.phase == ANSWER:
            asked = self.question(game, rules)
            return f"{position}\n{mover} is asked {asked.text} ({asked.sticker})"
        return f"{position}\n{mover} may trade a card" if game.phase == TRADE else position

    def narrate(self, game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str]) -> list[str]:
        """A move is told when it is made, and so is whatever an answer takes back."""
        name, color = names[game.player], self.turn(game, rules)
        if game.phase != ANSWER:
            if isinstance(event, Move) and after.starting:
                return [f"{name} wants to leave Start with a {card_words(event.card)}"]
            return super().narrate(game, rules, event, after, names)
        if after.hands[game.turn].sum() > game.hands[game.turn].sum():
            undone = "Nobody moves" if game.questions[0] == START_STICKER else "The move is taken back"
            return [f"{undone}, and {name} keeps the card"]
        if held := self.held_move(game, rules):
            return super().narrate(game, rules, held, after, names)
        waited, waits = (waiting_places(each, game.turn) for each in (game, after))
        return [
            *(f"The {color} pawn on {place} goes Home" for place in waited if place not in waits),
            *(f"The {color} pawn leaves Home, to wait on {place}" for place in waits if place not in waited),
        ]

    def is_asked(self, states: Array) -> bool:
        return bool(states["phase"][0] == ANSWER)

    def question(self, game: State, rules: Rules) -> Question:
        numbers = int(rules.numbers[game.dice[0]]), int(rules.numbers[game.dice[1]])
        return Question(numbers, self.question_text(rules, numbers), STICKERS[game.questions[game.answered]])

    def solution(self, rules: Rules, numbers: tuple[int, int]) -> int:
        return solve(int(rules.operation), *numbers)

    def question_text(self, rules: Rules, numbers: tuple[int, int]) -> str:
        first, second = sorted(numbers, reverse=True) if rules.operation == SUBTRACT else numbers
        return f"{first} {_SIGNS[rules.operation]} {second}"

    def answer_action(self, game: State, rules: Rules, number: int | None) -> int:
        if number is None:
            return TOO_LATE
        if 0 <= number <= rules.largest_answer:
            return FIRST_ANSWER + number
        return FIRST_ANSWER + int(right_answer(game, rules) == 0)

    def held_move(self, game: State, rules: Rules) -> Move | None:
        return super().move(game, rules, int(game.starting)) if game.starting else None
