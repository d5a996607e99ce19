"""Points, and who is ahead."""

from ..core.jit import jit
from ..core.records import NOBODY, WON
from .geometry import HOME, progress
from .pawns import pawn_of
from .state import Rules, State

PAWN_POINTS = 5
BONUS = (100, 50, 25, 0, 0)  # by the most pawns that an opposing colour has Home


@jit
def pawns_home(game: State, rules: Rules, color: int) -> int:
    count = 0
    for rank in range(rules.pawns):
        count += game.places[pawn_of(color, rank)] == HOME
    return count


@jit
def score(game: State, rules: Rules, side: int) -> int:
    own_home = opposing_out = best_opponent = 0
    for color in range(4):
        home = pawns_home(game, rules, color)
        if rules.side_of_color[color] == side:
            own_home += home
        elif rules.side_of_color[color] != NOBODY:
            opposing_out += 4 - home
            best_opponent = max(best_opponent, home)
    if not rules.points:
        return own_home
    if game.status == WON and game.decider == side:
        return PAWN_POINTS * (own_home + opposing_out) + BONUS[best_opponent]
    return PAWN_POINTS * own_home


@jit
def lead(game: State, rules: Rules, side: int) -> float:
    """The side's progress minus the mean of the others', where a whole game's progress is 1."""
    margin = 0
    for color in range(4):
        made = 0
        for rank in range(4):
            made += progress(game.places[pawn_of(color, rank)])
        margin += made * (rules.sides - 1 if rules.side_of_color[color] == side else -1)
    return margin / ((rules.sides - 1) * progress(HOME) * rules.pawns * (2 if rules.teams else 1))
