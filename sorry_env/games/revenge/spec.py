"""Card Revenge in people's terms: its actions as Moves, its table, and what each player sees happen."""

from collections.abc import Sequence
from typing import Any

from ...moves import Move, Place
from ..notation import DEFAULT_COLORS, card_words, cards_in
from ..spec import GameSpec
from . import kernel, notation, teaching
from .kernel import state
from .kernel.cards import clockwise
from .kernel.state import (
    CARD_NAMES,
    FIRST_CHOICE,
    FIRST_GIFT,
    NO_CARD,
    ORDER_NAMES,
    PAWNS,
    PHASE_NAMES,
    STOP,
    Rules,
    State,
)
from .kernel.turns import next_victim

_CHOICES = {  # by phase: the kind of move, and its words
    state.AIM: ("make tap", "make {} tap"),
    state.SWAP: ("swap", "swap hands with {}"),
    state.GIVE_TO: ("give to", "give to {}"),
    state.TAKE_FROM: ("take from", "take from {}"),
}
_REFUSALS = {state.GIVEN: "play nothing", state.AGAIN: "take no other turn", state.SWAP: "keep the hand"}
# What the Big Red Pawn says.
ORDER_WORDS = {name: f"{name.capitalize()} cards!" for name in ORDER_NAMES} | {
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


class CardRevengeSpec(GameSpec):
    kernel = kernel
    outcomes = (*CARD_NAMES, *ORDER_NAMES, "hands swapped")
    essential_fields = (
        "hands", "pile", "discards", "top", "home", "phase", "reversed", "bound", "own_tap", "given", "known",
        "victims", "emptied",
    )  # fmt: skip
    drawing = "sorry_env.drawing.card_table"
    _counted = kernel.counts.NAMES
    _move_fields = ("phase", "player", "target")

    _texts = staticmethod(notation.to_texts)
    from_text = staticmethod(notation.from_text)
    _tell_table = staticmethod(teaching.table_words)
    _tell_task = staticmethod(teaching.task_words)
    arrange = staticmethod(notation.arrange)  # type: ignore[assignment]

    def turn(self, game: State, rules: Rules) -> str:
        return DEFAULT_COLORS[rules.seats][game.player]

    def move(self, game: State, rules: Rules, action: int) -> Move:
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
        if action == state.TAP:
            return Move(action, "tap", text="tap")
        return Move(action, "again", text="take another turn")

    def pawns(self, game: State, rules: Rules) -> dict[str, tuple[Place, ...]]:
        homes = zip(DEFAULT_COLORS[rules.seats], game.home.tolist(), strict=False)
        return {name: ("home",) * home + ("start",) * (PAWNS - home) for name, home in homes}

    def hands(self, game: State, rules: Rules) -> dict[str, tuple[str, ...]]:
        counts = game.hands.tolist()
        return {name: cards_in(counts[seat], CARD_NAMES) for seat, name in enumerate(DEFAULT_COLORS[rules.seats])}

    def table(self, game: State, rules: Rules) -> dict[str, Any]:
        shown = {
            "phase": PHASE_NAMES[game.phase],
            "pile_size": int(game.pile_size),
            "discards": cards_in(game.discards.tolist(), CARD_NAMES),
            "top_card": None if game.top == NO_CARD else CARD_NAMES[game.top],
            "direction": _direction(game),
            "slide_binds": bool(game.bound),
        }
        if game.phase in (state.GIVE_TO, state.GIVE):
            shown["cards_to_give"] = int(game.count)
        if game.phase == state.GIVE:
            shown["receiver"] = DEFAULT_COLORS[rules.seats][game.target]
        return shown

    def _given_cards(self, game: State) -> tuple[str, ...]:
        return cards_in(game.given.tolist(), CARD_NAMES)

    def has_hidden_cards(self, rules: Rules) -> bool:
        return True

    def known_cards(self, game: State, rules: Rules, seat: int) -> dict[str, tuple[str, ...]]:
        known = zip(DEFAULT_COLORS[rules.seats], game.known[seat].tolist(), strict=False)
        return {color: cards_in(counts, CARD_NAMES) for color, counts in known if any(counts)}

    def is_secret(self, game: State, rules: Rules, event: Move | str) -> bool:
        return event.kind == "give" if isinstance(event, Move) else event in CARD_NAMES and game.phase != state.TURN_UP

    def text(self, game: State, rules: Rules) -> str:
        table = self.table(game, rules)
        top = table["top_card"] or "none yet"
        lines = [f"top card: {top}   pile: {table['pile_size']}   {table['direction']}   phase: {table['phase']}"]
        for seat, (name, held) in enumerate(self.hands(game, rules).items()):
            lines.append(f"{name:<7}home: {game.home[seat]}   cards: {', '.join(held)}")
        return "\n".join(lines)

    def narrate(self, game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str]) -> list[str]:
        return [*_deed(game, rules, event, names), *_sequels(game, rules, after, names)]

    def confide(
        self, game: State, rules: Rules, event: Move | str, after: State, names: Sequence[str], seat: int
    ) -> list[str]:
        secret = _secret(game, rules, event, names, seat)
        return [secret, *_sequels(game, rules, after, names)] if secret else []


def _direction(game: State) -> str:
    return "anticlockwise" if game.reversed else "clockwise"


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
        lines.append(f"Play now goes {_direction(after)}")
    plays_on = after.turns > game.turns and after.player == game.player and after.phase == state.TURN
    if plays_on and state.NUMBER[after.top] in (4, 10):
        lines.append(f"The {state.NUMBER[after.top]} skips {names[1 - game.player]}")
    return lines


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
