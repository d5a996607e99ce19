"""What happened at a step of a game: the pawns' ways, and words that any player may hear."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .game import Game
from .moves import Leg, Move

Event = int | str  # a seat's action, or the name of what chance did

STICKERS = {
    "start": "to leave Start",
    "red": "for another turn",
    "blue": "to trade a card",
    "home": "to stay Home",
    "waiting": "to go Home",
}


def after(game: Game, event: Event) -> Game:
    """A copy of the game, one event on."""
    game = game.copy()
    happen(game, event)
    return game


def happen(game: Game, event: Event) -> None:
    if isinstance(event, str):
        game.apply_chance(event)
    else:
        game.step(event, resolve_chance=False)


def table(game: Game) -> dict[str, Any]:
    """What every player can see beside the pawns."""
    return game.rules._spec.table(*game._records)


def move_of(game: Game, event: Event) -> Move | None:
    """None for what chance did."""
    return None if isinstance(event, str) else game._move(event)


def card_played(game: Game, event: Event) -> str | None:
    """The card that the event lays on the board's discards."""
    move = move_of(game, event) if game.rules._spec.has_board else None
    return move.card if move and move.kind != "trade" else None


def motions(before: Game, event: Event, now: Game) -> list[Leg]:
    """All that moved on the board: the card's pawns first, then those that were bumped or sent back."""
    pawns, later = before.pawns, now.pawns
    if not before.rules._spec.has_board or pawns == later:
        return []
    questions = before._open_questions()
    move = questions.held_move(*before._records) if questions else move_of(before, event)
    moved = list(move.legs) if move else []
    for color in pawns:
        places, wanted = Counter(pawns[color]), Counter(later[color])
        places.subtract(leg.start for leg in moved if leg.color == color)
        places.update(leg.end for leg in moved if leg.color == color)
        pairs = zip((places - wanted).elements(), (wanted - places).elements(), strict=True)
        moved += [Leg(color, start, end, (start, end)) for start, end in pairs]
    return moved


def solution(game: Game) -> int:
    """The right answer to the open question."""
    questions, question = game._open_questions(), game.question
    assert questions and question
    return questions.solution(game.rules._fields, question.numbers)


def answer_event(game: Game, number: int | None) -> Event:
    """What stands for this answer to the open question: an action or, where chance answers, its outcome."""
    questions = game._open_questions()
    assert questions
    if game.legal_actions():
        return questions.answer_action(*game._records, number)
    return "right" if number == solution(game) else "wrong"


def missed(before: Game, now: Game) -> bool:
    """Whether the step between them was a wrong answer."""
    return before.question is not None and bool((before._state["right"] == now._state["right"]).all())


def outcome_words(game: Game, names: Sequence[str]) -> str:
    if game.truncated:
        return f"Nobody wins: the game is stopped after {game.turns:,} turns"
    return f"{' and '.join(names[seat] for seat in game.winners)} {'win' if len(game.winners) > 1 else 'wins'}"


def tell(before: Game, event: Event, now: Game, names: Sequence[str], late: bool = False) -> list[str]:
    """A few lines, or none. They name no card that is hidden from any seat."""
    move, name = move_of(before, event), names[before.player]
    if question := before.question:
        late = late or (move is not None and move.kind == "too late")
        verdict = "is too late" if late else "misses" if missed(before, now) else "is right"
        lines = [f"{name} {verdict}: {question.text} = {solution(before)}"]
    elif asked := now.question:
        lines = [f"{name} is asked {asked.text}, {STICKERS[asked.sticker]}"]
    else:
        lines = before.rules._spec.narrate(*before._records, move or str(event), now._records[0], names)
    return [*lines, outcome_words(now, names)] if now.over else lines
