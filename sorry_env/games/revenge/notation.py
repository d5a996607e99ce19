"""A position of Card Revenge: setting it up, and its text."""

import itertools
import re
from typing import Any

import numpy as np

from ..._util.inputs import as_choice, shown, tidy
from ...engine.records import COLORS, NOBODY, WON, Array
from ...errors import PositionError
from ..notation import (
    DEFAULT_COLORS,
    UNKNOWN,
    Column,
    Parts,
    by_color,
    color_in,
    discard,
    heap_part,
    joined,
    listed,
    looked_up,
    spread,
    take_from_pile,
    written,
)
from .kernel import cards, state
from .kernel.state import CARD_NAMES, HAND, PAWNS, PHASE_NAMES, Rules, State


def arrange(
    game: State, rules: Rules, *, pawns: Any, turn: Any, hands: Any, discards: Any, top: Any = None,
    reversed: bool = False,
) -> None:  # fmt: skip
    """Overwrite a game that is set up but not dealt. A hand that is given is whole; the rest get five cards."""
    colors = DEFAULT_COLORS[rules.seats]
    if turn is not None:
        game.player = colors.index(color_in(turn, colors))
    if reversed not in (True, False):
        raise PositionError(f"reversed must be True or False, not {shown(reversed)}")
    game.phase, game.target, game.reversed = state.TURN, NOBODY, reversed
    for name, places in by_color(pawns, "pawns", colors).items():
        words = [tidy(place) for place in places]
        if len(words) > PAWNS or words.count("home") == PAWNS or not set(words) <= {"home", "start"}:
            raise PositionError(f"{name} has four pawns, each in start or home, and must not have won yet")
        game.home[colors.index(name)] = words.count("home")
    given = by_color(hands, "hands", colors)
    _hand_out(game, given, colors)
    discard(game, listed(discards, "discards"), CARD_NAMES)
    if top is None:
        cards.turn_up(game, random_card(game, state.FIRST_SLIDE))
    else:
        game.top = take_from_pile(game, top, CARD_NAMES)
    _deal(game, [0 if name in given else HAND for name in colors])


def _hand_out(game: State, hands: dict[str, list[Any]], colors: tuple[str, ...]) -> None:
    for name, held in hands.items():
        for card in held:
            game.hands[colors.index(name), take_from_pile(game, card, CARD_NAMES)] += 1
        game.hand_sizes[colors.index(name)] = len(held)


def _deal(game: State, counts: list[int]) -> None:
    """Each seat draws so many cards at random."""
    for seat, count in enumerate(counts):
        for _ in range(count):
            cards.draw(game, seat, random_card(game, state.CARDS))


def random_card(game: State, kinds: int) -> int:
    heap = game.pile[:kinds]
    if not heap.any():
        raise PositionError("the position leaves too few cards in the pile to deal the rest")
    return cards.random_card(game, heap)


_SHORT = (
    *(f"{color[0]}{number}" for color in COLORS for number in range(1, 13)),
    *(f"{color[0]}s" for color in COLORS),
    "zone",
    "sorry",
)
_IN_FULL = re.compile(rf"\b({'|'.join(COLORS)}) ?(\d+|slide)\b")
_FLAGS = {"reversed": "reversed", "bound": "bound", "tapped": "own_tap"}  # each part's field
_SEAT_LISTS = ("victims", "emptied")
_MAX_COUNT = 9


def to_texts(games: Array, rules: Rules) -> list[str]:
    colors, columns = DEFAULT_COLORS[rules.seats], list[Column]()
    for seat, name in enumerate(colors):
        homes = looked_up((name + " home" * count for count in range(PAWNS + 1)), games["home"][:, seat])
        columns += [homes, heap_part(" cards", games["hands"][:, seat], _SHORT, empty=" cards none"), "; "]
    phases = ("" if phase in (state.TURN, state.OVER) else f"; phase {name}" for phase, name in enumerate(PHASE_NAMES))
    columns += [
        looked_up((f"{name} to play" for name in colors), games["player"]),
        looked_up([*(f"; top {card}" for card in _SHORT), ""], games["top"]),
        heap_part("; discards", games["discards"], _SHORT, gathered=True),
        looked_up(phases, games["phase"]),
        *(looked_up(["", f"; {name}"], games[field]) for name, field in _FLAGS.items()),
        looked_up((written({"count": count}) for count in range(_MAX_COUNT + 1)), games["count"]),
        looked_up([*(f"; target {name}" for name in colors), ""], games["target"]),
        *(heap_part(f"; {name}", games[name].astype(np.int8), colors) for name in _SEAT_LISTS),
        heap_part("; given", games["given"], _SHORT, gathered=True),
    ]
    for one, other in _pairs(rules):
        heading = f"; {colors[one]} knows {colors[other]}"
        columns.append(heap_part(heading, games["known"][:, one, other], _SHORT, gathered=True))
    return joined(columns, len(games))


