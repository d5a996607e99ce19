"""What the package asks of a game that puts questions to its players, as Times Table does."""

import abc
from typing import Any, NamedTuple

from ..core.records import Array
from ..moves import Move


class Question(NamedTuple):
    """What a Times Table sticker asks. `sticker` is "start", "red", "blue", "home" or "waiting"."""

    numbers: tuple[int, int]
    text: str
    sticker: str


class Questions(abc.ABC):
    """What a spec adds if its game puts questions to the players, as Times Table does."""

    @abc.abstractmethod
    def is_asked(self, states: Array) -> bool:
        """Whether an answer is awaited in the array's one game. It is called at every step, so it must be quick."""

    @abc.abstractmethod
    def question(self, game: Any, rules: Any) -> Question:
        """The question that awaits its answer."""

    @abc.abstractmethod
    def solution(self, rules: Any, numbers: tuple[int, int]) -> int:
        """The right answer for these numbers."""

    @abc.abstractmethod
    def question_text(self, rules: Any, numbers: tuple[int, int]) -> str:
        """The question about these numbers, such as "7 x 8"."""

    @abc.abstractmethod
    def answer_action(self, game: Any, rules: Any, number: int | None) -> int:
        """The action that gives this answer, or one just as wrong. None is "too late"."""

    @abc.abstractmethod
    def held_move(self, game: Any, rules: Any) -> Move | None:
        """The move that was chosen, and is made only if the open question is answered rightly."""
