"""What all rules classes share."""

import dataclasses
import functools
import threading
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Meta

from .._util.inputs import as_choice, as_int, shown, tidy
from .._util.settings import check_fields, plain
from .._util.words import counted_words
from ..engine.layout import Layout
from ..engine.records import Array, view
from ..errors import RulesError, SorryError
from .notation import DEFAULT_COLORS
from .spec import GameSpec, Questions

MAX_MIXED = 100


def option(default: Any, meaning: str) -> Any:
    """A field of a rules class, as in `leap: int = option(3, "the steps of a leap")`.

    Args:
        default: Its default value.
        meaning: What `help()` and the command line's help say of it: a phrase in lower case, without a full stop.
    """
    return dataclasses.field(default=default, metadata={"help": meaning})


class _Buffers(threading.local):
    """Each thread's own, for all games under some rules."""

    def __init__(self, layout: Layout) -> None:
        self.legal = layout._action_buffer()


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """A game and its options: the base of `Classic`, `TimesTable` and `CardRevenge`.

    Rules are frozen, and checked when they are made. Equal ones compare and hash alike, and `dataclasses.replace` gives
    a changed copy. All have the fields `players`, `max_turns` and `version`, and their class has the game's `name`.
    """

    name: ClassVar[str]
    _spec: ClassVar[GameSpec]  # set by register_game

    players: Annotated[int, Meta(ge=2, le=4)] = option(4, "seats, 2 to 4")
    max_turns: Annotated[int, Meta(ge=1, le=10**6)] = option(
        10_000, "turns after which a game is truncated, up to 1,000,000"
    )
    version: Literal[0] = option(0, "the version of the encoding of observations and actions; there is only 0")

    def __post_init__(self) -> None:
        if not hasattr(self, "_spec"):
            raise RulesError("choose a game: Classic, TimesTable, CardRevenge, or one that was given to register_game")
        check_fields(self, RulesError)
        self._check()

    def _check(self) -> None:
        """Refuse values that do not combine, and store the rest in one spelling."""

    def _pack(self, record: Any) -> None:
        """Fill in the game's own fields of the kernel's record of these rules."""

    @property
    def layout(self) -> Layout:
        """The observation and action spaces, with `observation_size`, `action_count`, `high` and `part(name)`."""
        raise NotImplementedError

    @property
    def seat_names(self) -> tuple[str, ...]:
        """Each seat's colour, or "red+yellow" for one that runs a team."""
        return DEFAULT_COLORS[self.players]

    @property
    def side_of_seat(self) -> tuple[int, ...]:
        """Each seat's side, counted from 0. Seats on one side win together."""
        return tuple(range(self.players))

    @property
    def sides(self) -> int:
        """How many sides there are, which is 2 with teams and otherwise `players`."""
        return max(self.side_of_seat) + 1

    @functools.cached_property
    def _record(self) -> Array:
        records = np.zeros(1, self._spec.kernel.RULES)
        record = view(records)
        record.max_turns, record.seats, record.sides = self.max_turns, self.players, self.sides
        record.side_of_seat[: self.players] = self.side_of_seat
        self._pack(record)
        return records

    @functools.cached_property
    def _fields(self) -> Any:
        """The same record, with its fields as attributes."""
        return view(self._record)

    @functools.cached_property
    def _buffers(self) -> _Buffers:
        return _Buffers(self.layout)

    @functools.cached_property
    def _questions(self) -> Questions | None:
        """The spec, if the game asks questions."""
        return self._spec if isinstance(self._spec, Questions) else None

    @functools.cached_property
    def _has_hidden_cards(self) -> bool:
        return self._spec.has_hidden_cards(self._fields)

    def _plays_like(self, other: "Rules") -> bool:
        """Whether they are the same, apart from `max_turns`."""
        return self == other or dataclasses.replace(self, max_turns=other.max_turns) == other

    def _changed(self) -> dict[str, Any]:
        values = {field.name: (getattr(self, field.name), field.default) for field in dataclasses.fields(self)}
        return {name: value for name, (value, default) in values.items() if value != default}

    def describe(self) -> str:
        """The rules in plain words, with the chosen options, to teach a person or a language model.

        Raises:
            SorryError: It is a game of your own, whose rules class does not define this method.
        """
        return f"{self._teach()}\n\nA game that reaches {counted_words(self.max_turns, 'turn')} ends without a winner."

    def _teach(self) -> str:
        raise SorryError(f"{type(self).__name__} has no description of its rules; give it a method describe()")

    def to_dict(self) -> dict[str, Any]:
        """What `make_rules` takes as keywords, in values that JSON can hold.

        Returns:
            The "game", the "version", and each field that is not at its default.
        """
        return {"game": self.name, "version": self.version, **plain(self._changed())}

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={shown(value)}' for name, value in self._changed().items())})"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def as_seat(rules: Rules, seat: int | str) -> int:
    if isinstance(seat, str):
        seats = {color: seat for seat, name in enumerate(rules.seat_names) for color in name.split("+")}
        return list(seats.values())[as_choice(seat.partition("+")[0], "seat", seats, SorryError)]
    return as_int(seat, "a seat", 0, rules.players - 1)


def as_first_seat(rules: Rules, first: int | str) -> int:
    seat = as_seat(rules, first)
    leading = rules.seat_names[seat].partition("+")[0]
    if isinstance(first, str) and tidy(first.partition("+")[0]) != leading:
        raise SorryError(f"a seat that runs a team begins with its first colour, {leading}, not with {first}")
    return seat


def as_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise RulesError(f"expected rules such as sorry_env.Classic(), not {shown(rules)}")
    return rules


MixedRules: TypeAlias = Rules | Sequence[Rules]


def as_rules_list(rules: object) -> tuple[Rules, ...]:
    """Some rules, or a list of them that one net can play."""
    if not isinstance(rules, list | tuple):
        return (as_rules(rules),)
    if not 1 <= len(rules) <= MAX_MIXED:
        raise RulesError(f"a list of rules must have 1 to {MAX_MIXED} entries, not {len(rules):,}")
    first, *others = listed = tuple(map(as_rules, rules))
    for other in others:
        if other.layout is not first.layout:
            raise RulesError(
                f"the rules in a list need one layout of observations and actions, but {first} has "
                f'"{first.layout.name}" and {other} has "{other.layout.name}"'
            )
    return listed


def as_mixed_rules(rules: object) -> Rules | tuple[Rules, ...]:
    """Checked, and in the form in which they were given."""
    return as_rules_list(rules) if isinstance(rules, list | tuple) else as_rules(rules)


def rules_words(rules: MixedRules) -> str:
    return " and ".join(map(str, as_rules_list(rules)))


def has_partners(rules: Rules) -> bool:
    """Whether a side has two seats."""
    return rules.players > rules.sides


def counted(rules: Rules) -> tuple[str, ...]:
    """The names of what is counted for each seat."""
    if not rules._spec._counted:
        raise SorryError(f"nothing is counted in {rules.name}; only the built-in games have counts")
    return rules._spec._counted