def _pairs(rules: Rules) -> list[tuple[int, ...]]:
    return list(itertools.permutations(range(rules.seats), 2))


def _cards(words: list[str] | None) -> list[str]:
    """Full names, from "r3" as from "red 3"."""
    text = _IN_FULL.sub(lambda found: found[1][0] + found[2].replace("slide", "s"), " ".join(words or ()))
    short = spread(re.sub(r"\bsafety( ?zone)?", "zone", text).split()) if text != "none" else []
    for word in short:
        if word not in (*_SHORT, UNKNOWN):
            raise PositionError(f"{shown(word)} is no card; cards are written as r3, b12, gs (a Slide), zone and sorry")
    return [word if word == UNKNOWN else CARD_NAMES[_SHORT.index(word)] for word in short]


def from_text(game: State, rules: Rules, text: str) -> dict[str, list[str]]:
    parts, colors = Parts(text), DEFAULT_COLORS[rules.seats]
    known = {pair: _cards(parts.take(colors[pair[0]], "knows", colors[pair[1]])) for pair in _pairs(rules)}
    pawns, typed, turn = parts.players(colors)
    hands = {name: _cards(typed[name]) if name in typed else [UNKNOWN] * HAND for name in colors}
    top, discards, given = (_cards(parts.take(name)) for name in ("top", "discards", "given"))
    game.player = colors.index(turn)
    _read_phase(game, parts, colors)
    parts.finish()
    _read_homes(game, pawns, colors)

    if len(top) != (game.phase not in (state.DEAL, state.TURN_UP)):
        raise PositionError('give the one card that lies on top of the discards, as in "top r3"')
    for card in top:
        game.top = take_from_pile(game, card, CARD_NAMES)
    discard(game, discards, CARD_NAMES)
    _hand_out(game, {name: [card for card in held if card != UNKNOWN] for name, held in hands.items()}, colors)
    _mark_held(game.given, given, hands[turn], turn)
    for (observer, holder), seen in known.items():
        _mark_held(game.known[observer, holder], seen, hands[colors[holder]], colors[holder])
    _deal(game, [hands[name].count(UNKNOWN) for name in colors])
    return hands


def _read_phase(game: State, parts: Parts, colors: tuple[str, ...]) -> None:
    game.phase = as_choice(" ".join(parts.take("phase") or ["turn"]), "phase", PHASE_NAMES[:-1], PositionError)
    for name, field in _FLAGS.items():
        setattr(game, field, parts.flag(name))
    game.count, target = parts.number("count", _MAX_COUNT), parts.word("target")
    game.target = colors.index(color_in(target, colors)) if target else NOBODY
    for name in _SEAT_LISTS:
        for color in parts.take(name) or ():
            getattr(game, name)[colors.index(color_in(color, colors))] = True


def _read_homes(game: State, pawns: dict[str, list[str]], colors: tuple[str, ...]) -> None:
    for name, places in pawns.items():
        if len(places) > PAWNS or not set(places) <= {"home", "start"}:
            raise PositionError(f'{name} has four pawns, each in start or home, as in "{name} home home cards r3 b7"')
        game.home[colors.index(name)] = places.count("home")
        if places.count("home") == PAWNS:
            game.status, game.decider, game.phase = WON, colors.index(name), state.OVER


def _mark_held(counts: Any, marked: list[str], hand: list[str], holder: str) -> None:
    for card in set(marked):
        if card == UNKNOWN or marked.count(card) > hand.count(card):
            raise PositionError(f"{holder} is said to hold {card!r}, which is not among its cards")
        counts[CARD_NAMES.index(card)] = marked.count(card)
