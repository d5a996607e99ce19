"""What a seat observes, and the way back from an observation to a game.

Colours are counted clockwise from the observer's. Nothing here tells which colour that is.
"""

import numpy as np

from ...._jit import jit
from ...._jit.vectors import writer
from ....engine.bits import contains
from ....engine.common import fill, hot, nearest_count, total
from ....engine.layout import Fields, Layout
from ....engine.records import NOBODY, WON, Array
from .actions import ANSWER_ACTIONS, ENTER_ACTION, FIRST_SORRY, SOLO_ACTIONS, STICKER_ACTIONS, TEAM_ACTIONS
from .cards import random_card, take
from .checks import cards_due
from .geometry import BLUE_STICKER, ENTRY, HOME, PLACES, SIDE, START, STICKER, TRACK
from .pawns import color_after, color_of, named_by, opposite
from .state import ANSWER, CARDS, DECK, NO_CARD, OVER, PAWNS, PLAY, ROLL, SORRY, WAITING, Rules, State
from .turns import clear

_MAX_CARDS = 22
_MAX_EXTRA_TURNS = 100
_TRAITS = 5
_write_traits, _write_cards = writer(_TRAITS), writer(CARDS)

_FIELDS = Fields()
PLACE = _FIELDS.add("places", PAWNS, "Each pawn's place / 66, by colour, rearmost first")
_TRAIT = _FIELDS.add(
    "traits",
    _TRAITS * PAWNS,
    "Five numbers for each pawn. Three are flags: in Start; in the Safety Zone or Home; on the first four squares of "
    "its route, from where a 4 card, which moves backwards, is a short cut. Two give its place / 60, along its own "
    "route and along the observer's. Those are 0 off the track",
)
_HAND = _FIELDS.add("hand", CARDS, "The observer's cards (or the one it drew): a count per kind", _MAX_CARDS)
_UNSEEN = _FIELDS.add("unseen", CARDS, "Cards not seen since the shuffle: a count per kind / 5")
_PLAYED = _FIELDS.add("in play", 4, "Which colours play")
_TURN = _FIELDS.add("turn", 4, "Whose turn it is")
_OWED = _FIELDS.add("owed", 4, "Cards that each colour is about to draw", _MAX_CARDS)
_EASY = _FIELDS.add("easy start", 4, "Which colours may still start with any card")
_OVER = _FIELDS.add("over", 1, "The game is won")
_FLAGS = _FIELDS.add("rules", 6, "hand_size / 22, pawns / 4, points, free_pass, replace, one seat runs a team")

_TEAM_FIELDS = _FIELDS.extended()
_PARTNER_HAND = _TEAM_FIELDS.add(
    "partner's hand", CARDS, "Where one seat runs the team, its other colour's cards", _MAX_CARDS
)

_TIMES_FIELDS = _FIELDS.extended()
_PHASE = _TIMES_FIELDS.add("phase", 3, "Roll, answer or trade; none while a card is to be played")
_BLUE_ENTRY = _TIMES_FIELDS.add("blue entry", 1, "The observer's entry has a blue sticker")
_ACCURACY = _TIMES_FIELDS.add("accuracy", 4, "Each colour's mean accuracy; 0 where agents answer")
_WAITING = _TIMES_FIELDS.add("waiting", 20, "By colour and Safety square: a pawn waits there")
_EXTRA = _TIMES_FIELDS.add("extra turns", 1, "Turns that the mover has earned", _MAX_EXTRA_TURNS)
_TRADES = _TIMES_FIELDS.add("trades", 1, "Trades that the mover has earned", 2)
_CARD = _TIMES_FIELDS.add("card", CARDS, "The card whose questions are open")
_QUESTIONS = _TIMES_FIELDS.add(
    "questions",
    10,
    "A move can raise two questions. For each, its cause: a Start, red, blue or Home sticker, or a waiting pawn",
)
_FIRST_ANSWER = _TIMES_FIELDS.add("first answer", 2, "The first of two questions was missed, or got right")
_VICTIM = _TIMES_FIELDS.add("victim", 12, "The pawn that a Sorry! will hit if Start's question is got right")
_BEFORE = _TIMES_FIELDS.add("before", PAWNS, 'With miss="undo", where a miss returns each pawn: its place / 66')
DICE = _TIMES_FIELDS.add("dice", 26, "The two numbers rolled, each one-hot from 0 to 12")
_OPTIONS = _TIMES_FIELDS.add("options", 5, "Multiply, add, subtract, undo, dice_sides / 12")

