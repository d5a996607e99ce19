"""What all games share in naming cards, and in reading and writing positions.

A position's text is parts between semicolons, of which the first has the rules. Texts are written for many games at
once, as columns of pieces, since a recording has one for every choice.
"""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._util.files import decode_text
from .._util.inputs import as_choice, shown, suggest, tidy
from .._util.words import list_words
from ..engine.records import COLORS, Array
from ..errors import PositionError

DEFAULT_COLORS = {2: ("red", "yellow"), 3: COLORS[:3], 4: COLORS}
MAX_LETTERS = 20_000
UNKNOWN = "?"  # a card that is left to chance
_COLOR = "|".join(COLORS)
_SETTING = re.compile(r"([\w-]+)\s*([=:]\s*)?")
_VALUE = re.compile(rf"[^\s,]+(\s*,\s*([\d.]+|{_COLOR})\b%?)*")
_SPELLINGS = (  # what people write, and what is read
    (r"[,:=!]", " "),
    (r"\s*\*\s*", "*"),
    (r"\?(?=\?)", "? "),
    (r"\b(card|hand|holds)\b", "cards"),
    (rf"\b({_COLOR}) +to +(play|move)\b", r"turn \1"),
)


def cards_in(counts: Iterable[int], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name, count in zip(names, counts, strict=True) for _ in range(count))


def card_words(card: str | None) -> str:
    """A card as a sentence names it."""
    return "Sorry!" if card == "sorry" else card or ""


def seating_words(colors: Sequence[str]) -> str:
    return f"{list_words(colors).capitalize()} take turns, in this clockwise order."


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


def discard(game: Any, cards: Iterable[Any], names: Sequence[str]) -> None:
    for card in cards:
        game.discards[take_from_pile(game, card, names)] += 1


def rules_text(rules: Mapping[str, Any]) -> str:
    """The first part, from `Rules.to_dict`."""
    words = [rules["game"]]
    for name, value in rules.items():
        if name == "game" or (name, value) == ("version", 0):
            continue
        is_flat = isinstance(value, list) and len(value) > 1 and not any(isinstance(each, list) for each in value)
        plain = ",".join(map(str, value)) if is_flat else value
        written = plain if isinstance(plain, str) else json.dumps(plain, separators=(",", ":"))
        words.append(name if value is True else f"{name}={written}")
    return " ".join(words)


def split_rules(text: str | bytes, games: Iterable[str]) -> tuple[dict[str, Any], str]:
    """The rules by name, with their values as typed, and the other parts. Without a game's name it is Classic."""
    text = decode_text(text, "the position", PositionError)
    if len(text) > MAX_LETTERS:
        raise PositionError(f"the position is longer than the limit of {MAX_LETTERS:,} letters")
    parts = [tidy(part) for part in re.split(r"[;\n]", text.strip().strip("\"'`")) if part.strip()]
    if not parts:
        raise PositionError('the position is empty; write one such as "classic players=2; red 5 21 cards 7; yellow 26"')
    if re.match(rf"({_COLOR}|turn)\b", parts[0]):
        return {}, ";".join(parts)
    names = list(games)
    for name in names:
        if named := re.match(rf"{name.replace('_', '[ _-]?')}\b(?!\s*=)[ ,:]*", parts[0]):
            return _settings(parts[0][named.end() :]) | {"game": name}, ";".join(parts[1:])
    if re.match(r"[\w-]+\s*=", parts[0]):
        return _settings(parts[0]), ";".join(parts[1:])
    word = parts[0].split()[0]
    raise PositionError(f"a position begins with its game, not with {shown(word)}; {suggest(word, names)}")


def _settings(text: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    while text := text.lstrip(" ,"):
        found = _SETTING.match(text)
        if not found or found[1] in COLORS:
            raise PositionError(f"{shown(text)} is not a rule such as players=2; is a semicolon missing before it?")
        if found[1] in (*settings, "game"):
            raise PositionError(f"the position gives {found[1]} twice")
        text = text[found.end() :]
        settings[found[1]], length = _value(found[1], text) if found[2] else (True, 0)
        text = text[length:]
    return settings


def _value(name: str, text: str) -> tuple[Any, int]:
    """The value with which the text begins, and its length."""
    if text.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text)
    elif found := _VALUE.match(text):
        return found[0], found.end()
    raise PositionError(f"the value of {name} cannot be read from {shown(text)}")


