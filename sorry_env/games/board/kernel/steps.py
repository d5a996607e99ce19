"""The two kinds of step, a seat's action and chance: playing a card, and the questions that stickers put in its way."""

from ...._jit import jit, jit_inline
from ....engine.records import Array
from ....engine.streams import below, dice_word, fraction
from .actions import CARD, DISCARD, ENTER, FIRST_ANSWER, KEEP, KIND, MEANING, NO_PAWN, REPLACE, TOO_LATE
from .cards import discard, draw, draw_is_due, random_card
from .geometry import BLUE_STICKER, FIRST_SAFE, HOME, HOME_STICKER, LAST_SAFE, RED_STICKER, START_STICKER, STICKER
from .moves import list_discards, list_plays, move_pawns, occupant, sort_pawns
from .pawns import pawn_of
from .state import (
    ADD,
    ANSWER,
    CARDS,
    FACES,
    FIRST_ROLL,
    MULTIPLY,
    NO_CARD,
    PAWNS,
    PLAY,
    RIGHT,
    ROLL,
    TRADE,
    TWO,
    WAITING,
    WRONG,
    Rules,
    State,
)
from .turns import all_home, clear_questions, end_turn, win


@jit_inline
def play_card(game: State, rules: Rules, action: int) -> None:
    kind, card = MEANING[int(rules.teams), action, KIND], MEANING[int(rules.teams), action, CARD]
    game.hands[game.turn, card] -= 1
    if kind == DISCARD:
        game.extra_turns += card == TWO and rules.hand_size == 0
        discard(game, rules, card)
        end_turn(game, rules)
    elif rules.stickers:
        game.card = card
        if rules.undo:
            for pawn in range(PAWNS):
                game.before[pawn] = game.places[pawn]
        if kind in (ENTER, REPLACE):
            game.starting = action
            _ask(game, START_STICKER)
        else:
            _move_and_ask(game, rules, action)
    else:
        move_pawns(game, rules, action)
        sort_pawns(game)
        _finish_move(game, rules, card)


@jit
def _finish_move(game: State, rules: Rules, card: int) -> None:
    game.extra_turns += card == TWO
    discard(game, rules, card)
    _finish_turn(game, rules)


@jit
def _finish_turn(game: State, rules: Rules) -> None:
    if all_home(game, rules, game.turn):
        win(game, rules)
    elif game.trades:
        game.phase = TRADE
    else:
        end_turn(game, rules)


@jit
def trade(game: State, rules: Rules, action: int) -> None:
    """Take up a blue sticker's offer with a card, or KEEP."""
    game.trades -= 1
    if action != KEEP:
        game.hands[game.turn, action] -= 1
        discard(game, rules, action)
    _finish_turn(game, rules)


@jit
def _ask(game: State, sticker: int) -> None:
    game.questions[1 if game.questions[0] else 0] = sticker
    game.phase = ROLL


@jit
def _move_and_ask(game: State, rules: Rules, action: int) -> None:
    for pawn in move_pawns(game, rules, action):
        if pawn != NO_PAWN and STICKER[game.turn, game.places[pawn]]:
            _ask(game, STICKER[game.turn, game.places[pawn]])
    sort_pawns(game)
    if not game.questions[0]:
        card = game.card
        clear_questions(game)
        _finish_move(game, rules, card)


@jit
def solve(operation: int, first: int, second: int) -> int:
    if operation == MULTIPLY:
        return first * second
    return first + second if operation == ADD else abs(first - second)


@jit
def right_answer(game: State, rules: Rules) -> int:
    return solve(rules.operation, rules.numbers[game.dice[0]], rules.numbers[game.dice[1]])


@jit
def answer(game: State, rules: Rules, right: bool) -> None:
    """Settle the open question."""
    game.asked[game.player] += 1
    game.right[game.player] += right
    game.dice[0] = game.dice[1] = 0
    if game.questions[0] == START_STICKER:
        if right:
            action = game.starting
            game.questions[0] = game.starting = 0
            _move_and_ask(game, rules, action)
        else:
            _keep_card(game, rules)
    elif game.questions[1] and not game.answered:
        game.answered = 1
        game.first_right = right
        game.phase = ROLL
    else:
        rights = (game.first_right, right) if game.answered else (right, True)
        if game.questions[0] == WAITING:
            _release_waiting(game, rules, rights)
        else:
            _apply_stickers(game, rules, rights)


@jit
def _keep_card(game: State, rules: Rules) -> None:
    game.hands[game.turn, game.card] += 1
    clear_questions(game)
    end_turn(game, rules)


@jit
def _apply_stickers(game: State, rules: Rules, rights: tuple[bool, bool]) -> None:
    for leg in range(2):
        if rules.undo and not rights[leg] and game.questions[leg] in (RED_STICKER, BLUE_STICKER):
            for pawn in range(PAWNS):
                game.places[pawn] = game.before[pawn]
            _keep_card(game, rules)
            return
    for leg in range(2):
        sticker = game.questions[leg]
        if rights[leg]:
            game.extra_turns += sticker == RED_STICKER
            game.trades += sticker == BLUE_STICKER
        elif sticker == HOME_STICKER:
            _wait(game)
    card = game.card
    clear_questions(game)
    _finish_move(game, rules, card)


@jit
def _wait(game: State) -> None:
    """A pawn that has just reached Home goes back to the nearest free Safety square."""
    place = LAST_SAFE
    while occupant(game, game.turn, place) != NO_PAWN:
        place -= 1
    game.places[pawn_of(game.turn, 3)] = place
    game.waiting[game.turn] |= 1 << (place - FIRST_SAFE)
    sort_pawns(game)


@jit
def _release_waiting(game: State, rules: Rules, rights: tuple[bool, bool]) -> None:
    question = 0
    for place in range(LAST_SAFE, FIRST_SAFE - 1, -1):
        bit = 1 << (place - FIRST_SAFE)
        if game.waiting[game.turn] & bit:
            if rights[question]:
                game.places[occupant(game, game.turn, place)] = HOME
                game.waiting[game.turn] ^= bit
            question += 1
    sort_pawns(game)
    clear_questions(game)
    _finish_turn(game, rules)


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