CLASSIC = Layout("classic", _FIELDS, SOLO_ACTIONS)
TEAMS = Layout("teams", _TEAM_FIELDS, TEAM_ACTIONS)
TIMES_TABLE = Layout("times_table", _TIMES_FIELDS, STICKER_ACTIONS)
TIMES_TABLE_ANSWERS = Layout("times_table_answers", _TIMES_FIELDS, ANSWER_ACTIONS)


def _traits(clockwise: int, place: int) -> list[float]:
    on_track = START < place <= ENTRY
    as_observer = (place + SIDE * clockwise - 1) % TRACK + 1
    return [
        place == START,
        place > ENTRY,
        1 <= place <= 4,
        on_track * place / TRACK,
        on_track * as_observer / TRACK,
    ]


_PAWN_TRAITS = np.array([[_traits(color, place) for place in range(PLACES)] for color in range(4)], np.float32)
_SCALED_PLACE = (np.arange(PLACES) / HOME).astype(np.float32)


@jit
def _runs_team(rules: Rules) -> bool:
    return rules.teams and rules.seats == 2


@jit
def viewpoint(game: State, rules: Rules, seat: int) -> int:
    """The colour that a seat observes from. Of a team's two, it is the one that moves sooner."""
    if not _runs_team(rules):
        return int(rules.color_of_seat[seat])
    return int(game.turn if game.player == seat else rules.next_color[game.turn])


@jit
def unseen(game: State, rules: Rules, view: int, card: int) -> int:
    """How many of this card the observer knows to be in the pile or in others' hands."""
    if rules.replace:
        return int(DECK[card])
    partner = game.hands[opposite(view), card] if _runs_team(rules) else 0
    return int(DECK[card] - game.discards[card] - game.hands[view, card] - partner - (game.card == card))


@jit
def observe(game: State, rules: Rules, seat: int, out: Array) -> None:
    view = viewpoint(game, rules, seat)
    for pawn in range(PAWNS):
        place = game.places[named_by(view, pawn)]
        out[PLACE + pawn] = _SCALED_PLACE[place]
        _write_traits(out, _TRAIT + _TRAITS * pawn, _PAWN_TRAITS[color_of(pawn), place], 1.0)
    _write_cards(out, _HAND, game.hands[view], 1.0)
    for card in range(CARDS):
        out[_UNSEEN + card] = np.float32(unseen(game, rules, view, card)) * np.float32(0.2)
    for clockwise in range(4):
        color = color_after(view, clockwise)
        played = rules.seat_of_color[color] != NOBODY
        out[_PLAYED + clockwise] = played
        out[_TURN + clockwise] = game.turn == color
        out[_OWED + clockwise] = game.owed[color]
        out[_EASY + clockwise] = rules.easy_start and played and not game.opened[color]
    out[_OVER] = game.phase == OVER
    out[_FLAGS] = rules.hand_size / _MAX_CARDS
    out[_FLAGS + 1] = rules.pawns / 4
    out[_FLAGS + 2] = rules.points
    out[_FLAGS + 3] = rules.free_pass
    out[_FLAGS + 4] = rules.replace
    out[_FLAGS + 5] = _runs_team(rules)
    if rules.teams:
        for card in range(CARDS):
            out[_PARTNER_HAND + card] = game.hands[opposite(view), card] * _runs_team(rules)
    elif rules.stickers:
        _observe_stickers(game, rules, view, out)


@jit
def _observe_stickers(game: State, rules: Rules, view: int, out: Array) -> None:
    fill(out[_PHASE:], 0)
    if PLAY < game.phase < OVER:
        out[_PHASE + game.phase - ROLL] = 1
    out[_BLUE_ENTRY] = STICKER[view, ENTRY] == BLUE_STICKER
    for clockwise in range(4):
        color = color_after(view, clockwise)
        out[_ACCURACY + clockwise] = rules.mean_accuracy[color]
        if game.waiting[color]:
            for square in range(5):
                out[_WAITING + 5 * clockwise + square] = contains(game.waiting[color], square)
    out[_EXTRA] = min(game.extra_turns, _MAX_EXTRA_TURNS)
    out[_TRADES] = game.trades
    if game.card != NO_CARD:
        out[_CARD + game.card] = 1
        for pawn in range(PAWNS):
            out[_BEFORE + pawn] = _SCALED_PLACE[game.before[named_by(view, pawn)]]
    for leg in range(2):
        if game.questions[leg]:
            out[_QUESTIONS + WAITING * leg + game.questions[leg] - 1] = 1
        if game.phase == ANSWER:
            out[DICE + 13 * leg + rules.numbers[game.dice[leg]]] = 1
    if game.answered:
        out[_FIRST_ANSWER + game.first_right] = 1
    if game.starting >= FIRST_SORRY:
        out[_VICTIM + game.starting - FIRST_SORRY] = 1
    out[_OPTIONS + rules.operation] = 1
    out[_OPTIONS + 3] = rules.undo
    out[_OPTIONS + 4] = rules.dice_sides / 12


