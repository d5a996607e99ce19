"""What the package asks of a game, beside its rules class."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .._util.words import list_words
from ..engine.records import Array, view
from ..errors import PositionError
from ..moves import Move, Place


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


class GameSpec(abc.ABC):
    """A game's kernel, moves, words, narration and drawing. Subclass it, and give an object to `register_game`.

    Only `turn`, `move` and `text` must be written. The methods get the kernel's records, with their fields as
    attributes.

    Attributes:
        kernel: The module with the game's STATE, RULES and FAULTS, and its versions of the `kernel` functions.
        outcomes: A name in lower case for each outcome of chance, in the kernel's order.
        essential_fields: The state's own fields that a saved game must have. Any other field may be missing from the
            file, and then gets its value from before the deal. Do not list a field that you add later, so that older
            files still load.
        drawing: The name of a module with `background(sheet, rules)`, `draw(sheet, game)` and `card(name, width)`. It
            is imported for the first picture. Without one, pictures show the game's `text`.
        has_board: Whether pawns walk the Sorry! board.
    """

    kernel: ModuleType
    outcomes: tuple[str, ...] = ()
    essential_fields: tuple[str, ...] = ()
    drawing: str | None = None
    has_board = False
    _counted: tuple[str, ...] = ()  # the kinds that its version of `counts.note` counts
    _move_fields: tuple[str, ...] | None = None  # the one-byte fields that, with its action, decide a move's words

    @abc.abstractmethod
    def turn(self, game: Any, rules: Any) -> str:
        """The colour that is to act, as `Rules.seat_names` has it.

        Args:
            game: The game's record.
            rules: The rules' record.
        """

    @abc.abstractmethod
    def move(self, game: Any, rules: Any, action: int) -> Move:
        """What an action does, for `Game.legal_moves`.

        Args:
            game: The game's record. Leave it as it is.
            rules: The rules' record.
            action: A legal action.
        """

    def _moves(self, game: Any, rules: Any, actions: list[int]) -> list[Move]:
        """A game may make these quicker together."""
        return [self.move(game, rules, action) for action in actions]

    def _tell_moves(self, games: Array, rules: Any, actions: Array) -> Array:
        """Three rows, with the kind, card and text of one move in each game. Like moves are worked out once."""
        keys = np.arange(len(games))
        if self._move_fields is not None:
            keys = actions.astype(np.int64)
            for name in self._move_fields:
                keys = keys << 8 | games[name].astype(np.uint8)
        _, rows, places = np.unique(keys, return_index=True, return_inverse=True)
        moves = [self.move(view(games, row), rules, int(actions[row])) for row in rows.tolist()]
        return np.array([[getattr(move, name) for move in moves] for name in ("kind", "card", "text")], object)[
            :, places
        ]

    @abc.abstractmethod
    def text(self, game: Any, rules: Any) -> str:
        """The whole position for a terminal, hidden cards included.

        Args:
            game: The game's record.
            rules: The rules' record.
        """

    def pawns(self, game: Any, rules: Any) -> dict[str, tuple[Place, ...]]:
        """By colour, each pawn's place, for `Game.pawns`. By default there are none.

        Args:
            game: The game's record.
            rules: The rules' record.
        """
        return {}

    def hands(self, game: Any, rules: Any) -> dict[str, tuple[str, ...]]:
        """By colour, the names of its cards, for `Game.hands`. By default there are none.

        Args:
            game: The game's record.
            rules: The rules' record.
        """
        return {}

    def table(self, game: Any, rules: Any) -> dict[str, Any]:
        """What else every player can see, as values that JSON can hold. A Bot gets it as `view.table`.

        Args:
            game: The game's record.
            rules: The rules' record.
        """
        return {}

    def has_hidden_cards(self, rules: Any) -> bool:
        """Whether any of the position can be hidden from the seat to act. By default nothing is hidden.

        Args:
            rules: The rules' record.
        """
        return False

    def legend(self, rules: Any, color: str) -> list[str]:
        """Lines that a player must be told to read a position, for `str(view)`.

        Args:
            rules: The rules' record.
            color: The player's colour.
        """
        return []

    def _tell_table(self, table: Mapping[str, Any], rules: Any) -> list[str]:
        """What `table` gave, in lines for `str(view)`."""
        values = {
            name: list_words(value) if isinstance(value, tuple | list) else value for name, value in table.items()
        }
        return [f"{name.replace('_', ' ').capitalize()}: {value}." for name, value in values.items() if value]

    def _tell_task(self, view: Any) -> str:
        """What the seat of a `View` is to decide now."""
        return ""

    def _given_cards(self, game: Any) -> tuple[str, ...]:
        """For `View.given`."""
        return ()

    def known_cards(self, game: Any, rules: Any, seat: int) -> dict[str, tuple[str, ...]]:
        """By colour, the cards that a seat has seen go into another's hand and knows to be still there.

        Args:
            game: The game's record.
            rules: The rules' record.
            seat: The one that knows.
        """
        return {}

    def is_secret(self, game: Any, rules: Any, event: Move | str) -> bool:
        """Whether an event is hidden from some player, as a drawn card is. By default every event is public.

        Args:
            game: The game's record before the event.
            rules: The rules' record.
            event: A move, or the name of an outcome of chance.
        """
        return False

    def rules_seen_by(self, record: Array, color: str) -> Array:
        """The rules with which the kernel rebuilds one colour's observation, when its seat plays several colours.

        Args:
            record: The rules' record, in an array of one. Change only a copy.
            color: The observer's colour.

        Returns:
            Such an array. By default it is the same one.
        """
        return record

    def arrange(self, game: Any, rules: Any, **position: Any) -> None:
        """Set up a position for `Game.from_position`.

        Args:
            game: The record to overwrite. It is set up, but not yet dealt.
            rules: The rules' record.
            **position: `pawns`, `turn`, `hands`, `discards` and any details, as the user gave them.

        Raises:
            PositionError: The position is impossible. By default every one is refused.
        """
        raise PositionError("this game has no set positions")

    def to_text(self, game: Any, rules: Any) -> str:
        """The position on one line, in parts between semicolons. `Game.to_text` adds the rules and the turns played.

        Args:
            game: The game's record.
            rules: The rules' record.

        Raises:
            PositionError: By default, since the game has no such text.
        """
        raise PositionError("this game has no text for its positions")

    def _texts(self, games: Array, rules: Any) -> list[str]:
        """A game may write this instead, if it is quicker for many at once."""
        return [self.to_text(view(games, row), rules) for row in range(len(games))]

    def from_text(self, game: Any, rules: Any, text: str) -> dict[str, list[str]]:
        """Set up the position that `to_text` wrote, or a user typed.

        Args:
            game: The record to overwrite. It is set up, but not yet dealt.
            rules: The rules' record.
            text: The parts after the rules, in lower case.

        Returns:
            Each colour's cards as the text gives them, with "?" for each that it leaves to chance.

        Raises:
            PositionError: The text cannot be read. By default every one is refused.
        """
        raise PositionError("this game has no text for its positions")

    def narrate(self, game: Any, rules: Any, event: Move | str, after: Any, names: Sequence[str]) -> list[str]:
        """Lines that describe an event to all players. By default a move gives its text, and chance gives no line.

        Args:
            game: The game's record before the event.
            rules: The rules' record.
            event: A move, or the name of an outcome of chance.
            after: The game's record after it.
            names: What to call each seat.
        """
        return [f"{names[game.player]}: {event}"] if isinstance(event, Move) else []

    def confide(
        self, game: Any, rules: Any, event: Move | str, after: Any, names: Sequence[str], seat: int
    ) -> list[str]:
        """Lines that replace those of `narrate` for a seat that sees more than the others. Otherwise an empty list.

        Args:
            game: The game's record before the event.
            rules: The rules' record.
            event: A move, or the name of an outcome of chance.
            after: The game's record after it.
            names: What to call each seat.
            seat: The one that hears.
        """
        return []
