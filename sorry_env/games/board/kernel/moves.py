"""What a move does to the pawns, and which moves a card allows.

Cards and places are random, so a branch on them is often mispredicted and costs more than the work it would save.
Hence `&` and `|` in place of `and` and `or`, and sets of bits.
"""

from ...._jit import jit, jit_inline
from ...._jit.vectors import set_maker
from ....engine.bits import pop_lowest
from ....engine.records import Array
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
from .geometry import CIRCLE, DESTINATION, ENTRY, HOME, LAST_SAFE, NOWHERE, REST, START, same_square, sweeps
from .pawns import Places, color_of, named_by, pawn_of, places_of
from .state import CARDS, ELEVEN, PAWNS, SEVEN, SORRY, TWO, Rules, State


@jit
def absolute(game: State, pawn: int) -> int:
    """The pawn that the mover calls `pawn`."""
    return named_by(game.turn, pawn)


@jit
def occupant(game: State, color: int, place: int) -> int:
    """The pawn of `color` that keeps its fellows off `place`, or NO_PAWN."""
    found = NO_PAWN
    for rank in range(4):
        if game.places[pawn_of(color, rank)] == place:
            found = pawn_of(color, rank)
    return NO_PAWN if place == HOME else found


@jit
def _land(game: State, pawn: int, place: int) -> None:
    for other in range(PAWNS):
        if sweeps(color_of(pawn), place, color_of(other), game.places[other]):
            game.places[other] = START
    game.places[pawn] = REST[place]


@jit_inline
def landings(game: State, rules: Rules, action: int) -> tuple[int, int, int, int]:
    """The pawn that a legal move takes and where it lands; then the same for a second pawn, or NO_PAWN."""
    meaning = MEANING[int(rules.teams), action]
    kind, steps = meaning[KIND], meaning[STEPS]
    pawn, other = absolute(game, meaning[PAWN]), absolute(game, meaning[OTHER])
    place, others_place = game.places[pawn], game.places[other]
    if kind == ENTER:
        return pawn, CIRCLE, NO_PAWN, NOWHERE
    if kind == MOVE:
        return pawn, DESTINATION[steps, place], NO_PAWN, NOWHERE
    if kind == SPLIT:
        return pawn, DESTINATION[steps, place], other, DESTINATION[7 - steps, others_place]
    landing = same_square(color_of(other), others_place, color_of(pawn))
    if kind == REPLACE:
        return pawn, landing, NO_PAWN, NOWHERE
    return pawn, landing, other, same_square(color_of(pawn), place, color_of(other))


@jit
def move_pawns(game: State, rules: Rules, action: int) -> tuple[int, int]:
    """Make a legal move. Returns the pawns that the mover moved, which keep their numbers until `sort_pawns`."""
    pawn, landing, other, others_landing = landings(game, rules, action)
    if MEANING[int(rules.teams), action, KIND] == SWITCH:
        game.places[other] = others_landing
        _land(game, pawn, landing)
        if rules.displaced_slides and game.places[other] != START:
            _land(game, other, others_landing)
        return pawn, NO_PAWN
    _land(game, pawn, landing)
    if other != NO_PAWN:
        _land(game, other, others_landing)
    return pawn, other


@jit
def sweep(game: State, rules: Rules, action: int) -> int:
    """Make a legal move. Returns the set of pawns that it sends to Start."""
    out = in_start = 0
    for pawn in range(PAWNS):
        out |= (game.places[pawn] != START) << pawn
    move_pawns(game, rules, action)
    for pawn in range(PAWNS):
        in_start |= (game.places[pawn] == START) << pawn
    return out & in_start


TRIED_COLUMNS = 7


