"""What happened at a step of a game: the pawns' ways, and words that any player may hear."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._state import positions
from .._state.history import ActionOrOutcome as ActionOrOutcome
from ..game import Game
from ..games.notation import UNKNOWN
from ..games.rules import Rules
from ..moves import Leg, Move

STICKERS = {
    "start": "to leave Start",
    "red": "for another turn",
    "blue": "to trade a card",
    "home": "to stay Home",
    "waiting": "to go Home",
}


def after(game: Game, event: ActionOrOutcome) -> Game:
    """A copy of the game, one event on."""
    game = game.copy()
    happen(game, event)
    return game


def happen(game: Game, event: ActionOrOutcome) -> None:
    if isinstance(event, str):
        game.apply_chance(event)
    else:
        game.step(event, resolve_chance=False)


def table(game: Game) -> dict[str, Any]:
    """What every player can see beside the pawns."""
    return game.rules._spec.table(*game._records)


def move_of(game: Game, event: ActionOrOutcome) -> Move | None:
    """None for what chance did."""
    return None if isinstance(event, str) else game._move(event)


def is_secret(game: Game, event: ActionOrOutcome) -> bool:
    """Whether some player does not see what the event is."""
    return game.rules._spec.is_secret(*game._records, move_of(game, event) or str(event))


def card_played(game: Game, event: ActionOrOutcome) -> str | None:
    """The card that the event lays on the board's discards."""
    move = move_of(game, event) if game.rules._spec.has_board else None
    return move.card if move and move.kind != "trade" else None


def motions(before: Game, event: ActionOrOutcome, now: Game) -> list[Leg]:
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


def answer_event(game: Game, number: int | None) -> ActionOrOutcome:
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


def tell(
    before: Game, event: ActionOrOutcome, now: Game, names: Sequence[str], late: bool = False, hearer: int | None = None
) -> list[str]:
    """A few lines, or none. They name no card that is hidden from any seat, or with a `hearer`, from that seat."""
    spec, move, name = before.rules._spec, move_of(before, event), names[before.player]
    step = (*before._records, move or str(event), now._records[0], names)
    lines = (hearer is not None and spec.confide(*step, hearer)) or spec.narrate(*step)
    if question := before.question:
        late = late or (move is not None and move.kind == "too late")
        verdict = "is too late" if late else "misses" if missed(before, now) else "is right"
        lines = [f"{name} {verdict}: {question.text} = {solution(before)}", *lines]
    elif asked := now.question:
        lines = [f"{name} is asked {asked.text}, {STICKERS[asked.sticker]}"]
    return [*lines, outcome_words(now, names)] if now.over else lines


def move_words(game: Game, move: Move, names: Sequence[str]) -> str:
    """The move, with a player whom it chooses called by name."""
    if move.target is None or move.card:
        return str(move)
    return str(move).replace(move.target, names[game.rules.seat_names.index(move.target)])


def card_kept(before: Game, now: Game) -> bool:
    """Whether the step between them sent the card that was being played back to its hand."""
    return before.question is not None and len(now.hands[before.turn]) > len(before.hands[before.turn])


def last_steps(game: Game) -> list[tuple[Game, ActionOrOutcome, Game]]:
    """The last move, and the questions that chance has answered about it since. Each has the game before and after."""
    if not (last := game._last_move()):
        return []
    steps: list[tuple[Game, ActionOrOutcome, Game]] = [(*last, after(*last))]
    past, outcomes = game._known_past(), []
    while isinstance(past, tuple) and isinstance(past[1], str):
        outcomes.append(past[1])
        past = past[0]
    while outcomes and isinstance(past, tuple) and table(now := steps[-1][2]).get("card_in_play"):
        steps.append((now, outcomes[-1], after(now, outcomes.pop())))
    return steps


def rules_in(text: str) -> Rules:
    """The rules in a position's text."""
    return positions.split_text(text)[0]


def posed(text: str | bytes) -> tuple[Game, dict[str, list[str]], str | None]:
    """The game in a text, each colour's cards as given, and why no hint can be had for it, if so."""
    rules, state, hands = positions.from_text(text, 0)
    game = Game._from_record(rules, state)
    if game.rules._spec.has_board and table(game)["phase"] in ("play", "trade"):
        game.resolve_chance()  # Only cards are due.
    unsure = [color for color in game.rules.seat_names[game.player].split("+") if UNKNOWN in hands.get(color, ())]
    if game.over:
        return game, hands, "the game is over"
    if unsure:
        count = len(hands[unsure[0]])
        wanted = f"all {count} cards that {unsure[0]} holds" if count > 1 else f"the card that {unsure[0]} has"
        return game, hands, f"give {wanted}"
    if game.question or not game.legal_actions():
        return game, hands, "no move is to be chosen now: dice, an answer or a draw comes first"
    return game, hands, None
