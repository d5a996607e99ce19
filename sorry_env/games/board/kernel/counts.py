"""What is counted on the board. A move counts once it stands, so not if a missed question takes it back."""

from ...._jit import jit
from ...._jit.dispatch import implements
from ....engine.bits import pop_lowest
from ....engine.counts import CHANCE, note
from ....engine.records import Array
from .actions import DISCARD, KIND, MEANING, NO_PAWN, SPLIT
from .geometry import HOME, REST, START
from .moves import landings, sweep
from .pawns import color_of
from .state import NO_CARD, PAWNS, PLAY, STATE, Rules, State

NAMES = ("bumps", "bumped", "slides", "starts", "home", "passes")
NAMES_WITH_STICKERS = (*NAMES, "questions", "misses")
_BUMPS, _BUMPED, _SLIDES, _STARTS, _HOME, _PASSES, _QUESTIONS, _MISSES = range(len(NAMES_WITH_STICKERS))


@implements(note, STATE)
@jit
def _note(before: State, game: State, rules: Rules, action: int, counts: Array, pending: Array) -> None:
    seat, card = before.player, before.card
    if game.asked[seat] > before.asked[seat]:
        counts[seat, _QUESTIONS] += 1
        counts[seat, _MISSES] += game.right[seat] == before.right[seat]
    for pawn in range(PAWNS):
        pending[seat, _HOME] += int(game.places[pawn] == HOME) - int(before.places[pawn] == HOME)
    taken_back = card != NO_CARD and game.hands[before.turn, card] > before.hands[before.turn, card]
    if action != CHANCE and before.phase == PLAY:
        _note_card(before, rules, action, pending)
    if game.card == NO_CARD:
        for each in range(rules.seats):
            for kind in range(len(NAMES)):
                # A start position may have a pawn in Home that a miss then takes out.
                counts[each, kind] += 0 if taken_back else max(pending[each, kind], 0)
                pending[each, kind] = 0


@jit
def _note_card(spare: State, rules: Rules, action: int, counts: Array) -> None:
    seat, kind = spare.player, MEANING[int(rules.teams), action, KIND]
    if kind == DISCARD:
        counts[seat, _PASSES] += 1
        return
    pawn, landing, other, others_landing = landings(spare, rules, action)
    counts[seat, _STARTS] += spare.places[pawn] == START
    swept = sweep(spare, rules, action)
    counts[seat, _SLIDES] += REST[landing] != landing
    if kind == SPLIT or (other != NO_PAWN and spare.places[other] not in (START, others_landing)):
        counts[seat, _SLIDES] += REST[others_landing] != others_landing
    while swept:
        victim, swept = pop_lowest(swept)
        counts[seat, _BUMPS] += 1
        counts[rules.seat_of_color[color_of(victim)], _BUMPED] += 1