@jit
def try_moves(spare: Array, rules: Array, places: Array, turn: int, actions: Array, out: Array) -> None:
    """For Python: what each of these legal moves does to the pawns on `places`. They are made in a `spare` game.

    A row of `out` gets the set of pawns that are sent to Start, those of them that the first leg sends, the `landings`,
    and where the second pawn ends.
    """
    game = spare[0]
    game.turn = turn
    for index, action in enumerate(actions):
        for each in range(PAWNS):
            game.places[each] = places[each]
        pawn, landing, other, others_landing = landings(game, rules[0], action)
        swept, row = sweep(game, rules[0], action), out[index]
        row[0], row[1] = swept, 0
        for each in range(PAWNS):
            if each != pawn and sweeps(color_of(pawn), landing, color_of(each), places[each]):
                row[1] |= swept & 1 << each
        row[2], row[3], row[4], row[5], row[6] = pawn, landing, other, others_landing, game.places[other]


@jit
def try_in_each(spare: Array, rules: Array, games: Array, actions: Array, out: Array) -> None:
    """`try_moves` for one action in each game."""
    for row in range(len(games)):
        try_moves(spare, rules, games[row].places, int(games[row].turn), actions[row : row + 1], out[row : row + 1])


@jit
def sort_pawns(game: State) -> None:
    places = game.places
    for first in range(0, PAWNS, 4):
        a, b, c, d = places[first], places[first + 1], places[first + 2], places[first + 3]
        a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
        a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
        places[first], places[first + 1], places[first + 2], places[first + 3] = a, min(b, c), max(b, c), d


_kinds_in = set_maker(CARDS)
_OWN, _ALL = 0b1111, (1 << PAWNS) - 1
_PARTNER = 8  # the mover's name for its partner's rearmost pawn


@jit
def _ours(rules: Rules) -> int:
    """The set of pawns that the mover may move."""
    return _OWN | _OWN << _PARTNER if rules.teams else _OWN


@jit
def _our_end(rules: Rules) -> int:
    return PAWNS if rules.teams else _PARTNER


@jit
def _is_free(own: Places, place: int) -> bool:
    """Whether a colour with its pawns on `own` may put one on `place`."""
    return (place == HOME) | ((place != own[0]) & (place != own[1]) & (place != own[2]) & (place != own[3]))


@jit
def _may_land(own: Places, place: int) -> bool:
    return (place != NOWHERE) & _is_free(own, place)


@jit
def _held(game: State) -> int:
    """The set of the mover's cards."""
    return _kinds_in(game.hands[game.turn])


@jit
def _between(game: State, first: int, last: int) -> int:
    """The set of pawns, by the mover's names, on places from `first` to `last`."""
    pawns = 0
    for pawn in range(PAWNS):
        pawns |= ((first <= game.places[pawn]) & (game.places[pawn] <= last)) << pawn
    return (pawns | pawns << PAWNS) >> (4 * game.turn) & _ALL


@jit
def _list_if(legal: bool, action: int, out: Array, count: int) -> int:
    out[count] = action
    return count + legal


@jit
def _list_starts(game: State, rules: Rules, card: int, out: Array, count: int) -> int:
    for rearmost in range(0, _our_end(rules), _PARTNER):
        own = places_of(game, color_of(absolute(game, rearmost)))
        legal = (own[0] == START) & _is_free(own, CIRCLE)
        count = _list_if(legal, ENTER_ACTION[int(rules.teams), card, rearmost], out, count)
    return count


@jit_inline
def _list_steps(game: State, rules: Rules, way: int, out: Array, count: int) -> int:
    destinations = DESTINATION[WAYS[way, 1]]
    for rearmost in range(0, _our_end(rules), _PARTNER):
        own = places_of(game, color_of(absolute(game, rearmost)))
        first_action = MOVE_ACTION[int(rules.teams), way, rearmost]
        for rank in range(4):
            count = _list_if(_may_land(own, destinations[own[rank]]), first_action + rank, out, count)
    return count


