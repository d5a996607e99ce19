"""The two kinds of step: a seat's action, and chance."""

from ...._jit import jit
from ....engine.common import total
from ....engine.records import Array
from ....engine.streams import dice_word, fraction
from . import turns
from .cards import clockwise, random_card, swap_hands, turn_up
from .plays import list_held, list_leads, list_run, list_slide, must_answer_slide
from .state import (
    AGAIN,
    AIM,
    CARDS,
    DEAL,
    FIRST_CHOICE,
    FIRST_GIFT,
    FIRST_ORDER,
    FIRST_PLAY,
    FIRST_SLIDE,
    GIVE,
    GIVE_TO,
    GIVEN,
    GO_AGAIN,
    HAND,
    MORE_SLIDE,
    ORDER,
    ORDERS,
    OVER,
    PAWNS,
    PLAY_ANY,
    REVEAL,
    REVEALED,
    RUN,
    SLIDE,
    STOP,
    SWAP,
    TAKE,
    TAKE_FROM,
    TAP,
    TURN,
    TURN_UP,
    Rules,
    State,
)


@jit
def list_actions(game: State, rules: Rules, out: Array) -> int:
    phase, hand = game.phase, game.hands[game.player]
    if phase == SLIDE or must_answer_slide(game):
        return list_slide(game, out)
    if phase in (GIVE, PLAY_ANY):
        return list_held(game, range(CARDS), FIRST_GIFT if phase == GIVE else FIRST_PLAY, out)
    if phase == TURN:
        count = list_leads(game, hand, out)
        out[count] = TAP  # It counts only if there is no play.
        return max(count, 1)
    if phase == GIVEN:
        count = list_leads(game, hand, out) if rules.any_play_after_tap else list_leads(game, game.given, out)
    elif phase == RUN:
        count = list_run(game, out)
    elif phase == MORE_SLIDE:
        count = list_slide(game, out)
    elif phase == AGAIN:
        count = min(list_leads(game, hand, out), 1)
        out[0] = GO_AGAIN
    else:
        count = rules.seats - 1
        for choice in range(count):
            out[choice] = FIRST_CHOICE + choice
    if phase in (AIM, GIVE_TO, TAKE_FROM):
        return count
    out[count] = STOP
    return count + 1


@jit
def act(game: State, rules: Rules, action: int) -> None:
    game.moves += 1
    if action < FIRST_GIFT:
        turns.play(game, rules, action - FIRST_PLAY)
    elif action < FIRST_CHOICE:
        turns.give(game, rules, action - FIRST_GIFT)
    elif action < STOP:
        turns.choose(game, rules, clockwise(rules, game.player, action - FIRST_CHOICE + 1))
    elif action == TAP:
        turns.tap(game)
    elif action == GO_AGAIN:
        turns.pass_turn(game, rules, game.player)
    elif game.phase in (GIVEN, AGAIN, SWAP):
        turns.end_turn(game, rules)
    else:
        turns.finish_play(game, rules)


@jit
def awaits_chance(game: State, rules: Rules) -> bool:
    return DEAL <= game.phase < OVER


@jit
def _kinds(game: State) -> int:
    """How many kinds of card the pile can give. Burying wild cards at the deal leaves only the numbers."""
    return FIRST_SLIDE if game.phase == TURN_UP else CARDS


@jit
def _write_odds(heap: Array, out: Array) -> None:
    size = total(heap)
    for card in range(len(heap)):
        out[card] = heap[card] / size


@jit
def chance_odds(game: State, rules: Rules, out: Array) -> None:
    if game.phase == REVEAL:
        out[REVEALED] = 1
    elif game.phase == ORDER:
        for order in range(ORDERS):
            out[FIRST_ORDER + order] = rules.order_odds[order]
    elif game.phase == TAKE:
        _write_odds(game.hands[turns.next_victim(game, rules)], out)
    else:
        _write_odds(game.pile[: _kinds(game)], out)


@jit
def random_outcome(game: State, rules: Rules) -> int:
    if game.phase == REVEAL:
        return REVEALED
    if game.phase == TAKE:
        return random_card(game, game.hands[turns.next_victim(game, rules)])
    if game.phase != ORDER:
        return random_card(game, game.pile[: _kinds(game)])
    left = fraction(dice_word(game))
    chosen = 0
    for order in range(ORDERS):
        if left >= 0 and rules.order_odds[order] > 0:
            chosen = order
        left -= rules.order_odds[order]
    return FIRST_ORDER + chosen


@jit
def apply_outcome(game: State, rules: Rules, outcome: int) -> None:
    if game.phase == ORDER:
        turns.obey(game, rules, outcome - FIRST_ORDER)
    elif game.phase == TAKE:
        turns.take(game, rules, outcome)
    elif game.phase == DEAL:
        turns.deal(game, rules, outcome)
    elif game.phase == TURN_UP:
        turn_up(game, outcome)
        game.phase = TURN
    elif game.phase == REVEAL:  # A step of its own, or the afterstate of a swap would show the other hand.
        swap_hands(game, rules, game.player, game.target)
        turns.end_turn(game, rules)
    else:
        turns.receive(game, rules, outcome)


@jit
def score(game: State, rules: Rules, side: int) -> int:
    return int(game.home[side])


@jit
def lead(game: State, rules: Rules, side: int) -> float:
    margin = 0
    for seat in range(rules.seats):
        shed = HAND * game.home[seat] - game.hand_sizes[seat]
        margin += shed * (rules.seats - 1 if seat == side else -1)
    return margin / ((rules.seats - 1) * HAND * PAWNS)
