"""Which moves a card allows, and what they do to the pawns."""

from ..core.jit import jit
from ..core.records import Array
from .actions import (
    ENTER,
    ENTER_ACTION,
    FIRST_WAY,
    KIND,
    MEANING,
    MOVE,
    MOVE_ACTION,
    NO_PAWN,
    OTHER,
    PAIR_ACTION,
    PAWN,
    REPLACE,
    SPLIT,
    STEPS,
    SWITCH,
    WAYS,
)
from .geometry import CIRCLE, HOME, NOWHERE, REST, START, destination, on_track, same_square, sweeps
from .state import CARDS, ELEVEN, PAWNS, SEVEN, SORRY, TWO, Rules, State


@jit
def absolute(game: State, pawn: int) -> int:
    """The pawn that the mover calls `pawn`."""
    return (pawn + 4 * game.turn) & 15


@jit
def _ours(index: int) -> int:
    """The mover's name for the pawns it may move: its own four, then its partner's."""
    return index + (index & 4)


@jit
def _our_count(rules: Rules) -> int:
    return 8 if rules.teams else 4


@jit
def occupant(game: State, color: int, place: int) -> int:
    """The pawn of `color` that keeps its fellows off `place`, or NO_PAWN."""
    found = NO_PAWN
    for rank in range(4):
        if game.places[4 * color + rank] == place:
            found = 4 * color + rank
    return NO_PAWN if place == HOME else found


@jit
def _may_land(game: State, color: int, place: int) -> bool:
    return place != NOWHERE and occupant(game, color, place) == NO_PAWN


@jit
def _may_follow(game: State, first: int, landing: int, second: int, steps: int) -> bool:
    """Whether `second` can go `steps` once `first` has landed, slid and bumped."""
    first_color, color = first >> 2, second >> 2
    to = destination(game.places[second], steps)
    if to == NOWHERE or sweeps(first_color, landing, color, game.places[second]):
        return False
    if color == first_color and to == REST[landing] and to != HOME:
        return False
    blocker = occupant(game, color, to)
    return blocker in (NO_PAWN, first) or sweeps(first_color, landing, color, to)


@jit
def _list_starts(game: State, rules: Rules, card: int, out: Array, count: int) -> int:
    for index in range(0, _our_count(rules), 4):
        pawn = absolute(game, _ours(index))
        if game.places[pawn] == START and _may_land(game, pawn >> 2, CIRCLE):
            out[count] = ENTER_ACTION[int(rules.teams), card, _ours(index)]
            count += 1
    return count


@jit
def _list_steps(game: State, rules: Rules, card: int, out: Array, count: int) -> int:
    for way in range(FIRST_WAY[card], FIRST_WAY[card + 1]):
        for index in range(_our_count(rules)):
            pawn = absolute(game, _ours(index))
            if _may_land(game, pawn >> 2, destination(game.places[pawn], WAYS[way, 1])):
                out[count] = MOVE_ACTION[int(rules.teams), way, _ours(index)]
                count += 1
    return count


@jit
def _list_splits(game: State, rules: Rules, out: Array, count: int) -> int:
    for index in range(_our_count(rules)):
        first = absolute(game, _ours(index))
        if game.places[first] in (START, HOME):
            continue
        for other in range(_our_count(rules)):
            second = absolute(game, _ours(other))
            if other == index or game.places[second] in (START, HOME):
                continue
            for steps in range(1, 7):
                landing = destination(game.places[first], steps)
                if _may_land(game, first >> 2, landing) and _may_follow(game, first, landing, second, 7 - steps):
                    out[count] = PAIR_ACTION[int(rules.teams), SPLIT, _ours(index), _ours(other)] + steps - 1
                    count += 1
    return count


@jit
def _list_switches(game: State, rules: Rules, out: Array, count: int) -> int:
    for index in range(_our_count(rules)):
        if not on_track(game.places[absolute(game, _ours(index))]):
            continue
        for other in range(4, PAWNS):
            partner = rules.teams and other >> 2 == 2
            if not partner and on_track(game.places[absolute(game, other)]):
                out[count] = PAIR_ACTION[int(rules.teams), SWITCH, _ours(index), other]
                count += 1
    return count


@jit
def _list_sorries(game: State, rules: Rules, out: Array, count: int) -> int:
    for index in range(0, _our_count(rules), 4):
        pawn = _ours(index)
        if game.places[absolute(game, pawn)] != START:
            continue
        for other in range(PAWNS):
            if other >> 2 != pawn >> 2 and on_track(game.places[absolute(game, other)]):
                out[count] = PAIR_ACTION[int(rules.teams), REPLACE, pawn, other]
                count += 1
    return count


@jit
def list_discards(game: State, out: Array, count: int) -> int:
    for card in range(CARDS):
        if game.hands[game.turn, card]:
            out[count] = card
            count += 1
    return count


@jit
def list_plays(game: State, rules: Rules, out: Array) -> int:
    """Write the actions that the mover's cards allow into `out`, and count them."""
    count = 0
    any_card_starts = rules.easy_start and not game.opened[game.turn]
    for card in range(CARDS):
        if not game.hands[game.turn, card]:
            continue
        if card <= TWO or any_card_starts:
            count = _list_starts(game, rules, card, out, count)
        count = _list_steps(game, rules, card, out, count)
        if card == SEVEN:
            count = _list_splits(game, rules, out, count)
        elif card == SORRY:
            count = _list_sorries(game, rules, out, count)
    if count == 0 or rules.free_pass:
        count = list_discards(game, out, count)
    if game.hands[game.turn, ELEVEN]:  # The one move that is never compulsory.
        count = _list_switches(game, rules, out, count)
    return count


@jit
def _land(game: State, pawn: int, place: int) -> None:
    for other in range(PAWNS):
        if sweeps(pawn >> 2, place, other >> 2, game.places[other]):
            game.places[other] = START
    game.places[pawn] = REST[place]


@jit
def move_pawns(game: State, rules: Rules, action: int) -> tuple[int, int]:
    """Make a legal move. Returns the pawns that the mover moved, which keep their numbers until `sort_pawns`."""
    meaning = MEANING[int(rules.teams), action]
    kind, steps = meaning[KIND], meaning[STEPS]
    pawn, other = absolute(game, meaning[PAWN]), absolute(game, meaning[OTHER])
    place = game.places[pawn]
    if kind == ENTER:
        to = CIRCLE
    elif kind in (MOVE, SPLIT):
        to = destination(place, steps)
    else:
        to = same_square(other >> 2, game.places[other], pawn >> 2)
        if kind == SWITCH:
            game.places[other] = same_square(pawn >> 2, place, other >> 2)
    _land(game, pawn, to)
    if kind != SPLIT:
        return pawn, NO_PAWN
    _land(game, other, destination(game.places[other], 7 - steps))
    return pawn, other


@jit
def sort_pawns(game: State) -> None:
    places = game.places
    for first in range(0, PAWNS, 4):
        a, b, c, d = places[first], places[first + 1], places[first + 2], places[first + 3]
        a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
        a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
        places[first], places[first + 1], places[first + 2], places[first + 3] = a, min(b, c), max(b, c), d
