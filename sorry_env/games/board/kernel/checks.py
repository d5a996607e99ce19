"""What holds in every game. A state from outside must pass, because a bad index in a kernel is silent."""

from ...._jit import jit
from ....engine.bits import contains
from ....engine.common import all_between, total
from ....engine.records import NOBODY, WON, Array
from .actions import ENTER_ACTION, FIRST_SORRY, NO_PAWN
from .cards import draw_is_due
from .geometry import CIRCLE, FIRST_SAFE, HOME, HOME_STICKER, RED_STICKER, SQUARE_BIT, START, START_STICKER, on_track
from .moves import absolute, occupant
from .pawns import color_of, pawn_of, rank_of
from .state import ANSWER, CARDS, DECK, NO_CARD, OVER, PAWNS, PLAY, ROLL, SORRY, TRADE, TWO, WAITING, Rules, State
from .turns import all_home, pawns_home

FAULTS = (
    "",
    "the turn or phase is impossible",
    "a pawn is missing, out of order or off the board",
    "two pawns share a square",
    "the cards do not add up to the deck and the hands that the rules deal",
    "the pawns in Home do not agree with who has won",
    "the waiting pawns are impossible",
    "the open questions are impossible",
)
_SOUND, _TURN, _PLACES, _SHARED, _CARDS, _WINNER, _WAITING, _QUESTIONS = range(len(FAULTS))


@jit
def cards_due(game: State, rules: Rules, color: int) -> int:
    """How many cards this colour holds at the moment. That is public."""
    if rules.seat_of_color[color] == NOBODY:
        return 0
    if rules.hand_size == 0:
        return int((color == game.turn and game.phase == PLAY) - game.owed[color])
    return int(rules.hand_size - game.owed[color] - (color == game.turn and game.card != NO_CARD))


@jit
def fault(game: State, rules: Rules) -> int:
    """The index in FAULTS of what is wrong; 0 if nothing is."""
    if not (0 <= game.turn < 4 and game.player == rules.seat_of_color[game.turn] != NOBODY):
        return _TURN
    if not (PLAY <= game.phase <= OVER and 0 <= game.extra_turns <= (1000 if rules.stickers else 0)):
        return _TURN
    problem = _places_fault(game.places, rules)
    if problem:
        return problem
    if not _cards_add_up(game, rules):
        return _CARDS
    if not _winner_agrees(game, rules):
        return _WINNER
    if not _waiting_is_sound(game, rules):
        return _WAITING
    return _SOUND if _questions_are_sound(game, rules) else _QUESTIONS


@jit
def _places_fault(places: Array, rules: Rules) -> int:
    if not all_between(places, START, HOME):
        return _PLACES
    taken = 0
    for pawn in range(PAWNS):
        place, rank = places[pawn], rank_of(pawn)
        if rules.seat_of_color[color_of(pawn)] == NOBODY:
            if place != START:
                return _PLACES
        elif (rank >= rules.pawns and place != HOME) or (rank and place < places[pawn - 1]):
            return _PLACES
        if taken & SQUARE_BIT[color_of(pawn), place] or (rank and START < place == places[pawn - 1] < HOME):
            return _SHARED
        taken |= SQUARE_BIT[color_of(pawn), place]
    return _SOUND


@jit
def _cards_add_up(game: State, rules: Rules) -> bool:
    sound = NO_CARD <= game.card < CARDS and game.pile_size == total(game.pile)
    for color in range(4):
        sound &= all_between(game.hands[color], 0, 127) and total(game.hands[color]) == cards_due(game, rules, color)
        sound &= 0 <= game.owed[color] <= (0 if rules.seat_of_color[color] == NOBODY else 127)
    for card in range(CARDS):
        out = game.discards[card]
        if not rules.replace:
            out += total(game.hands[:, card]) + (game.card == card)
        sound &= game.pile[card] >= 0 and 0 <= game.discards[card] <= (0 if rules.replace else DECK[card])
        sound &= game.pile[card] + out == DECK[card]
    return bool(sound and (game.pile_size > 0 or not draw_is_due(game)))


@jit
def _winner_agrees(game: State, rules: Rules) -> bool:
    won = game.phase == OVER
    if won != (game.status == WON) or (won and game.decider != rules.side_of_color[game.turn]):
        return False
    for color in range(4):
        moving = rules.side_of_color[color] == rules.side_of_color[game.turn]
        still_asked = moving and HOME_STICKER in (game.questions[0], game.questions[1])
        if all_home(game, rules, color) != (won and moving) and not still_asked:
            return False
    return True


@jit
def _waiting_count(game: State, color: int) -> int:
    count = 0
    for square in range(5):
        count += contains(game.waiting[color], square)
    return count


@jit
def _waiting_is_sound(game: State, rules: Rules) -> bool:
    for color in range(4):
        if not game.waiting[color]:
            continue
        if not (rules.stickers and 0 < game.waiting[color] < 32 and _waiting_count(game, color) <= 2):
            return False
        for square in range(5):
            if contains(game.waiting[color], square) and occupant(game, color, FIRST_SAFE + square) == NO_PAWN:
                return False
    return True


@jit
def _questions_are_sound(game: State, rules: Rules) -> bool:
    first, second = game.questions[0], game.questions[1]
    waiting = _waiting_count(game, game.turn)
    if game.trades not in ((1, 2) if game.phase == TRADE and rules.stickers else (0, 0)):
        return False
    if not all_between(game.before, START, HOME) or (first != START_STICKER and game.starting):
        return False
    if game.phase not in (ROLL, ANSWER):
        idle = not (first or second or game.answered) and game.card == NO_CARD
        return bool(idle and not (waiting and game.phase == PLAY) and (game.phase != TRADE or rules.stickers))
    if not (rules.stickers and all_between(game.dice, 0, rules.dice_sides - 1)):
        return False
    if not 0 <= game.answered <= (second != 0):
        return False
    if first == WAITING:
        return bool(game.card == NO_CARD and waiting > 0 and second == (WAITING if waiting == 2 else 0))
    if waiting or game.card == NO_CARD or (rules.undo and not _may_go_back(game, rules)):
        return False
    if first == START_STICKER:
        return second == 0 and _may_start(game, rules)
    arrived = int(first == HOME_STICKER) + int(second == HOME_STICKER)
    stickers = RED_STICKER <= first <= HOME_STICKER and (second == 0 or RED_STICKER <= second <= HOME_STICKER)
    return bool(stickers and arrived <= pawns_home(game, rules, game.turn))


@jit
def _may_go_back(game: State, rules: Rules) -> bool:
    """A move changes nothing in the others' Safety Zones and Homes, and begins with a pawn not yet Home."""
    for pawn in range(PAWNS):
        now, before = game.places[pawn], game.before[pawn]
        if color_of(pawn) != game.turn and max(now, before) >= FIRST_SAFE and now != before:
            return False
    return not _places_fault(game.before, rules) and game.before[pawn_of(game.turn, 0)] != HOME


@jit
def _may_start(game: State, rules: Rules) -> bool:
    if game.places[pawn_of(game.turn, 0)] != START:
        return False
    if game.card == SORRY and game.starting >= FIRST_SORRY:
        victim = game.starting - FIRST_SORRY
        return victim < 12 and on_track(game.places[absolute(game, 4 + victim)])
    free = occupant(game, game.turn, CIRCLE) == NO_PAWN
    starts = game.card <= TWO or (game.card == SORRY and rules.sorry_starts)
    return bool(free and starts and game.starting == ENTER_ACTION[0, game.card, 0])
