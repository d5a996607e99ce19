"""What everyone at the table sees happen."""

from collections.abc import Sequence

from ...moves import Move
from ...revenge import state
from ...revenge.state import Rules, State
from ...revenge.turns import next_victim
from ..positions import DEFAULT_COLORS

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
_REFUSALS = {state.GIVEN: "plays nothing", state.AGAIN: "takes no other turn", state.SWAP: "keeps the hand"}


def direction(game: State) -> str:
    return "anticlockwise" if game.reversed else "clockwise"


def narrate(game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str]) -> list[str]:
    name, lines = names[game.player], []
    if isinstance(event, Move):
        deed = _REFUSALS[game.phase] if event.kind == "decline" else _DEEDS.get(event.kind)
        target = event.target and names[DEFAULT_COLORS[rules.seats].index(event.target)]
        if deed:
            lines.append(f"{name} {deed.format(card='Sorry!' if event.card == 'sorry' else event.card, target=target)}")
    elif event in ORDER_WORDS:
        lines.append(f"The Pawn tells {name}: {ORDER_WORDS[event]}")
    elif game.phase == state.TAKE:
        lines.append(f"{name} takes a card from {names[next_victim(game, rules)]}")
    lines += [f"{names[seat]} brings a pawn Home" for seat in range(rules.seats) if after.home[seat] > game.home[seat]]
    if after.reversed != game.reversed:
        lines.append(f"Play now goes {direction(after)}")
    return lines
