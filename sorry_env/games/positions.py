"""Reading the parts of a set position, as all games do."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._util.inputs import as_choice, shown
from ..engine.records import COLORS
from ..errors import PositionError

DEFAULT_COLORS = {2: ("red", "yellow"), 3: COLORS[:3], 4: COLORS}


def cards_in(counts: Iterable[int], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name, count in zip(names, counts, strict=True) for _ in range(count))


def card_words(card: str | None) -> str:
    """A card as a sentence names it."""
    return "Sorry!" if card == "sorry" else card or ""


def listed(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise PositionError(f"{what} must be a list, not {shown(values)}")
    return list(values)


def by_color(table: Any, what: str, colors: Sequence[str]) -> dict[str, list[Any]]:
    """A position's table of lists, with the colours' names checked."""
    if not isinstance(table, Mapping | None):
        raise PositionError(f"{what} must map colours to lists, not {shown(table)}")
    checked = {color_in(name, colors): listed(values, f"{name}'s {what}") for name, values in (table or {}).items()}
    if len(checked) < len(table or {}):
        raise PositionError(f"{what} name a colour twice: {shown(list(table or {}))}")
    return checked


def color_in(name: Any, colors: Sequence[str]) -> str:
    color = COLORS[as_choice(name, "colour", COLORS, PositionError)]
    if color not in colors:
        raise PositionError(f"{color} does not play in this game; the colours are {', '.join(colors)}")
    return color


def take_from_pile(game: Any, name: Any, names: Sequence[str]) -> int:
    card = as_choice(name, "card", names, PositionError)
    if not game.pile[card]:
        raise PositionError(f"the position has more {names[card]!r} cards than the deck")
    game.pile[card] -= 1
    game.pile_size -= 1
    return card