@jit
def _list_legs(game: State, first: int, second: int, first_action: int, out: Array, count: int) -> int:
    """The splits of a 7 in which `second` moves once `first` has landed, slid and bumped."""
    first_color, color = color_of(first), color_of(second)
    origin, place, fellows = game.places[first], game.places[second], first_color == color
    first_own, own = places_of(game, first_color), places_of(game, color)
    for steps in range(1, 7):
        landing, to = DESTINATION[steps, origin], DESTINATION[7 - steps, place]
        both_move = _may_land(first_own, landing) & (to != NOWHERE) & (not sweeps(first_color, landing, color, place))
        cleared = _is_free(own, to) | (fellows & (to == origin)) | sweeps(first_color, landing, color, to)
        on_first = fellows & (to == REST[landing]) & (to != HOME)
        count = _list_if(both_move & cleared & (not on_first), first_action + steps - 1, out, count)
    return count


@jit
def _list_splits(game: State, rules: Rules, out: Array, count: int) -> int:
    firsts = movers = _between(game, START + 1, LAST_SAFE) & _ours(rules)
    while firsts:
        pawn, firsts = pop_lowest(firsts)
        seconds = movers & ~(1 << pawn)
        while seconds:
            other, seconds = pop_lowest(seconds)
            first_action = PAIR_ACTION[int(rules.teams), SPLIT, pawn, other]
            count = _list_legs(game, absolute(game, pawn), absolute(game, other), first_action, out, count)
    return count


@jit
def _list_pairs(rules: Rules, kind: int, pawn: int, others: int, out: Array, count: int) -> int:
    while others:
        other, others = pop_lowest(others)
        out[count] = PAIR_ACTION[int(rules.teams), kind, pawn, other]
        count += 1
    return count


@jit
def _list_switches(game: State, rules: Rules, out: Array, count: int) -> int:
    on_track = _between(game, START + 1, ENTRY)
    ours = on_track & _ours(rules)
    while ours:
        pawn, ours = pop_lowest(ours)
        count = _list_pairs(rules, SWITCH, pawn, on_track & ~_ours(rules), out, count)
    return count


@jit
def _list_sorries(game: State, rules: Rules, out: Array, count: int) -> int:
    on_track = _between(game, START + 1, ENTRY)
    for rearmost in range(0, _our_end(rules), _PARTNER):
        if game.places[absolute(game, rearmost)] == START:
            count = _list_pairs(rules, REPLACE, rearmost, on_track & ~(_OWN << rearmost), out, count)
    return count


@jit
def _list_starts_by_sorry(game: State, rules: Rules, out: Array, count: int) -> int:
    """Onto an empty circle only: with another colour there, the usual Sorry! is the very same move."""
    for rearmost in range(0, _our_end(rules), _PARTNER):
        pawn = absolute(game, rearmost)
        legal = game.places[pawn] == START
        for other in range(PAWNS):
            legal &= not sweeps(color_of(pawn), CIRCLE, color_of(other), game.places[other])
        count = _list_if(legal, ENTER_ACTION[int(rules.teams), SORRY, rearmost], out, count)
    return count


@jit
def list_discards(game: State, out: Array, count: int) -> int:
    cards = _held(game)
    while cards:
        out[count], cards = pop_lowest(cards)
        count += 1
    return count


@jit_inline
def list_plays(game: State, rules: Rules, out: Array) -> int:
    """Write the actions that the mover's cards allow into `out`, and count them."""
    count, cards = 0, _held(game)
    any_card_starts = rules.easy_start and not game.opened[game.turn]
    while cards:
        card, cards = pop_lowest(cards)
        if card <= TWO or any_card_starts:
            count = _list_starts(game, rules, card, out, count)
        for way in range(FIRST_WAY[card], FIRST_WAY[card + 1]):
            count = _list_steps(game, rules, way, out, count)
        if card == SEVEN:
            count = _list_splits(game, rules, out, count)
        elif card == SORRY:
            count = _list_sorries(game, rules, out, count)
            if rules.sorry_starts and not any_card_starts:
                count = _list_starts_by_sorry(game, rules, out, count)
    if count == 0 or rules.free_pass:
        count = list_discards(game, out, count)
    if game.hands[game.turn, ELEVEN]:  # The one move that is never compulsory.
        count = _list_switches(game, rules, out, count)
    return count
