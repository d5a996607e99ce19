"""The two kinds of step: a seat's action, and chance."""

from ...._jit import jit, jit_inline
from ....engine.records import Array
from ....engine.streams import below, dice_word, fraction
from .actions import FIRST_ANSWER, KEEP, TOO_LATE
from .cards import draw, draw_is_due, random_card
from .moves import list_discards, list_plays
from .play import answer, play_card, right_answer, trade
from .state import ANSWER, CARDS, FACES, FIRST_ROLL, NO_CARD, PLAY, RIGHT, ROLL, TRADE, WRONG, Rules, State


@jit_inline
def list_actions(game: State, rules: Rules, out: Array) -> int:
    if game.phase == PLAY:
        return list_plays(game, rules, out)
    if game.phase == TRADE:
        out[0] = KEEP
        return list_discards(game, out, 1)
    out[0] = TOO_LATE
    for number in range(rules.largest_answer + 1):
        out[1 + number] = FIRST_ANSWER + number
    return rules.largest_answer + 2


@jit_inline
def act(game: State, rules: Rules, action: int) -> None:
    game.moves += 1
    if game.phase == PLAY:
        play_card(game, rules, action)
    elif game.phase == TRADE:
        trade(game, rules, action)
    else:
        answer(game, rules, action == right_action(game, rules))


@jit
def right_action(game: State, rules: Rules) -> int:
    return FIRST_ANSWER + right_answer(game, rules) if game.phase == ANSWER else -1


@jit
def awaits_chance(game: State, rules: Rules) -> bool:
    return draw_is_due(game) or game.phase == ROLL or (game.phase == ANSWER and not rules.agent_answers)


@jit
def _accuracy(game: State, rules: Rules) -> float:
    return float(rules.accuracy[game.turn, game.dice[0], game.dice[1]])


@jit
def chance_odds(game: State, rules: Rules, out: Array) -> None:
    if draw_is_due(game):
        for card in range(CARDS):
            out[card] = game.pile[card] / game.pile_size
    elif game.phase == ROLL:
        for first in range(rules.dice_sides):
            for second in range(rules.dice_sides):
                out[FIRST_ROLL + FACES * first + second] = 1 / rules.dice_sides**2
    else:
        out[RIGHT] = _accuracy(game, rules)
        out[WRONG] = 1 - out[RIGHT]


@jit_inline
def random_outcome(game: State, rules: Rules) -> int:
    if draw_is_due(game):
        return random_card(game)
    if game.phase == ROLL:
        first = below(dice_word(game), rules.dice_sides)
        return FIRST_ROLL + FACES * first + below(dice_word(game), rules.dice_sides)
    return RIGHT if fraction(dice_word(game)) < _accuracy(game, rules) else WRONG


@jit_inline
def apply_outcome(game: State, rules: Rules, outcome: int) -> None:
    if outcome < FIRST_ROLL:
        draw(game, rules, outcome)
    elif outcome < WRONG:
        game.dice[0], game.dice[1] = divmod(outcome - FIRST_ROLL, FACES)
        game.phase = ANSWER
    else:
        answer(game, rules, outcome == RIGHT)


@jit
def assume_right(game: State, rules: Rules) -> None:
    while game.card != NO_CARD:
        answer(game, rules, True)
