"""Actions of Card Revenge as Moves."""

from ...moves import Move
from ...revenge import state
from ...revenge.cards import clockwise
from ...revenge.state import CARD_NAMES, FIRST_CHOICE, FIRST_GIFT, STOP, Rules, State
from ..positions import DEFAULT_COLORS

_CHOICES = {  # by phase: the kind of move, and its words
    state.AIM: ("make tap", "make {} tap"),
    state.SWAP: ("swap", "swap hands with {}"),
    state.GIVE_TO: ("give to", "give to {}"),
    state.TAKE_FROM: ("take from", "take from {}"),
}
_REFUSALS = {state.GIVEN: "play nothing", state.AGAIN: "take no other turn", state.SWAP: "keep the hand"}


def move(game: State, rules: Rules, action: int) -> Move:
    colors = DEFAULT_COLORS[rules.seats]
    if action < FIRST_GIFT:
        return Move(action, "play", CARD_NAMES[action], text=f"play {CARD_NAMES[action]}")
    if action < FIRST_CHOICE:
        card = CARD_NAMES[action - FIRST_GIFT]
        return Move(action, "give", card, target=colors[game.target], text=f"give {card}")
    if action < STOP:
        kind, words = _CHOICES[game.phase]
        chosen = colors[clockwise(rules, int(game.player), action - FIRST_CHOICE + 1)]
        return Move(action, kind, target=chosen, text=words.format(chosen))
    if action == STOP:
        refusal = _REFUSALS.get(game.phase)
        return Move(action, "decline", text=refusal) if refusal else Move(action, "stop", text="stop")
    return Move(action, "tap", text="tap") if action == state.TAP else Move(action, "again", text="take another turn")
