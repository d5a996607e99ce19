"""What holds in every game. A state from outside must pass, because a bad index in a kernel is silent."""

from ...._jit import jit
from ....engine.common import all_between, total
from ....engine.records import MAX_SEATS, NOBODY, WON
from .cards import clockwise
from .plays import holds_color
from .state import (
    CARDS,
    COLOR,
    DEAL,
    DRAW,
    FIRST_SLIDE,
    GIVE,
    GIVE_TO,
    GIVEN,
    HAND,
    HOME_BY_ORDER,
    HOME_BY_PLAY,
    MAX_COPIES,
    MORE_SLIDE,
    NO_CARD,
    OVER,
    PAWNS,
    PLAY_ANY,
    REVEAL,
    RUN,
    SAFETY_ZONE,
    SLIDE,
    TAKE,
    TURN,
    TURN_UP,
    Rules,
    State,
)
from .turns import next_victim

FAULTS = (
    "",
    "the turn or phase is impossible",
    "the cards do not add up to the deck",
    "a seat knows of a card that is not there",
    "the pawns in Home do not agree with who has won",
)
_SOUND, _TURN, _CARDS, _KNOWLEDGE, _WINNER = range(len(FAULTS))


@jit
def fault(game: State, rules: Rules) -> int:
    """The index in FAULTS of what is wrong; 0 if nothing is."""
    if not (0 <= game.player < rules.seats and NOBODY <= game.target < rules.seats and TURN <= game.phase <= OVER):
        return _TURN
    if not _cards_add_up(game, rules):
        return _CARDS
    if not _knowledge_is_true(game):
        return _KNOWLEDGE
    won = game.phase == OVER
    if won != (game.status == WON) or (won and not 0 <= game.decider < rules.seats):
        return _WINNER
    for seat in range(MAX_SEATS):
        winner = won and seat == game.decider
        if not (0 <= game.home[seat] <= PAWNS and winner == (game.home[seat] == PAWNS)):
            return _WINNER
    return _SOUND if _pending_is_sound(game, rules) and _phase_can_go_on(game, rules) else _TURN


@jit
def _cards_add_up(game: State, rules: Rules) -> bool:
    sound = NO_CARD <= game.top < CARDS and (game.top == NO_CARD) == (game.phase in (DEAL, TURN_UP))
    sound &= all_between(game.pile, 0, MAX_COPIES) and all_between(game.discards, 0, MAX_COPIES)
    sound &= game.pile_size == total(game.pile)
    for seat in range(MAX_SEATS):
        sound &= all_between(game.hands[seat], 0, MAX_COPIES if seat < rules.seats else 0)
        sound &= game.hand_sizes[seat] == total(game.hands[seat])
    for card in range(CARDS):
        held = game.hands[0, card] + game.hands[1, card] + game.hands[2, card] + game.hands[3, card]
        sound &= held + game.pile[card] + game.discards[card] + (game.top == card) == rules.deck[card]
    return bool(sound)


@jit
def _knowledge_is_true(game: State) -> bool:
    sound = True
    for card in range(CARDS):
        sound &= (game.given[card] >= 0) & (game.given[card] <= game.hands[game.player, card])
    for observer in range(MAX_SEATS):
        for holder in range(MAX_SEATS):
            known, hand = game.known[observer, holder], game.hands[holder]
            for card in range(CARDS):
                sound &= (known[card] >= 0) & (known[card] <= hand[card])
    return bool(sound)


@jit
def _pending_is_sound(game: State, rules: Rules) -> bool:
    phase = game.phase
    for seat in range(MAX_SEATS):
        if game.victims[seat] and not (phase == TAKE and seat != game.player and game.hand_sizes[seat]):
            return False
        may_be_emptied = seat < rules.seats and phase in (TAKE, HOME_BY_ORDER, OVER) and game.hand_sizes[seat] == 0
        if game.emptied[seat] and (not may_be_emptied or seat in (game.player, game.target)):
            return False
    if game.count and phase not in (DRAW, HOME_BY_PLAY, HOME_BY_ORDER, GIVE_TO, GIVE):
        return False
    if total(game.given) and phase not in (GIVEN, DRAW, TAKE, HOME_BY_ORDER, OVER):
        return False
    if (game.target != NOBODY) != (phase in (DEAL, GIVE, HOME_BY_PLAY, HOME_BY_ORDER, REVEAL)):
        return False
    return not game.bound or (phase == TURN and FIRST_SLIDE <= game.top < SAFETY_ZONE)


@jit
def _phase_can_go_on(game: State, rules: Rules) -> bool:
    phase, held = game.phase, game.hand_sizes[game.player]
    if phase in (DEAL, TURN_UP):
        # Hands are dealt a card at a time, clockwise, and `target` is next.
        start = max(game.target, 0)
        fewest = most = game.hand_sizes[start]
        for steps in range(rules.seats):
            size = game.hand_sizes[clockwise(rules, start, steps)]
            if not most <= size <= min(fewest + 1, HAND):
                return False
            most = size
        return bool((fewest == HAND) == (phase == TURN_UP) and total(game.discards) == 0)
    if phase in (DRAW, HOME_BY_PLAY, HOME_BY_ORDER):
        return 0 < game.count < 10 and game.pile_size > 0
    if phase in (GIVE_TO, GIVE):
        return bool(0 < game.count <= min(held, 2) and game.target != game.player)
    if phase == SLIDE:
        return FIRST_SLIDE <= game.top < SAFETY_ZONE and holds_color(game, COLOR[game.top])
    if phase in (RUN, MORE_SLIDE):
        return game.top < FIRST_SLIDE
    if phase == TAKE:
        return next_victim(game, rules) != NOBODY
    return bool(game.target != game.player and (phase != PLAY_ANY or held > 0))
