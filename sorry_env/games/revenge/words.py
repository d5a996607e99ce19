"""Card Revenge in people's terms: its actions as Moves, and what everyone at the table sees happen."""

from collections.abc import Sequence

from ...moves import Move
from ..positions import DEFAULT_COLORS, card_words
from .kernel import state
from .kernel.cards import clockwise
from .kernel.state import CARD_NAMES, FIRST_CHOICE, FIRST_GIFT, STOP, Rules, State
from .kernel.turns import next_victim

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


# What the Big Red Pawn says.
ORDER_WORDS = {name: f"{name.capitalize()} cards!" for name in state.ORDER_NAMES} | {
    "draw 1": "Draw a card!",
    "give 1": "Give a card away!",
    "give 2": "Give two cards away!",
    "take 1": "Take a card from a player!",
    "take each": "Take a card from each player!",
    "play any": "Play any card!",
}
_DEEDS = {
    "play": "plays {card}",
    "give": "gives a card to {target}",
    "make tap": "makes {target} tap",
    "swap": "swaps hands with {target}",
    "tap": "taps the Pawn",
    "again": "takes another turn",
}
_TOLD_REFUSALS = {state.GIVEN: "plays nothing", state.AGAIN: "takes no other turn", state.SWAP: "keeps the hand"}


def direction(game: State) -> str:
    return "anticlockwise" if game.reversed else "clockwise"


def narrate(game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str]) -> list[str]:
    return [*_deed(game, rules, event, names), *_sequels(game, rules, after, names)]


def _deed(game: State, rules: Rules, event: Move | str, names: Sequence[str]) -> list[str]:
    name, lines = names[game.player], []
    if isinstance(event, Move):
        deed = _TOLD_REFUSALS[game.phase] if event.kind == "decline" else _DEEDS.get(event.kind)
        target = event.target and names[DEFAULT_COLORS[rules.seats].index(event.target)]
        if deed:
            lines.append(f"{name} {deed.format(card=card_words(event.card), target=target)}")
    elif event in ORDER_WORDS:
        lines.append(f"The Pawn tells {name}: {ORDER_WORDS[event]}")
    elif game.phase == state.TAKE:
        lines.append(f"{name} takes a card from {names[next_victim(game, rules)]}")
    return lines


def _sequels(game: State, rules: Rules, after: State, names: Sequence[str]) -> list[str]:
    lines = [f"{names[seat]} brings a pawn Home" for seat in range(rules.seats) if after.home[seat] > game.home[seat]]
    if after.reversed != game.reversed:
        lines.append(f"Play now goes {direction(after)}")
    plays_on = after.turns > game.turns and after.player == game.player and after.phase == state.TURN
    if plays_on and state.NUMBER[after.top] in (4, 10):
        lines.append(f"The {state.NUMBER[after.top]} skips {names[1 - game.player]}")
    return lines


def confide(game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str], seat: int) -> list[str]:
    secret = _secret(game, rules, event, names, seat)
    return [secret, *_sequels(game, rules, after, names)] if secret else []


def _secret(game: State, rules: Rules, event: Move | str, names: Sequence[str], seat: int) -> str | None:
    name = names[game.player]
    if isinstance(event, Move):
        seen = event.kind == "give" and seat in (game.player, game.target)
        return f"{name} gives {card_words(event.card)} to {names[game.target]}" if seen else None
    if game.phase == state.TAKE and seat in (game.player, victim := next_victim(game, rules)):
        return f"{name} takes {card_words(event)} from {names[victim]}"
    if game.phase in (state.DRAW, state.HOME_BY_PLAY, state.HOME_BY_ORDER):
        drawer = game.player if game.phase == state.DRAW else game.target
        return f"{names[seat]} draws {card_words(event)}" if seat == drawer else None
    return None
