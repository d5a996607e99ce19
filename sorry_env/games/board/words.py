"""The board in people's terms: its places by name, its actions as Moves, and its picture as text."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..._util.inputs import shown, tidy
from ..._util.lazy import lazy
from ...engine.records import COLORS, NOBODY, Array, record_from
from ...errors import PositionError
from ...moves import Leg, Move, Place
from .kernel import actions
from .kernel.geometry import (
    BLUE_STICKER,
    CIRCLE,
    ENTRY,
    FIRST_SAFE,
    HOME,
    RED_STICKER,
    REST,
    SIDE,
    START,
    TRACK,
    destination,
    place_of,
    slides_of,
    square_of,
    sticker_on,
)
from .kernel.moves import TRIED_COLUMNS, try_in_each, try_moves
from .kernel.state import CARD_NAMES, PAWNS, STATE, Rules, State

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


_KINDS = {
    actions.ENTER: "start",
    actions.MOVE: "move",
    actions.SPLIT: "split",
    actions.SWITCH: "switch",
    actions.REPLACE: "sorry",
}


_MEANINGS = actions.MEANING.tolist()
_BLANK = bytes(STATE.itemsize)


class _Board:
    """All that decides what some moves of pawns do, and no card. They are all tried at once, when one is read."""

    def __init__(self, game: State, rules: Any) -> None:
        self.places, self.turn, self.rules = game.places.copy(), int(game.turn), rules.base
        self.actions: list[int] = []
        self._tried: dict[int, list[int]] = {}

    def is_like(self, other: "_Board") -> bool:
        return self.rules is other.rules and (self.turn, self.places.tobytes()) == (other.turn, other.places.tobytes())

    def tried(self, action: int) -> list[int]:
        """Its row from `try_moves`."""
        if not self._tried:
            out = np.empty((len(self.actions), TRIED_COLUMNS), np.int64)
            try_moves(record_from(_BLANK, STATE), self.rules, self.places, self.turn, np.array(self.actions), out)
            self._tried = dict(zip(self.actions, out.tolist(), strict=True))
        return self._tried[action]


@dataclass(frozen=True, repr=False, eq=False)
class PawnMove(Move):
    pawn_words: str = field(kw_only=True)  # the text without the card

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PawnMove):
            return NotImplemented
        if self.action != other.action:
            return False
        own, others = getattr(self, "_board", None), getattr(other, "_board", None)
        same_board = own and others and own.is_like(others)  # Then nothing need be worked out.
        return bool(same_board) or all(getattr(self, name) == getattr(other, name) for name in _FIELDS)

    __hash__ = Move.__hash__


_FIELDS = [each.name for each in fields(PawnMove)]
_stored = vars(Move)["__dict__"].__get__  # what a move holds so far


class _MoveOnBoard(PawnMove):
    """Works out its pawns and its words when they are first read. A copy or a pickle is a plain `PawnMove`."""

    _board: _Board
    _meaning: list[int]

    @lazy
    def legs(self) -> tuple[Leg, ...]:
        return tuple(self._pawns()[0].values())

    @lazy
    def bumped(self) -> tuple[tuple[str, Place], ...]:
        if not self._board.tried(self.action)[0]:
            return ()
        legs, swept = self._pawns()
        return tuple((color, legs[each].end if each in legs else place) for each, (color, place) in swept.items())

    @lazy
    def pawn_words(self) -> str:
        return _pawn_words(self._meaning[actions.KIND], self._board.places.tolist(), self._board.tried(self.action))

    @lazy
    def text(self) -> str:
        return f"{self.card}: {self.pawn_words}"

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return {name: getattr(self, name) for name in _FIELDS}

    def __getattr__(self, name: str) -> Any:
        """Without this method, msgspec would look only at what is stored, and leave the other fields out."""
        raise AttributeError(f"'Move' object has no attribute {name!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (PawnMove,), vars(self)

    def _pawns(self) -> tuple[dict[int, Leg], dict[int, tuple[str, Place]]]:
        """By pawn: the legs, and where those stood that are sent to Start."""
        kind, steps = self._meaning[actions.KIND], self._meaning[actions.STEPS]
        before = self._board.places.tolist()
        swept, _, pawn, landing, other, others_landing, others_end = self._board.tried(self.action)
        legs = {pawn: _leg(pawn, before[pawn], steps, landing, int(REST[landing]))}
        if kind == actions.SPLIT:
            legs[other] = _leg(other, before[other], 7 - steps, others_landing, int(REST[others_landing]))
        elif kind == actions.SWITCH:  # If it is swept away, that happens where it was put.
            legs[other] = _leg(other, before[other], 0, others_landing, others_end or others_landing)
        return legs, {each: _named(each, before[each]) for each in range(PAWNS) if swept >> each & 1}


def card_moves(game: State, rules: Rules, legal: list[int]) -> list[Move]:
    meanings, board, moves = _MEANINGS[1 if rules.teams else 0], _Board(game, rules), []
    for action in legal:
        meaning = meanings[action]
        kind, card = meaning[actions.KIND], CARD_NAMES[meaning[actions.CARD]]
        if kind == actions.DISCARD:
            move = _discard(action, card, "discard" if rules.hand_size else "pass")
        else:
            move = object.__new__(_MoveOnBoard)
            _stored(move).update(_board=board, _meaning=meaning, action=action, kind=_KINDS[kind], card=card)
            board.actions.append(action)
        moves.append(move)
    return moves


def moves_pawns(rules: Rules, chosen: Array) -> Array:
    """For each action, whether it moves a pawn when a card is to be played."""
    return np.isin(chosen, np.flatnonzero(actions.MEANING[int(rules.teams), :, actions.KIND] != actions.DISCARD))


def tell_pawn_moves(games: Array, rules: Any, chosen: Array) -> Array:
    """Three rows, with the kind, card and text of one move in each game. It is far quicker than making Moves."""
    tried, meanings = np.empty((len(games), TRIED_COLUMNS), np.int64), actions.MEANING[int(rules.teams), chosen]
    try_in_each(record_from(_BLANK, STATE), rules.base, games, chosen, tried)
    kinds, cards = meanings[:, actions.KIND].tolist(), [CARD_NAMES[card] for card in meanings[:, actions.CARD].tolist()]
    words = map(_pawn_words, kinds, _rows(games["places"]), _rows(tried))
    return np.array([[_KINDS[kind] for kind in kinds], cards, list(map("{}: {}".format, cards, words))], object)


def _rows(array: Array) -> Iterator[tuple[int, ...]]:
    """One at a time: thousands of lists at once would keep the garbage collector busy."""
    return zip(*array.T.tolist(), strict=True)


@functools.cache
def _discard(action: int, card: str, deed: str) -> Move:
    return Move(action, deed, card, text=f"{card}: {deed}")


def _named(pawn: int, place: int) -> tuple[str, Place]:
    return COLORS[pawn // 4], place_name(pawn // 4, place)


@functools.cache
def _leg(pawn: int, place: int, steps: int, landing: int, end: int) -> Leg:
    """With 0 steps, a jump."""
    color = pawn // 4
    passed = [destination(place, step) for step in range(0, steps, 1 if steps > 0 else -1)] or [place]
    path = tuple(place_name(color, each) for each in (*passed, landing))
    return Leg(COLORS[color], path[0], place_name(color, end), path)


def _pawn_words(kind: int, before: Sequence[int], tried: Sequence[int]) -> str:
    """Every pawn is named by where it stood before the move, and every bump stands with the leg that makes it."""
    swept, swept_first, pawn, landing, other, others_landing, others_end = tried
    words = _leg_words(pawn // 4, before[pawn], landing)
    first_bumps = _bump_words(swept_first, before) if swept_first else ""
    later_bumps = _bump_words(swept & ~swept_first, before) if swept != swept_first else ""
    if kind == actions.SPLIT:
        return f"{words}{first_bumps}, then {_leg_words(other // 4, before[other], others_landing)}{later_bumps}"
    if kind != actions.SWITCH:
        return words + first_bumps
    switch = f", switching with {_pawn_name(other // 4, before[other])}"
    if others_end in (START, others_landing):
        return words + switch + first_bumps
    return f"{words}{first_bumps}{switch}, which slides to {place_name(other // 4, others_end)}{later_bumps}"


def _bump_words(swept: int, before: Sequence[int]) -> str:
    names = [_pawn_name(pawn // 4, before[pawn]) for pawn in range(PAWNS) if swept >> pawn & 1]
    return f", bumping {' and '.join(names)}"


@functools.cache
def _pawn_name(color: int, place: int) -> str:
    return f"{COLORS[color]} {place_name(color, place)}"


@functools.cache
def _leg_words(color: int, place: int, landing: int) -> str:
    slide = f", sliding to {place_name(color, REST[landing])}" if REST[landing] != landing else ""
    return f"{_pawn_name(color, place)} to {place_name(color, landing)}{slide}"


_Cell = tuple[int, int]


def _turned(row: int, column: int, quarters: int) -> _Cell:
    for _ in range(quarters):
        row, column = column, SIDE - row
    return row, column


def square_cell(square: int) -> _Cell:
    """Row and column on a 16 by 16 grid, with square 0 at the top left."""
    return _turned(0, square % SIDE, square // SIDE)


def place_cell(color: int, place: int) -> _Cell:
    if place == START:
        return _turned(1, square_of(0, CIRCLE), color)
    if place <= ENTRY:
        return square_cell(square_of(color, place))
    return _turned(place - ENTRY, square_of(0, ENTRY), color)


def board_lines(game: State, rules: Rules) -> list[str]:
    cells = {square_cell(square): "." for square in range(TRACK)}
    for color in range(4):
        for slide in slides_of(color):
            cells |= {square_cell(square): "-|"[color % 2] for square in slide}
            cells |= {square_cell(slide[0]): ">v<^"[color], square_cell(slide[-1]): "o"}
        cells |= {place_cell(color, place): ":" for place in range(FIRST_SAFE, HOME)}
    if rules.stickers:
        marks = {RED_STICKER: "*", BLUE_STICKER: "+"}
        cells |= {square_cell(square): marks[sticker_on(square)] for square in range(TRACK) if sticker_on(square)}
    for name, color in played(rules).items():
        places = game.places.reshape(4, 4)[color, : rules.pawns].tolist()
        cells |= {place_cell(color, place): name[0].upper() for place in places}
        cells |= {place_cell(color, START): f"{name[0]}:{places.count(START)}"}
        cells |= {place_cell(color, HOME): f"[{places.count(HOME)}]"}
    grid = range(SIDE + 1)
    lines = ["".join(cells.get((row, column), "").center(3) for column in grid).rstrip() for row in grid]
    return [*lines, "stickers: * red, + blue"] if rules.stickers else lines
