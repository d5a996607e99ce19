"""What a move does to the pawns."""

from ..core.jit import jit, jit_inline
from .actions import ENTER, KIND, MEANING, MOVE, NO_PAWN, OTHER, PAWN, REPLACE, SPLIT, STEPS, SWITCH
from .geometry import CIRCLE, DESTINATION, HOME, NOWHERE, REST, START, same_square, sweeps
from .pawns import color_of, named_by, pawn_of
from .state import PAWNS, Rules, State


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
def sort_pawns(game: State) -> None:
    places = game.places
    for first in range(0, PAWNS, 4):
        a, b, c, d = places[first], places[first + 1], places[first + 2], places[first + 3]
        a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
        a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
        places[first], places[first + 1], places[first + 2], places[first + 3] = a, min(b, c), max(b, c), d
