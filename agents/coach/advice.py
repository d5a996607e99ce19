"""What `sorry hint` and the page add to a coach's hints: doubts about a typed position, and which hints repeat."""

from collections.abc import Sequence
from typing import NamedTuple

from sorry_env import Game, TimesTable
from sorry_env.internal import list_words, story

from .judges import Hint


class Doubt(NamedTuple):
    """Something that a position's text says, but its writer may not have meant."""

    words: str
    offer: str  # the mend, as a button has it
    rules: str = ""  # what the mend adds to the first part of the text
    opened: tuple[str, ...] = ()  # the colours that it adds to "opened"


def doubts_about(game: Game) -> list[Doubt]:
    rules, doubts = game.rules, []
    if isinstance(rules, TimesTable) and not (rules.sorry_starts or rules.displaced_slides):
        words = (
            "These are not the printed rules of Times Table. In those, a Sorry! may also start a pawn, and a pawn that "
            'is switched onto a slide slides too. For them, add "sorry_starts displaced_slides" to the rules.'
        )
        doubts.append(Doubt(words, "Use the printed rules", rules="sorry_starts displaced_slides"))
    if unused := story.table(game).get("easy_starts"):
        at_first = Game(rules, resolve_chance=False).pawns
        if moved := tuple(color for color in unused if game.pawns[color] != at_first[color]):
            words = (
                f"The easy start is still open to {list_words(moved)}, though a pawn has moved. If a card has been "
                f'played, add "opened {" ".join(moved)}" to the text.'
            )
            doubts.append(Doubt(words, "The easy start is used", opened=moved))
    return doubts


def repeats(game: Game, hints: Sequence[Hint]) -> set[int]:
    """The actions of the splits that end just as an earlier one in the list does."""
    splits = {move.action for move in game.legal_moves() if move.kind == "split"}
    first_by_end: dict[str, int] = {}
    for hint in hints:
        if hint.action in splits:
            first_by_end.setdefault(story.after(game, hint.action).to_text(), hint.action)
    return splits - set(first_by_end.values())
