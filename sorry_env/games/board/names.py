"""The board's colours and places, between the kernel's numbers and people's names."""

from ..._inputs import shown, tidy
from ...board.geometry import ENTRY, HOME, START, TRACK, place_of, square_of
from ...board.state import Rules, State
from ...core.records import COLORS, NOBODY
from ...errors import PositionError
from ...moves import Place

STICKERS = ("", "start", "red", "blue", "home", "waiting")
SQUARES = {str(square): square for square in range(TRACK)}
_NAMED_PLACES = {"start": START, "home": HOME, **{f"s{step}": ENTRY + step for step in range(1, 6)}}


def played(rules: Rules) -> dict[str, int]:
    """The colours in play, with their numbers."""
    return {COLORS[color]: color for color, seat in enumerate(rules.seat_of_color.tolist()) if seat != NOBODY}


def place_name(color: int, place: int) -> Place:
    if place in (START, HOME):
        return "start" if place == START else "home"
    return square_of(int(color), int(place)) if place <= ENTRY else f"s{place - ENTRY}"


def waiting_places(game: State, color: int) -> tuple[str, ...]:
    return tuple(f"s{square + 1}" for square in range(5) if game.waiting[color] >> square & 1)


def place_number(color: int, name: object) -> int:
    word = tidy(name)
    if word in SQUARES:
        return place_of(color, SQUARES[word])
    if word not in _NAMED_PLACES:
        raise PositionError(f"{COLORS[color]} cannot be on {shown(name)}: places are 0-59, s1-s5, start and home")
    return _NAMED_PLACES[word]
