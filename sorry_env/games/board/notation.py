"""A position of Classic or Times Table: setting it up, and its text."""

from collections import Counter
from typing import Any

import numpy as np

from ..._util.inputs import as_choice, tidy
from ...engine.records import COLORS, NOBODY, Array, view
from ...errors import PositionError
from ..notation import (
    UNKNOWN,
    Column,
    Parts,
    as_number,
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
from .kernel import turns
from .kernel.actions import ENTER_ACTION, FIRST_SORRY
from .kernel.cards import shuffle_if_needed
from .kernel.checks import cards_due
from .kernel.geometry import FIRST_SAFE, HOME_STICKER, LAST_SAFE, PLACES, START, START_STICKER, on_track
from .kernel.moves import absolute
from .kernel.state import (
    ANSWER,
    CARD_NAMES,
    DECK,
    DECK_SIZE,
    NO_CARD,
    PAWNS,
    PLAY,
    ROLL,
    SORRY,
    TRADE,
    TWO,
    Rules,
    State,
)
from .words import SQUARES, STICKERS, place_name, place_number, played, waiting_places


def arrange(
    game: State, rules: Rules, *, pawns: Any, turn: Any, hands: Any, discards: Any, waiting: Any = None,
    opened: Any = (),
) -> None:  # fmt: skip
    """Overwrite a game that is set up but not dealt. Cards that are not given are left owed."""
    colors = played(rules)
    mover = colors[color_in(turn, list(colors))] if turn is not None else int(game.turn)
    place_pawns(game.places, rules, by_color(pawns, "pawns", list(colors)))
    for name, color in colors.items():
        if turns.all_home(game, rules, color):
            raise PositionError(f"{name} has already won")
    set_waiting(game, by_color(waiting, "waiting pawns", list(colors)))
    for name in listed(opened, "opened"):
        game.opened[colors[color_in(name, list(colors))]] = True
    game.owed[list(colors.values())] = rules.hand_size
    turns.begin_turn(game, rules, mover)
    hand_out(game, rules, by_color(hands, "hands", list(colors)), listed(discards, "discards"))
    shuffle_if_needed(game)


def place_pawns(board: Array, rules: Rules, pawns: dict[str, list[Any]]) -> None:
    squares = Counter(tidy(place) for places in pawns.values() for place in places if tidy(place) in SQUARES)
    for square, count in squares.items():
        if count > 1:
            raise PositionError(f"two pawns share square {square}")
    for name, color in played(rules).items():
        places = [place_number(color, place) for place in pawns.get(name, [])]
        if len(places) > rules.pawns:
            raise PositionError(f"{name} has {len(places)} pawns, but the rules give it {rules.pawns}")
        places += [START] * (rules.pawns - len(places))
        board.reshape(4, 4)[color, : rules.pawns] = sorted(places)


def set_waiting(game: State, waiting: dict[str, list[Any]]) -> None:
    for name, places in waiting.items():
        color = COLORS.index(name)
        for place in (place_number(color, place) for place in places):
            if not FIRST_SAFE <= place <= LAST_SAFE:
                raise PositionError(f"{name}'s pawns can wait only on s1-s5")
            game.waiting[color] |= 1 << (place - FIRST_SAFE)


def hand_out(game: State, rules: Rules, hands: dict[str, list[Any]], discards: list[Any]) -> None:
    if discards and rules.replace:
        raise PositionError("with replace=True there are no discards")
    for name, cards in hands.items():
        color = COLORS.index(name)
        if len(cards) > game.owed[color]:
            raise PositionError(f"{name} is given {len(cards)} cards, but can hold {game.owed[color]} now")
        for card in cards:
            game.hands[color, take_from_pile(game, card, CARD_NAMES)] += 1
            game.owed[color] -= 1
            if rules.replace:
                game.pile[:], game.pile_size = DECK, DECK_SIZE
    discard(game, discards, CARD_NAMES)


# By colour and place. Pawns in Start are left out.
_PLACE_WORDS = np.array([[f" {place_name(color, place)}" for place in range(PLACES)] for color in range(4)], object)
_PLACE_WORDS[:, START] = ""
_QUESTION_FIELDS = ("waiting", "extra_turns", "trades", "questions", "answered")


def to_texts(games: Array, rules: Rules) -> list[str]:
    columns: list[Column] = []
    for name, color in played(rules).items():
        places = games["places"].reshape(-1, 4, 4)[:, color, : rules.pawns]
        columns += [
            name,
            *_PLACE_WORDS[color, places.T],
            heap_part(" cards", games["hands"][:, color], CARD_NAMES),
            "; ",
        ]
    columns += [
        looked_up((f"{name} to play" for name in COLORS), games["turn"]),
        heap_part("; discards", games["discards"], CARD_NAMES, gathered=True),
    ]
    if rules.easy_start:
        columns.append(heap_part("; opened", games["opened"] * (rules.seat_of_color != NOBODY), COLORS))
    texts = joined(columns, len(games))
    if rules.stickers:
        has_more = np.column_stack([games["card"] != NO_CARD, *(games[name] for name in _QUESTION_FIELDS)]).any(axis=1)
        for row in np.flatnonzero(has_more).tolist():
            texts[row] += written(_question_parts(view(games, row), rules))
    return texts


def _out_of_start(places: Any, rules: Rules, color: int) -> list[str]:
    own = places.reshape(4, 4)[color, : rules.pawns].tolist()
    return [str(place_name(color, place)) for place in own if place != START]


def _question_parts(game: State, rules: Rules) -> dict[str, Any]:
    parts: dict[str, Any] = {
        f"waiting {name}": list(waiting_places(game, color)) for name, color in played(rules).items()
    }
    parts |= {
        "extra": int(game.extra_turns),
        "trades": int(game.trades),
        "playing": game.card != NO_CARD and CARD_NAMES[game.card],
        "onto": game.starting >= FIRST_SORRY and _targets(game)[int(game.starting)],
        "asked": [STICKERS[sticker] for sticker in game.questions if sticker],
        "answered": bool(game.answered) and ("right" if game.first_right else "wrong"),
        "dice": game.phase == ANSWER and [face + _lowest_face(rules) for face in game.dice.tolist()],
    }
    if rules.undo and game.card != NO_CARD:
        for name, color in played(rules).items():
            if (before := _out_of_start(game.before, rules, color)) != _out_of_start(game.places, rules, color):
                parts[f"before {name}"] = before or ["start"]
    return parts


def _lowest_face(rules: Rules) -> int:
    return 0 if rules.dice_sides == 10 else 1


def _targets(game: State) -> dict[int, str]:
    """The square that each action of a Sorry! would hit."""
    pawns = {FIRST_SORRY + victim: absolute(game, 4 + victim) for victim in range(PAWNS - 4)}
    places = {action: (pawn // 4, int(game.places[pawn])) for action, pawn in pawns.items()}
    return {action: str(place_name(color, place)) for action, (color, place) in places.items() if on_track(place)}


def from_text(game: State, rules: Rules, text: str) -> dict[str, list[str]]:
    parts, colors = Parts(text), played(rules)
    pawns, hands, turn = parts.players(list(colors))
    discards = spread(parts.take("discards"))
    place_pawns(game.places, rules, pawns)
    for name in parts.take("opened") or ():
        game.opened[colors[color_in(name, list(colors))]] = True
    game.turn, game.player, game.phase = colors[turn], rules.seat_of_color[colors[turn]], PLAY
    if rules.stickers:
        _read_questions(game, rules, parts, pawns)
    parts.finish()
    _settle_winner(game, rules)

    game.owed[:] = 0
    game.owed[:] = [cards_due(game, rules, color) for color in range(4)]
    hands = {name: spread(cards) for name, cards in hands.items()}
    given = {name: [card for card in cards if card != UNKNOWN] for name, cards in hands.items()}
    for name, cards in hands.items():
        if len(cards) > (owed := game.owed[colors[name]]) >= len(given[name]):
            raise PositionError(f"{name} is given {len(cards)} cards, but can hold {owed} now")
    hand_out(game, rules, given, discards)
    if discards and game.owed.sum() > max(game.pile_size, 1):
        raise PositionError("the discards leave too few cards for the hands that are not given")
    shuffle_if_needed(game)
    return {name: given.get(name, []) + [UNKNOWN] * int(game.owed[color]) for name, color in colors.items()}


def _settle_winner(game: State, rules: Rules) -> None:
    for name, color in played(rules).items():
        if turns.all_home(game, rules, color) and rules.side_of_color[color] != rules.side_of_color[game.turn]:
            raise PositionError(f"{name} has already won")
    if turns.all_home(game, rules, int(game.turn)) and HOME_STICKER not in game.questions:
        turns.win(game, rules)


def _read_questions(game: State, rules: Rules, parts: Parts, pawns: dict[str, list[str]]) -> None:
    colors = played(rules)
    set_waiting(game, {name: parts.take("waiting", name) or [] for name in colors})
    game.extra_turns, game.trades = parts.number("extra", 1000), parts.number("trades", 2)
    if card := parts.word("playing"):
        game.card = take_from_pile(game, card, CARD_NAMES)
        if rules.undo:
            before = {name: spread(parts.take("before", name)) or pawns.get(name, []) for name in colors}
            game.before[:] = game.places
            place_pawns(game.before, rules, before)
    stickers = parts.take("asked") or []
    if len(stickers) > 2:
        raise PositionError(f"a move asks two questions at most, not {len(stickers)}")
    for leg, sticker in enumerate(stickers):
        game.questions[leg] = 1 + as_choice(sticker, "sticker", STICKERS[1:], PositionError)
    if game.questions[0] == START_STICKER:
        game.starting = _starting_action(game, parts.word("onto"))
    if answered := parts.word("answered"):
        game.answered, game.first_right = 1, bool(as_choice(answered, "answer", ("wrong", "right"), PositionError))
    if stickers or game.trades:
        game.phase = ROLL if stickers else TRADE
    else:
        turns.begin_turn(game, rules, int(game.turn))
    if (dice := parts.take("dice")) is not None:
        if len(dice) != 2 or game.phase != ROLL:
            raise PositionError('dice takes two numbers, and needs a question, as in "playing 5; asked red; dice 7 8"')
        lowest = _lowest_face(rules)
        game.dice[:] = [as_number(die, "a die", lowest, lowest + int(rules.dice_sides) - 1) - lowest for die in dice]
        game.phase = ANSWER


def _starting_action(game: State, square: str | None) -> int:
    if game.card == NO_CARD or TWO < game.card < SORRY:
        raise PositionError('the question at Start needs a card that leaves it, as in "playing 1"')
    if square is None:
        return int(ENTER_ACTION[0, game.card, 0])
    for action, target in _targets(game).items():
        if target == square:
            return action
    raise PositionError(f"no other colour's pawn stands on {square[:20]!r} for a Sorry! to hit")
