"""The rules of the board games as one would teach them, and what lies on their table, in sentences."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._util.words import counted_words, list_words
from ...engine.records import COLORS
from ..notation import card_words, seating_words
from .kernel.geometry import CIRCLE, ENTRY, RED_STICKER, TRACK, slides_of, square_of, sticker_on

_MOVING = """\
Pawns jump over each other. A pawn that lands on a pawn of another colour bumps it back to Start. It may not land on a \
pawn of its own colour.
A pawn that goes forward from its entry square turns into its Safety Zone, where nobody can reach it. Home needs the \
exact count, and a pawn in Home never moves again. Going backward, a pawn stays on the track as it passes its entry, \
and it can back out of its Safety Zone.
A pawn that lands on the first square of another colour's slide slides to its last square. Every other pawn on that \
slide goes back to Start, whatever its colour."""
_SIGNS = {"multiply": "their product", "add": "their sum", "subtract": "the larger minus the smaller"}


def classic(rules: Any) -> str:
    goal = "The first player to bring every pawn Home wins."
    if rules.teams:
        goal = "Red and yellow are a team, against blue and green. The first team to bring all its pawns Home wins."
    parts = [f"This is Sorry!, a race round a board. {goal}", _board(rules, rules.teams, rules.fast_start)]
    parts += [_turn(rules.hand_size, rules.free_pass, rules.replace), _cards(rules, rules.hand_size), _MOVING]
    if rules.easy_start:
        parts.append(
            "Easy start: the first card that a colour plays, whatever it is, may also bring a pawn from Start to its "
            "start square. A colour that has passed or discarded has lost this right."
        )
    if rules.teams:
        parts.append(
            "Any card may start or move a pawn of either colour of your team, and a 7 may be split between any two of "
            "them. The pawn's own colour decides where it slides. Landing on your partner's pawn bumps it. An 11 "
            "switches only with the other team. A Sorry! takes a pawn from either of your team's Starts onto a pawn of "
            "any other colour, your partner's included. A colour with all its pawns Home still takes its turns."
        )
    if rules.scoring == "points":
        parts.append(
            "You play for points. Each side scores 5 for each of its pawns in Home. The winner adds 5 for each "
            "opposing pawn that is not Home, and one bonus: 100 if no opposing colour has a pawn Home, 50 if none has "
            "more than one, or 25 if none has more than two."
        )
    return "\n\n".join(parts)


def times_table(rules: Any) -> str:
    goal = "This is Times Table Sorry!, a race round a board. The first player to bring every pawn Home wins."
    turn = _turn(rules._fields.hand_size, free_pass=False, replace=False)
    return "\n\n".join([goal, _board(rules), turn, _cards(rules, has_hands=True), _MOVING, *_stickers(rules)])


def _board(rules: Any, teams: bool = False, fast_start: bool = False) -> str:
    colors = COLORS if teams else rules.seat_names
    begin = "One begins on its start square, and any others in Start." if fast_start else "All pawns begin in Start."
    lines = [
        seating_words(colors) + " One player runs both colours of a team." * (teams and rules.players == 2),
        f"Each colour has {counted_words(rules.pawns, 'pawn')}. {begin}",
        f"The track is a loop of {TRACK} squares, numbered clockwise from 0 to {TRACK - 1}. After its entry square, "
        "each colour has a Safety Zone of its own, with the squares s1 to s5, and then Home.",
    ]
    for number, color in enumerate(COLORS):
        slides = list_words([f"{slide[0]}-{slide[-1]}" for slide in slides_of(number)])
        squares = f"start square is {square_of(number, CIRCLE)} and its entry is {square_of(number, ENTRY)}. Its "
        lines.append(f"- {color.capitalize()}'s {squares * (color in colors)}slides are {slides}.")
    return "\n".join(lines)


def _turn(hand_size: int, free_pass: bool, replace: bool) -> str:
    if hand_size:
        turn = f"You hold {counted_words(hand_size, 'card')} in secret. On your turn, play one and draw another."
        duty = "If any of your cards has a move, you must play a card that has one. Otherwise discard any card."
        freedom = "You may always discard a card instead of moving."
    else:
        turn = "On your turn, draw a card and play it."
        duty = "If the card has a move, you must make one. Otherwise you pass."
        freedom = "You may always pass instead of moving."
    shuffle = "Every card is drawn from the full deck." if replace else "An empty pile is refilled from the discards."
    return f"{turn} {freedom if free_pass else duty}\nThe deck has five 1s and four of each other card. {shuffle}"


