"""Playing a card, and the questions that Times Table's stickers put in its way."""

from ...._jit import jit, jit_inline
from .actions import CARD, DISCARD, ENTER, KEEP, KIND, MEANING, NO_PAWN, REPLACE
from .cards import discard
from .geometry import BLUE_STICKER, FIRST_SAFE, HOME, HOME_STICKER, LAST_SAFE, RED_STICKER, START_STICKER, STICKER
from .moves import move_pawns, occupant, sort_pawns
from .pawns import pawn_of
from .state import ADD, MULTIPLY, PAWNS, ROLL, TRADE, TWO, WAITING, Rules, State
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
