"""What a seat observes, and the way back from an observation to a game. Seats count clockwise from the observer."""

import numpy as np

from ...._jit import jit
from ...._jit.vectors import adder, writer
from ....engine.common import fill, hot, nearest_count, total
from ....engine.layout import Fields, Layout
from ....engine.records import MAX_SEATS, NOBODY, WON, Array
from .cards import clockwise, draw, random_card
from .plays import holds_color
from .state import (
    ACTIONS,
    CARDS,
    COLOR,
    FIRST_SLIDE,
    MAX_COPIES,
    NO_CARD,
    NUMBER,
    OVER,
    PAWNS,
    PHASE_NAMES,
    SAFETY_ZONE,
    SLIDE,
    Rules,
    State,
)
from .turns import clear

_PHASES = len(PHASE_NAMES)
_write_cards, _add_cards = writer(CARDS), adder(CARDS)

_FIELDS = Fields()
_HAND = _FIELDS.add("hand", CARDS, "The observer's cards: a count per kind, ordered as the actions", MAX_COPIES)
_GIVEN = _FIELDS.add("given", CARDS, "The cards that the Pawn's order has just given it", MAX_COPIES)
_KNOWN = _FIELDS.add("known", 3 * CARDS, "For each other seat, the cards sure to be in its hand", MAX_COPIES)
_UNSEEN = _FIELDS.add("unseen", CARDS, "Cards in the pile or hidden in hands: a count per kind / 2", MAX_COPIES / 2)
_TOP_COLOR = _FIELDS.add("top color", 4, "The top card's colour")
_TOP_FACE = _FIELDS.add("top face", 15, "Its face: 1-12, Slide, Safety Zone or Sorry!")
_PLAYED = _FIELDS.add("in play", 4, "Which seats play")
_SIZES = _FIELDS.add("hand sizes", 4, "Each seat's cards / 10", MAX_COPIES * CARDS / 10)
_HOME = _FIELDS.add("home", 4, "Each seat's pawns in Home / 4")
_PLAYER = _FIELDS.add("player", 4, "The seat that acts")
_TARGET = _FIELDS.add("target", 4, "The seat that is dealt to, given to, swapped with or going Home")
_VICTIMS = _FIELDS.add("victims", 4, "Seats still to be taken from")
_EMPTIED = _FIELDS.add("emptied", 4, "Seats that have emptied their hand and have yet to bring a pawn Home")
_PHASE = _FIELDS.add("phase", _PHASES, f"What the game waits for, one-hot: {', '.join(PHASE_NAMES)}")
_FLAGS = _FIELDS.add(
    "flags",
    3,
    "The order of play is reversed; the top card is a last-card Slide, which the player must continue if it can; the "
    "player tapped the Pawn on its own turn, and not because of a Sorry!",
)
_COUNTS = _FIELDS.add("counts", 2, "Cards still to draw or give / 10; cards that the order gave / 10")

CARD_REVENGE = Layout("card_revenge", _FIELDS, ACTIONS)


@jit
def observe(game: State, rules: Rules, seat: int, out: Array) -> None:
    _write_cards(out, _HAND, game.hands[seat], 1.0)
    _write_cards(out, _GIVEN, game.given, seat == game.player and game.own_tap)
    _write_cards(out, _UNSEEN, rules.deck, 0.5)
    _add_cards(out, _UNSEEN, game.discards, -0.5)
    _add_cards(out, _UNSEEN, game.hands[seat], -0.5)
    for steps in range(1, MAX_SEATS):
        playing = steps < rules.seats
        known = game.known[seat, clockwise(rules, seat, steps * playing)]
        _write_cards(out, _KNOWN + CARDS * (steps - 1), known, playing)
        _add_cards(out, _UNSEEN, known, -0.5 * playing)
    fill(out[_TOP_COLOR:], 0)
    if game.top != NO_CARD:
        out[_UNSEEN + game.top] -= 0.5
        out[_TOP_FACE + face(game.top)] = 1
        if game.top < SAFETY_ZONE:
            out[_TOP_COLOR + COLOR[game.top]] = 1
    for steps in range(rules.seats):
        other = clockwise(rules, seat, steps)
        out[_PLAYED + steps] = 1
        out[_SIZES + steps] = game.hand_sizes[other] / 10
        out[_HOME + steps] = game.home[other] / PAWNS
        out[_PLAYER + steps] = game.player == other
        out[_TARGET + steps] = game.target == other
        out[_VICTIMS + steps] = game.victims[other]
        out[_EMPTIED + steps] = game.emptied[other]
    out[_PHASE + game.phase] = 1
    out[_FLAGS], out[_FLAGS + 1], out[_FLAGS + 2] = game.reversed, game.bound, game.own_tap
    out[_COUNTS], out[_COUNTS + 1] = game.count / 10, total(game.given) / 10


