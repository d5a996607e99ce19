"""The rules classes of the two games on the board."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from ..._util.inputs import as_choice, shown
from ...engine.layout import Layout
from ...engine.records import COLORS, NOBODY, Array
from ...errors import RulesError, Setting, with_fields
from ..notation import DEFAULT_COLORS
from ..registry import register_game
from ..rules import Rules, option
from . import teaching
from .kernel import encoding
from .kernel.state import ADD, DECK_SIZE, MULTIPLY, SUBTRACT
from .spec import ClassicSpec, TimesTableSpec


@dataclass(frozen=True, kw_only=True, repr=False)
class _OnBoard(Rules):
    colors: tuple[str, ...] | None = option(
        None, "the colours that play, one for each player; seats go clockwise from red"
    )
    pawns: Annotated[int, Meta(ge=1, le=4)] = option(4, "pawns of each colour, 1 to 4")
    sorry_starts: bool = option(False, "a Sorry! may also put a pawn from Start on its circle")
    displaced_slides: bool = option(False, "a pawn that a switch puts on a slide's first square slides too")

    def _check(self) -> None:
        if self.colors is None:
            return
        chosen = {as_choice(name, "colour", COLORS, RulesError) for name in self.colors}
        if not len(chosen) == len(self.colors) == self.players:
            template = "colors must name {count} different colours for {players}"
            raise with_fields(RulesError, template, count=self.players, players=Setting("players", self.players))
        colors = tuple(COLORS[color] for color in sorted(chosen))
        object.__setattr__(self, "colors", None if colors == DEFAULT_COLORS[self.players] else colors)

    @property
    def seat_names(self) -> tuple[str, ...]:
        return self.colors or DEFAULT_COLORS[self.players]

    def _pack(self, record: Any) -> None:
        record.seat_of_color[:] = record.side_of_color[:] = NOBODY
        for seat, names in enumerate(self.seat_names):
            colors = [COLORS.index(name) for name in names.split("+")]
            record.color_of_seat[seat] = colors[0]
            record.seat_of_color[colors] = seat
            record.side_of_color[colors] = self.side_of_seat[seat]
        played = np.flatnonzero(record.seat_of_color != NOBODY)
        record.next_color[played] = np.roll(played, -1)
        for name in ("pawns", "sorry_starts", "displaced_slides"):
            record[name] = getattr(self, name)


@register_game(ClassicSpec())
@dataclass(frozen=True, kw_only=True, repr=False)
class Classic(_OnBoard):
    """Classic Sorry! and its variants.

    Each colour races its pawns from Start, round the track and into its Home, as the cards that it draws allow. Landing
    on another pawn, or sliding over it, sends it back to Start. The first to bring all its pawns Home wins.

    The winner gets +1 and the others share -1. With teams, each seat gets +1 or -1. With `scoring="points"` it gets
    (score - mean score) / 100. A truncated game gives zeros.

    All fields are keywords, and can be combined freely within three limits. `teams` needs 2 or 4 players and no
    `colors`. `scoring="points"` needs 4 pawns. All hands together may hold at most 44 cards. Unless `colors` says
    otherwise, two players are red and yellow, and the third is blue.

    Example:
        >>> rules = Classic(players=2, hand_size=5)
        >>> rules.seat_names, rules.layout.action_count
        (('red', 'yellow'), 198)
    """

    name = "classic"
    _teach = teaching.classic

    teams: bool = option(False, "red and yellow against blue and green")
    hand_size: Annotated[int, Meta(ge=0)] = option(0, "cards in a hand; 0 draws one card a turn")
    scoring: Literal["win", "points"] = option("win", "whether the rewards follow the win or the points")
    fast_start: bool = option(False, "one pawn of each colour begins on its circle")
    easy_start: bool = option(False, "a colour's first card, whatever it is, may start a pawn")
    free_pass: bool = option(False, "passing or discarding is always legal")
    replace: bool = option(False, "every draw is from the full deck")

    @classmethod
    def adult(cls, **fields: Any) -> Self:
        """The printed game for adults: `hand_size=5` and `scoring="points"`.

        Args:
            **fields: Any of the class's fields.
        """
        return cls(**{"hand_size": 5, "scoring": "points", **fields})

    def _check(self) -> None:
        if self.teams and self.players == 3:
            raise RulesError("teams need 2 or 4 players, not 3")
        if self.teams and self.colors is not None:
            raise RulesError("teams use all four colours, so colors cannot be chosen")
        if self.scoring == "points" and self.pawns != 4:
            scoring = Setting("scoring", '"points"')
            raise with_fields(RulesError, "{scoring} needs 4 pawns, not {pawns}", scoring=scoring, pawns=self.pawns)
        hands = 4 if self.teams else self.players
        if hands * self.hand_size >= DECK_SIZE:
            template, most = "{size} can be {most} at most: {hands} hands may hold 44 cards", (DECK_SIZE - 1) // hands
            raise with_fields(RulesError, template, size=Setting("hand_size"), most=most, hands=hands)
        super()._check()

    @property
    def layout(self) -> Layout:
        return encoding.TEAMS if self.teams else encoding.CLASSIC

    @property
    def seat_names(self) -> tuple[str, ...]:
        return ("red+yellow", "blue+green") if self.teams and self.players == 2 else super().seat_names

    @property
    def side_of_seat(self) -> tuple[int, ...]:
        return (0, 1, 0, 1)[: self.players] if self.teams else super().side_of_seat

    def _pack(self, record: Any) -> None:
        super()._pack(record)
        record.points = self.scoring == "points"
        for name in ("teams", "hand_size", "fast_start", "easy_start", "free_pass", "replace"):
            record[name] = getattr(self, name)


# As the page's form calls them. A position's text may begin with one.
NAMED_VARIANTS = {"standard": Classic(), "adult": Classic.adult(), "teams": Classic(teams=True)}

_OPERATIONS = {"multiply": MULTIPLY, "add": ADD, "subtract": SUBTRACT}
_Table = tuple[tuple[float, ...], ...]


@register_game(TimesTableSpec())
@dataclass(frozen=True, kw_only=True, repr=False)
class TimesTable(_OnBoard):
    """Times Table Sorry!, in which stickers on the board ask for the product of two dice.

    Pawns move as in `Classic`, from hands of seven cards. A pawn needs a right answer to leave Start and to stay Home.
    On a red sticker a right answer earns another turn, and on a blue one the trade of a card.

    The winner gets +1 and the others share -1. A truncated game gives zeros.

    All fields are keywords. With `answers="chance"`, an answer is right as often as `accuracy` says. A seat's entry in
    `accuracy` may be a table. The table is either 13 by 13, for the numbers 0 to 12, or has a row and a column for each
    face of the dice. With `answers="agent"`, the answer is the seat's next action, and `accuracy` is not used.

    Example:
        >>> TimesTable(players=2, accuracy=[0.6, 0.95], dice_sides=6).numbers
        (1, 2, 3, 4, 5, 6)
    """

    name = "times_table"
    _teach = teaching.times_table

    miss: Literal["stay", "undo"] = option("stay", "what a miss on a red or blue sticker does to the move")
    dice_sides: Literal[6, 9, 10, 12] = option(12, "ten-sided dice show 0-9, the others 1 and up")
    zero_as_ten: bool = option(False, "on ten-sided dice, 0 counts as 10")
    one_as_eleven: bool = option(False, "1 counts as 11")
    operation: Literal["multiply", "add", "subtract"] = option("multiply", "what to do with the two numbers")
    answers: Literal["chance", "agent"] = option("chance", "whether chance or the seat's agent answers")
    accuracy: float | tuple[float | _Table, ...] = option(
        0.85, "the chance of a right answer: one number, or for each seat a number or a table"
    )
    seconds: Annotated[float, Meta(gt=0, le=3600)] = option(10.0, "the time to answer; only people are timed")

    @classmethod
    def printed(cls, **fields: Any) -> Self:
        """The classroom rules as they are printed: with `sorry_starts` and `displaced_slides`.

        Args:
            **fields: Any of the class's fields.
        """
        return cls(**{"sorry_starts": True, "displaced_slides": True, **fields})

    def _check(self) -> None:
        super()._check()
        if self.zero_as_ten and self.dice_sides != 10:
            fields = {"rule": Setting("zero_as_ten"), "needed": Setting("dice_sides", 10), "sides": self.dice_sides}
            raise with_fields(RulesError, "{rule} needs {needed}, not {sides}", **fields)
        self._accuracy_by_faces()

    @property
    def layout(self) -> Layout:
        return encoding.TIMES_TABLE_ANSWERS if self.answers == "agent" else encoding.TIMES_TABLE

    @property
    def numbers(self) -> tuple[int, ...]:
        """What each face of a die counts as."""
        faces = range(10) if self.dice_sides == 10 else range(1, self.dice_sides + 1)
        raised = {0: 10 if self.zero_as_ten else 0, 1: 11 if self.one_as_eleven else 1}
        return tuple(raised.get(face, face) for face in faces)

    def _accuracy_by_faces(self) -> Array:
        seats = self.accuracy if isinstance(self.accuracy, tuple) else (self.accuracy,) * self.players
        if len(seats) != self.players:
            raise RulesError(f"accuracy needs one entry for each of the {self.players} seats, not {len(seats)}")
        sides = self.dice_sides
        result = np.empty((self.players, sides, sides))
        for seat, entry in enumerate(seats):
            if isinstance(entry, tuple) and (len(entry) not in (sides, 13) or {*map(len, entry)} != {len(entry)}):
                raise RulesError(
                    f"seat {seat}'s accuracy table must be {sides} by {sides} (by the dice's faces) "
                    "or 13 by 13 (by the numbers 0-12)"
                )
            table = np.array(entry)
            outside = table[~((table >= 0) & (table <= 1))]
            if outside.size:
                raise RulesError(f"accuracy must lie between 0 and 1, not {shown(float(outside[0]))}")
            result[seat] = table[np.ix_(self.numbers, self.numbers)] if table.shape == (13, 13) else table
        return result

    def _pack(self, record: Any) -> None:
        super()._pack(record)
        sides = self.dice_sides
        record.stickers, record.hand_size, record.dice_sides = True, 7, sides
        record.undo, record.agent_answers = self.miss == "undo", self.answers == "agent"
        record.operation = _OPERATIONS[self.operation]
        record.numbers[:sides] = self.numbers
        record.largest_answer = max(self.numbers) ** 2 if self.operation == "multiply" else 2 * max(self.numbers)
        if not record.agent_answers:
            colors, accuracy = record.color_of_seat[: self.players], self._accuracy_by_faces()
            record.accuracy[colors, :sides, :sides] = accuracy
            record.mean_accuracy[colors] = accuracy.mean(axis=(1, 2))
