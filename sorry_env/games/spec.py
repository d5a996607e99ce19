"""What the package asks of a game, beside its rules class."""

import abc
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from ..core.records import Array
from ..errors import PositionError
from ..moves import Move, Place


class Question(NamedTuple):
    """What a Times Table sticker asks. `sticker` is "start", "red", "blue", "home" or "waiting"."""

    numbers: tuple[int, int]
    text: str
    sticker: str


class GameSpec(abc.ABC):
    """A game's kernel, moves, words, narration and drawing. Give one to `register_game`.

    In every method, `game` is the kernel's record of a game and `rules` its record of the rules, with their fields
    as attributes.

    Attributes:
        kernel: The module with the game's STATE, RULES and FAULTS, and its versions of the `kernel` functions.
        outcomes: A name in lower case for each outcome of chance, in the kernel's order.
        essential_fields: The state's own fields that a saved game must have. Any other may be absent, and then has
            its value from before the deal. So a field that is added later is not listed here.
        drawing: The name of a module with `background(sheet, rules)`, `draw(sheet, game)` and `card(name, width)`.
            It is imported for the first picture. Without one, pictures show the game's `text`.
        has_board: Whether pawns walk the Sorry! board.
    """

    kernel: ModuleType
    outcomes: tuple[str, ...] = ()
    essential_fields: tuple[str, ...] = ()
    drawing: str | None = None
    has_board = False

    @abc.abstractmethod
    def turn(self, game: Any, rules: Any) -> str:
        """The colour that is to act."""

    @abc.abstractmethod
    def move(self, game: Any, rules: Any, action: int) -> Move:
        """What the legal `action` does."""

    @abc.abstractmethod
    def text(self, game: Any, rules: Any) -> str:
        """The whole position for a terminal, hidden cards included."""

    def pawns(self, game: Any, rules: Any) -> dict[str, tuple[Place, ...]]:
        """Each colour's pawns."""
        return {}

    def hands(self, game: Any, rules: Any) -> dict[str, tuple[str, ...]]:
        """Each colour's cards."""
        return {}

    def table(self, game: Any, rules: Any) -> dict[str, Any]:
        """What else every player can see, as values that JSON can hold."""
        return {}

    def has_hidden_cards(self, rules: Any) -> bool:
        """Whether the seat to act can be unsure of the position."""
        return False

    def legend(self, rules: Any, color: str) -> list[str]:
        """What a player of this `color` must be told to read a position."""
        return []

    def known_cards(self, game: Any, rules: Any, seat: int) -> dict[str, tuple[str, ...]]:
        """By colour, the cards that `seat` has seen go into another's hand and knows to be still there."""
        return {}

    def is_secret(self, game: Any, rules: Any, event: Move | str) -> bool:
        """Whether some player does not see what the `event` is, as with a card that is drawn."""
        return False

    def rules_seen_by(self, record: Array, color: str) -> Array:
        """The array of the rules' `record`, changed so that the kernel rebuilds an observation as this `color`'s."""
        return record

    def arrange(self, game: Any, rules: Any, **position: Any) -> None:
        """Overwrite a game that is not yet dealt with the `position` that `Game.from_position` was given."""
        raise PositionError("this game has no set positions")

    def to_text(self, game: Any, rules: Any) -> str:
        """The position on one line, in parts between semicolons. `Game.to_text` adds the rules and the turns played."""
        raise PositionError("this game has no text for its positions")

    def from_text(self, game: Any, rules: Any, text: str) -> dict[str, list[str]]:
        """Overwrite a game that is not yet dealt with such a `text`, which comes in lower case.

        Returns each colour's cards as the text gives them, with "?" for each that it leaves to chance.
        """
        raise PositionError("this game has no text for its positions")

    def narrate(self, game: Any, rules: Any, event: Move | str, after: Any, names: Sequence[str]) -> list[str]:
        """Lines that any player may hear about the `event` that led to the record `after`. `names` go by seat."""
        return [f"{names[game.player]}: {event}"] if isinstance(event, Move) else []

    def confide(
        self, game: Any, rules: Any, event: Move | str, after: Any, names: Sequence[str], seat: int
    ) -> list[str]:
        """Lines that `seat` hears in place of `narrate`'s, if it sees more of the `event` than the others do."""
        return []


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
