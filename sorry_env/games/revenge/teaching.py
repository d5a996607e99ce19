"""The rules of Card Revenge as one would teach them, and what lies on its table, in sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._util.words import counted_words, list_words
from ...engine.records import COLORS
from ..notation import card_words, seating_words
from .kernel.state import CARD_NAMES, FIRST_SLIDE, HAND, PAWNS, SAFETY_ZONE, SORRY

_PLAYS = """\
You play one card at a time. On your turn you must begin one of these plays if you can. Otherwise you tap the Pawn.
- Colour: play one number card of the top card's colour. Equal numbers do not match.
- Run: play a number card of any colour that is one above the top card. You may go on upward, one by one, or stop. A 1 \
follows a 12.
- Slide: it goes on any card, if you hold a number card of its colour. You must then play one such card, and may play \
more. You may also play a Slide as your last card. In that case the next player clockwise must play its colour in \
the same way, if they hold it.
- Safety Zone: it goes on any card, and ends your turn.
- Sorry!: it goes on any card. Choose another player, who taps the Pawn and obeys. The next player clockwise from them \
goes on.
On a Safety Zone, a Sorry! or a Slide that you need not answer, any number card may be played, and may begin a run."""
_ORDERS = {
    "give 1": "give a card of your choice to a player of your choice",
    "give 2": "give two cards of your choice to one player of your choice, or one if that is all you hold",
    "take 1": "take a card, unseen, from a player of your choice",
    "take each": "take a card, unseen, from each player",
    "play any": "play any one card, without its effect",
}
_TASKS = {
    "turn": "Begin a play, or tap the Pawn if you have none.",
    "given cards": "The Pawn's order brought you {given}. You may make a play, or play nothing.",
    "run": "You may go on with your run, or stop.",
    "slide": "You must follow your Slide with a number card of its colour.",
    "more slide": "You may play another number card of this colour, or stop.",
    "again": "Your play ended with a 2, so you may take another turn if you have a play.",
    "swap": "Your play ended with an 11, so you may swap hands with a player, or keep yours.",
    "sorry": "Choose who must tap the Pawn.",
    "give to": "You must give away {gifts}. Choose to whom.",
    "give": "You must still give {gifts} to {receiver}. Choose one.",
    "take from": "Choose from whom to take a card.",
    "play any": "The Pawn has told you to play any one card.",
}


def card_revenge(rules: Any) -> str:
    turning = "skips your opponent" if rules.players == 2 else "reverses the order of play"
    beginning = "It may begin with any card." if rules.any_play_after_tap else "It must begin with one of those cards."
    total = sum(weight for _, weight in rules.orders)
    orders = [f"- {_ORDERS.get(name) or name} ({100 * weight / total:.3g}%)" for name, weight in rules.orders]
    parts = [
        f"This is Sorry! Card Revenge, a card game. {seating_words(rules.seat_names)} Each holds {HAND} secret cards "
        f"at first. Whoever empties their hand brings a pawn Home, and draws {HAND} new cards. The first with {PAWNS} "
        "pawns Home wins.",
        f"{_deck(rules._deck())} An empty pile is refilled from the discards under the top card.",
        _PLAYS,
        "Only the last card of a play has an effect. After a 2 you may take another turn, if you have a play. A 4 or a "
        f"10 {turning}. After an 11 you may swap hands with a player. If the play took a pawn Home, you draw first.",
        "\n".join(["Whoever taps the Pawn must obey its order, which is one of these:", *orders]),
        f"If you tapped on your own turn and the order brought you cards, you may make a play at once. {beginning} "
        "A hand that an order empties brings a pawn Home too.",
    ]
    return "\n\n".join(parts)


def _deck(deck: Any) -> str:
    def copies(counts: Any, first: int, alike: str) -> str:
        if np.ptp(counts) == 0:
            return f"{counts[0]} of {alike}"
        return list_words([f"{count} of {CARD_NAMES[first + card]}" for card, count in enumerate(counts)])

    numbers = copies(deck[:FIRST_SLIDE], 0, "each number from 1 to 12 in each colour")
    slides = copies(deck[FIRST_SLIDE:SAFETY_ZONE], FIRST_SLIDE, "each colour's Slide")
    return (
        f"The cards' colours are {list_words(COLORS)}, and have nothing to do with the players'. The deck has "
        f"{numbers}; {slides}; {deck[SAFETY_ZONE]} of Safety Zone; and {deck[SORRY]} of Sorry!"
    )


def table_words(table: Mapping[str, Any], rules: Any) -> list[str]:
    lines = [f"The pile has {counted_words(table['pile_size'], 'card')}."]
    if rules.seats > 2:
        lines.append(f"Play goes {table['direction']}.")
    if top := table["top_card"]:
        binds = " It was a player's last card, so you must answer it if you hold its colour." * table["slide_binds"]
        lines.append(f"The top card is {card_words(top)}.{binds}")
    return lines


def task_words(view: Any) -> str:
    return _TASKS.get(view.table["phase"], "").format(
        given=list_words(map(card_words, view.given)) or "cards",
        gifts=counted_words(view.table.get("cards_to_give", 1), "card"),
        receiver=view.table.get("receiver", "a player"),
    )