@jit
def guess_seat(game: State, rules: Rules, observation: Array) -> int:
    """The first seat that could have made this observation, or NOBODY."""
    for seat in range(rules.seats):
        view = rules.color_of_seat[seat]
        fits = not rules.stickers or observation[_BLUE_ENTRY] == (STICKER[view, ENTRY] == BLUE_STICKER)
        for clockwise in range(4):
            color = color_after(view, clockwise)
            fits &= observation[_PLAYED + clockwise] == (rules.seat_of_color[color] != NOBODY)
            if rules.stickers:
                fits &= observation[_ACCURACY + clockwise] == rules.mean_accuracy[color]
        if fits:
            return seat
    return NOBODY


@jit
def rebuild(game: State, rules: Rules, seat: int, observation: Array, seed: np.uint64) -> None:
    """A game that `seat` would observe so, with hidden cards dealt at random. `fault` must then check it."""
    clear(game, rules, seed)
    view = rules.color_of_seat[seat]
    for pawn in range(PAWNS):
        game.places[named_by(view, pawn)] = nearest_count(observation[PLACE + pawn] * HOME)
    for clockwise in range(4):
        game.owed[color_after(view, clockwise)] = nearest_count(observation[_OWED + clockwise])
        game.opened[color_after(view, clockwise)] = not observation[_EASY + clockwise]
    game.turn = color_after(view, hot(observation, _TURN, 4))
    game.player = rules.seat_of_color[game.turn]
    game.phase = PLAY
    if rules.stickers:
        _rebuild_stickers(game, rules, view, observation)
    if observation[_OVER]:
        game.phase, game.status, game.decider = OVER, WON, rules.side_of_color[game.turn]
    _rebuild_cards(game, rules, view, observation)


@jit
def _rebuild_cards(game: State, rules: Rules, view: int, observation: Array) -> None:
    for card in range(CARDS):
        held = game.hands[view, card] = nearest_count(observation[_HAND + card])
        if _runs_team(rules):
            game.hands[opposite(view), card] = nearest_count(observation[_PARTNER_HAND + card])
            held += game.hands[opposite(view), card]
        if not rules.replace:
            game.pile[card] = nearest_count(observation[_UNSEEN + card] * 5)
            game.discards[card] = DECK[card] - game.pile[card] - held - (game.card == card)
    game.pile_size = total(game.pile)
    for clockwise in range(1, 4):
        color = color_after(view, clockwise)
        if rules.seat_of_color[color] != rules.seat_of_color[view]:
            for _ in range(min(cards_due(game, rules, color), game.pile_size)):
                take(game, rules, color, min(random_card(game), SORRY))


@jit
def _rebuild_stickers(game: State, rules: Rules, view: int, observation: Array) -> None:
    game.phase = ROLL + hot(observation, _PHASE, 3)
    for clockwise in range(4):
        for square in range(5):
            if observation[_WAITING + 5 * clockwise + square]:
                game.waiting[color_after(view, clockwise)] |= 1 << square
    game.extra_turns = nearest_count(observation[_EXTRA])
    game.trades = nearest_count(observation[_TRADES])
    game.card = hot(observation, _CARD, CARDS)
    for pawn in range(PAWNS):
        game.before[named_by(view, pawn)] = nearest_count(observation[_BEFORE + pawn] * HOME)
    for leg in range(2):
        game.questions[leg] = 1 + hot(observation, _QUESTIONS + WAITING * leg, WAITING)
        for face in range(rules.dice_sides):
            if observation[DICE + 13 * leg + rules.numbers[face]]:
                game.dice[leg] = face
    game.answered = hot(observation, _FIRST_ANSWER, 2) >= 0
    game.first_right = observation[_FIRST_ANSWER + 1] > 0
    if observation[_QUESTIONS] and game.card != NO_CARD:
        victim = hot(observation, _VICTIM, 12)
        game.starting = FIRST_SORRY + victim if victim >= 0 else ENTER_ACTION[0, game.card, 0]