def _cards(rules: Any, has_hands: bool) -> str:
    again = "If it moved a pawn, take another turn." if has_hands else "Then take another turn, even after a pass."
    slides = "Only your pawn can slide after a switch."
    if rules.displaced_slides:
        slides = "Both pawns can slide after a switch, yours first."
    starts = " It may instead bring a pawn from Start to your start square." * rules.sorry_starts
    return (
        "- 1: Bring a pawn from Start to your start square, or move 1 forward.\n"
        f"- 2: Bring a pawn from Start to your start square, or move 2 forward. {again}\n"
        "- 3, 5, 8 and 12: Move so many squares forward.\n"
        "- 4: Move 4 backward.\n"
        "- 7: Move 7 forward, or split all 7 steps between two pawns. They move one after the other, in the order "
        "that you choose. Each part must be legal when it is made, and each bumps and slides.\n"
        "- 10: Move 10 forward or 1 backward.\n"
        "- 11: Move 11 forward, or switch one of your pawns on the track with an opponent's pawn on the track. "
        f"{slides} You never have to switch: if nothing but a switch is possible, you may "
        f"{'discard' if has_hands else 'pass'}.\n"
        f"- Sorry!: Bump an opponent's pawn on the track, and put a pawn from your Start in its place.{starts}"
    )


def _stickers(rules: Any) -> list[str]:
    red = [square for square in range(TRACK) if sticker_on(square) == RED_STICKER]
    blue = [square for square in range(TRACK) if sticker_on(square) and square not in red]
    miss = "the move stands, and nothing more happens"
    if rules.miss == "undo":
        miss = "the whole move is taken back, you keep the card, and your turn ends"
    stickers = (
        f"Stickers ask you a question. Two dice are rolled, each with the numbers "
        f"{list_words(sorted(rules.numbers))}. The answer is {_SIGNS[rules.operation]}. {_who_answers(rules)}\n"
        "- You are asked before a pawn leaves Start. If you miss, nothing moves, you keep the card, and your turn "
        "ends.\n"
        f"- Red stickers lie on {list_words(red)}. If your pawn comes to rest on one, a right answer earns "
        "another turn.\n"
        f"- Blue stickers lie on {list_words(blue)}. There a right answer lets you trade one card for a new one, "
        "or keep your hand.\n"
        f"- If you miss on a red or blue sticker, {miss}.\n"
        "- You are asked when a pawn reaches Home. If you miss, it waits on s5, or on the nearest free square behind. "
        "While pawns wait you play no card: each turn brings one question for each of them, and a right answer takes "
        "that pawn Home."
    )
    details = (
        "A split 7 asks for each pawn in turn, after both have moved. A Sorry! asks at Start, and again if it lands on "
        "a sticker. You draw your new card before a trade. Extra turns add up."
    )
    return [stickers, details]


def _who_answers(rules: Any) -> str:
    if rules.answers == "agent":
        return "You give the answer yourself."
    chances = rules._accuracy_by_faces()
    if np.ptp(chances) == 0:
        return f"Chance answers for you, and is right {100 * chances.flat[0]:g}% of the time."
    each = [f"{100 * own.mean():.3g}% for {color}" for color, own in zip(rules.seat_names, chances, strict=True)]
    return f"Chance answers for you. On average it is right {list_words(each)}."


def table_words(table: Mapping[str, Any], rules: Any) -> list[str]:
    lines = [
        f"{color.capitalize()} has {counted_words(len(places), 'pawn')} waiting to go Home, on {list_words(places)}."
        for color, places in table.get("waiting", {}).items()
    ]
    if unused := table.get("easy_starts"):
        lines.append(f"The easy start is still open to {list_words(unused)}.")
    if not rules.replace:
        played = [_copies(card, count) for card, count in Counter(table["discards"]).items()]
        discards = f" The discards are {list_words(played)}." if played else ""
        lines.append(f"The pile has {counted_words(table['pile_size'], 'card')}.{discards}")
    if table.get("extra_turns"):
        lines.append(f"You have earned {counted_words(table['extra_turns'], 'extra turn')}.")
    return lines


def task_words(view: Any) -> str:
    if view.table["phase"] == "trade":
        return "You may trade one of your cards, or keep your hand."
    if view.table["phase"] != "play" or not view.hand:
        return ""
    if view.rules._fields.hand_size:
        return f"Choose one of {view.color}'s cards, and its move."
    return f"You have drawn the card {card_words(view.hand[0])}."


def _copies(card: str, count: int) -> str:
    return counted_words(count, "Sorry! card" if card == "sorry" else card)
