"""Seats as users name them: by number, or by a colour that the seat plays."""

from .._inputs import as_choice, as_int, tidy
from ..errors import SorryError
from .base import Rules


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
