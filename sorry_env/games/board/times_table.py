"""The spec of Times Table: Classic's, with questions and trades."""

from collections.abc import Sequence
from typing import Any

from ...board.actions import FIRST_ANSWER, KEEP, TOO_LATE
from ...board.geometry import START_STICKER
from ...board.play import right_answer, solve
from ...board.state import ANSWER, CARD_NAMES, NO_CARD, ROLL, SUBTRACT, TRADE, Rules, State
from ...core.records import Array
from ...moves import Move
from ..positions import card_words
from ..questions import Question, Questions
from .classic import ClassicSpec
from .moves import card_move
from .names import STICKERS, played, waiting_places

_SIGNS = ("x", "+", "-")


class TimesTableSpec(ClassicSpec, Questions):
    essential_fields = (*ClassicSpec.essential_fields, "waiting", "before", "answered", "first_right", "dice")

    def move(self, game: State, rules: Rules, action: int) -> Move:
        if action == TOO_LATE:
            return Move(action, "too late", text="too late")
        if action >= FIRST_ANSWER:
            return Move(action, "answer", answer=action - FIRST_ANSWER, text=f"answer {action - FIRST_ANSWER}")
        if action == KEEP:
            return Move(action, "keep", text="keep the hand")
        if game.phase == TRADE:
            return Move(action, "trade", CARD_NAMES[action], text=f"{CARD_NAMES[action]}: trade")
        return card_move(game, rules, action)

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
        return card_move(game, rules, int(game.starting)) if game.starting else None