@jit
def face(card: int) -> int:
    """0-11 for the numbers, then Slide, Safety Zone and Sorry!."""
    return int(NUMBER[card] - 1) if card < FIRST_SLIDE else 12 + max(card - SAFETY_ZONE + 1, 0)


@jit
def guess_seat(game: State, rules: Rules, observation: Array) -> int:
    """All seats are alike, so the first will do."""
    return 0 if observation[_PLAYED + rules.seats - 1] else NOBODY


@jit
def rebuild(game: State, rules: Rules, seat: int, observation: Array, seed: np.uint64) -> None:
    """A game that `seat` would observe so, with hidden cards dealt at random. `fault` must then check it."""
    clear(game, rules, seed)
    top_face, top_color = hot(observation, _TOP_FACE, 15), max(hot(observation, _TOP_COLOR, 4), 0)
    if top_face > 12:
        game.top = SAFETY_ZONE + top_face - 13
    elif top_face >= 0:
        game.top = FIRST_SLIDE + top_color if top_face == 12 else 12 * top_color + top_face
    game.phase = hot(observation, _PHASE, _PHASES)
    game.reversed, game.bound = observation[_FLAGS] > 0, observation[_FLAGS + 1] > 0
    game.own_tap = observation[_FLAGS + 2] > 0
    game.count = nearest_count(observation[_COUNTS] * 10)
    game.player = clockwise(rules, seat, max(hot(observation, _PLAYER, rules.seats), 0))
    for steps in range(rules.seats):
        other = clockwise(rules, seat, steps)
        game.home[other] = nearest_count(observation[_HOME + steps] * PAWNS)
        game.victims[other] = observation[_VICTIMS + steps] > 0
        game.emptied[other] = observation[_EMPTIED + steps] > 0
        if observation[_TARGET + steps]:
            game.target = other
        if game.home[other] == PAWNS and game.phase == OVER:
            game.status, game.decider = WON, other
    _rebuild_seen_cards(game, rules, seat, observation)
    _deal_hidden_cards(game, rules, seat, observation)


@jit
def _rebuild_seen_cards(game: State, rules: Rules, seat: int, observation: Array) -> None:
    for card in range(CARDS):
        game.hands[seat, card] = nearest_count(observation[_HAND + card])
        game.given[card] = nearest_count(observation[_GIVEN + card])
        game.pile[card] = nearest_count(observation[_UNSEEN + card] * 2)
        game.discards[card] = rules.deck[card] - game.pile[card] - game.hands[seat, card] - (game.top == card)
    for steps in range(1, rules.seats):
        other = clockwise(rules, seat, steps)
        for card in range(CARDS):
            known = nearest_count(observation[_KNOWN + CARDS * (steps - 1) + card])
            game.known[seat, other, card] = game.hands[other, card] = known
            game.discards[card] -= known
    game.pile_size = total(game.pile)
    for other in range(rules.seats):
        game.hand_sizes[other] = total(game.hands[other])


@jit
def _deal_one(game: State, seat: int, first: int, end: int) -> None:
    heap = game.pile[first:end]
    if total(heap) > 0:
        draw(game, seat, min(first + random_card(game, heap), end - 1))


@jit
def _deal_hidden_cards(game: State, rules: Rules, seat: int, observation: Array) -> None:
    player = game.player
    if game.phase == SLIDE and 0 <= game.top < SAFETY_ZONE and not holds_color(game, COLOR[game.top]):
        _deal_one(game, player, 12 * COLOR[game.top], 12 * COLOR[game.top] + 12)  # or it could not have slid
    for steps in range(1, rules.seats):
        other = clockwise(rules, seat, steps)
        for _ in range(nearest_count(observation[_SIZES + steps] * 10) - game.hand_sizes[other]):
            _deal_one(game, other, 0, CARDS)
    if player == seat:
        return
    # Which of its cards the order gave to another player is hidden too.
    left = int(game.hand_sizes[player])
    for card in range(CARDS):
        game.given[card] = game.hands[player, card]
    while left > max(nearest_count(observation[_COUNTS + 1] * 10), 0):
        game.given[min(random_card(game, game.given), CARDS - 1)] -= 1
        left -= 1