class Parts:
    """The parts after the rules. A reader takes each by the words with which it begins, then calls `finish`."""

    def __init__(self, text: str) -> None:
        for spelling, meaning in _SPELLINGS:
            text = re.sub(spelling, meaning, text)
        self._parts = [part.split() for part in text.split(";") if part.strip()]
        self._known: list[str] = []

    def take(self, *name: str) -> list[str] | None:
        """The words after `name`, or None if no part begins so."""
        self._known.append(name[0])
        found = [part for part in self._parts if tuple(part[: len(name)]) == name]
        if len(found) > 1:
            raise PositionError(f"the position gives {' '.join(name)} twice")
        self._parts = [part for part in self._parts if part not in found]
        return found[0][len(name) :] if found else None

    def flag(self, name: str) -> bool:
        words = self.take(name)
        if words:
            raise PositionError(f"{name} stands alone, but {shown(' '.join(words))} follows it")
        return words is not None

    def word(self, name: str) -> str | None:
        words = self.take(name)
        if words is not None and len(words) != 1:
            raise PositionError(f"{name} takes one word, not {shown(' '.join(words))}")
        return words[0] if words else None

    def number(self, name: str, highest: int) -> int:
        """0 if the part is absent."""
        return as_number(self.word(name) or "0", name, 0, highest)

    def players(self, colors: Sequence[str]) -> tuple[dict[str, list[str]], dict[str, list[str]], str]:
        """Each colour's pawns, the cards of those that list any, and whose turn it is."""
        pawns, hands = {}, {}
        for color in COLORS:
            if (words := self.take(color)) is not None:
                cut = words.index("cards") if "cards" in words else len(words)
                pawns[color_in(color, colors)] = spread(words[:cut])
                if cut < len(words):
                    hands[color] = words[cut + 1 :]
        turn = self.word("turn")
        if turn is None and len(hands) != 1:
            raise PositionError(f'say whose turn it is, as in "{colors[0]} to play"')
        return pawns, hands, color_in(turn or next(iter(hands)), colors)

    def finish(self) -> None:
        if self._parts:
            word, known = self._parts[0][0], dict.fromkeys(self._known)
            advice = "it is given twice or for a wrong colour" if word in known else suggest(word, known)
            raise PositionError(f"no part of this position can begin with {shown(word)}; {advice}")

    def __str__(self) -> str:
        return "; ".join(" ".join(part) for part in self._parts)


def as_number(word: str, name: str, lowest: int, highest: int) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", word) and lowest <= int(word) <= highest):
        raise PositionError(f"{name} must be a whole number from {lowest} to {highest:,}, not {shown(word)}")
    return int(word)


def spread(words: Iterable[str] | None) -> list[str]:
    """With "5*3" as three 5s."""
    result = []
    for word in words or ():
        thing, star, count = word.partition("*")
        result += [thing] * (as_number(count, f"the count after {shown(thing)}*", 1, 200) if star else 1)
    return result


Column = Array | list[str] | str  # a piece of each game's text, or one piece for all


def joined(columns: Iterable[Column], games: int) -> list[str]:
    pieces = (itertools.repeat(each, games) if isinstance(each, str) else each for each in columns if len(each))
    return list(map("".join, zip(*pieces, strict=True))) if games else []


def looked_up(words: Iterable[str], numbers: Array) -> Array:
    """Each game's word. The number -1 takes the last."""
    return np.array(list(words), object)[numbers.astype(np.int64)]


def heap_part(heading: str, counts: Array, names: tuple[str, ...], gathered: bool = False, empty: str = "") -> Column:
    """The heading and the things of which each game has so many. If they are `gathered`, three 5s are "5*3"."""
    heaps = np.ascontiguousarray(counts, np.int8).view(f"S{counts.shape[1]}").ravel()
    is_new = _differs_from_last(heaps)  # Most heaps stay as they are from one choice to the next.
    counts = counts[is_new]
    rows, kinds = np.divmod(np.flatnonzero(counts != 0), counts.shape[1])
    if not len(rows):
        return empty
    words, firsts = _heap_words(names, gathered)[kinds, counts[rows, kinds]], np.flatnonzero(_differs_from_last(rows))
    words[firsts] = heading + words[firsts]
    column = np.full(len(counts), empty, object)
    column[rows[firsts]] = np.add.reduceat(words, firsts)
    return column[is_new.cumsum() - 1]


def _differs_from_last(values: Array) -> Array:
    differs = np.ones(len(values), np.bool_)
    differs[1:] = values[1:] != values[:-1]
    return differs


@functools.cache
def _heap_words(names: tuple[str, ...], gathered: bool) -> Array:
    """By kind and count."""
    counts = range(np.iinfo(np.int8).max + 1)
    words = [
        [f" {name}*{count}" if gathered and count > 1 else f" {name}" * count for count in counts] for name in names
    ]
    return np.array(words, object)


def written(parts: Mapping[str, Any]) -> str:
    """Each part that has something to say, after a semicolon. Its value is a number, a word or a list of words."""
    said = {name: value if isinstance(value, list) else [value] for name, value in parts.items() if value}
    return "".join(f"; {name} {' '.join(map(str, words))}" for name, words in said.items())
