"""Reading a move from what a person or a language model wrote.

The reply and each move's own words are cut into phrases, such as "red 5 to 12" or "bump yellow 26". A move fits if all
that the reply says is true of it. A word that is not understood is true of no move, so "not 5 to 12" is refused.
"""

import re
import unicodedata
from collections.abc import Sequence

from .._util.inputs import shown
from ..engine.records import COLORS
from ..errors import IllegalActionError
from ..moves import Move

MAX_REPLY_LETTERS = 200_000
_MAX_ANSWER_LETTERS = 400

_COLOR = f"(?:{'|'.join(COLORS)})"
_PLACE = r"(?:s?\d+|start|home)"
_MARK = re.compile(r"<answer>|\\boxed\{|\b(?:answer|move)[*_ ]{0,4}:|\banswer is\b:?")
_MARKED = re.compile(r"[\s*_`]*(?:\\text\{)?(.*?)(?:</answer>|\}|\n|$)")
_SPELLINGS = (  # what people write, and what is read
    (r"^\W*\d+ *[-+x*\N{MULTIPLICATION SIGN}] *\d+ *=(?= *\W*\d)", ""),
    (r"[*_`\"'#$]", " "),
    (r"-+>|=>|\N{RIGHTWARDS ARROW}|(?<=\d)[-\N{EN DASH}](?=s?\d)", " to "),
    (r"\b(bump|switch)(ing|es|s)\b", r"\1"),
    (r"\bslid(ing|es)\b", "slide"),
)
_LISTED = re.compile(r"\W*(\d{1,3})[.)] +(?=.*\w)")
_LIST_WORDS = {"i", "will", "choose", "pick", "select", "move", "option", "choice", "number"}
_FILLER = _LIST_WORDS | {"a", "an", "the", "my", "pawn", "square", "from", "on", "at", "and", "then", "with", "which"}
_CARD_WORDS = {"play", "card"}
_PHRASE = re.compile(
    rf"(?:bump|switch)(?: {_COLOR} {_PLACE}\b)+|(?:{_COLOR} )?{_PLACE} to {_PLACE}\b|{_COLOR} {_PLACE}\b"
    rf"|(?:slide )?to {_PLACE}\b|\S+"
)


def parse_move(reply: str, moves: Sequence[Move]) -> Move:
    """The one move that a reply names. `Game.parse_move` tells how replies are read.

    Args:
        reply: What was written, with 200,000 letters at most.
        moves: The legal moves, in the order in which they were numbered.

    Raises:
        IllegalActionError: No move fits, or several do. The message lists the choices.
    """
    if not isinstance(reply, str):
        raise IllegalActionError(f"a reply must be text, not {shown(reply)}")
    if len(reply) > MAX_REPLY_LETTERS:
        raise IllegalActionError(f"a reply may have {MAX_REPLY_LETTERS:,} letters, and this one has {len(reply):,}")
    if not moves:
        raise IllegalActionError("there is no move to choose: the game is over, or chance comes first")
    answer = _answer_in(reply)
    fitting = _fitting(answer, moves) if len(answer) <= _MAX_ANSWER_LETTERS else []
    if len(fitting) == 1:
        return fitting[0]
    fault = f"{shown(answer)} fits {len(fitting)} moves" if fitting else f"{shown(answer)} is none of the legal moves"
    if is_question(moves):
        raise IllegalActionError(f"{fault}; give a whole number from 0 to {max(move.answer or 0 for move in moves)}")
    choices = [line for line, move in zip(numbered(moves), moves, strict=True) if move in fitting or not fitting]
    raise IllegalActionError("\n".join([f"{fault}; choose one of these:", *choices]))


def numbered(moves: Sequence[Move]) -> list[str]:
    return [f"{number}. {move}" for number, move in enumerate(moves, 1)]


def is_question(moves: Sequence[Move]) -> bool:
    return any(move.answer is not None for move in moves)


def _answer_in(reply: str) -> str:
    """What follows the last mark, or else all of it. Nothing that a model only thinks is an answer."""
    said = unicodedata.normalize("NFKC", reply).lower().rpartition("</think>")[2].partition("<think>")[0]
    *before, rest = _MARK.split(said)
    marked = _MARKED.match(rest) if before else None
    return (marked[1] if marked else said).strip()


def _fitting(answer: str, moves: Sequence[Move]) -> list[Move]:
    for written, read in _SPELLINGS:
        answer = re.sub(written, read, answer)
    words = _words(answer)
    if exact := [move for move in moves if _words(_own_spelling(move)) == words]:
        return exact
    rest = [word for word in words if word not in _LIST_WORDS]
    if len(rest) == 1 and rest[0].isdecimal():
        if is_question(moves):
            return [move for move in moves if move.answer == int(rest[0])]
        return [move for number, move in enumerate(moves, 1) if number == int(rest[0])]
    if (listed := _LISTED.match(answer)) and not is_question(moves):  # The number and the words must agree.
        moves = [move for number, move in enumerate(moves, 1) if number == int(listed[1])]
        words = _words(answer[listed.end() :])
    said = _phrases(words)
    if all(phrase.isdecimal() for phrase in said):  # as in "pawn 5", where the 5 is no card
        return []
    fitting = [move for move in moves if _fits(said, move)]
    lacks_its_no = len(fitting) == 1 and "no" in _words(str(fitting[0])) and "no" not in said
    return [] if lacks_its_no else fitting


def _own_spelling(move: Move) -> str:
    words = str(move).lower()
    for written, read in _SPELLINGS[-2:]:
        words = re.sub(written, read, words)
    return words


def _words(text: str) -> list[str]:
    """Without punctuation. A colon makes the number before it a card, and a sign is part of its number."""
    return re.findall(r"-?\d+(?:\.\d+)?(?!\w)|\w+|[?/<>+]", re.sub(r"(\d|sorry)\W{0,3}:", r"\1 card ", text))


def _phrases(words: list[str]) -> list[str]:
    kept = " ".join("," if word == "then" else word for word in words if word == "then" or word not in _FILLER)
    return [phrase for phrase in _PHRASE.findall(kept) if phrase != ","]


def _fits(said: list[str], move: Move) -> bool:
    """Legs must be named in their order, since the two orders of a split are two moves."""
    true, legs = _true_of(move), []
    for phrase in said:
        if " to " in phrase and not phrase.startswith("slide"):
            legs.append(next((index for index, names in enumerate(_leg_names(move)) if phrase in names), -1))
        elif phrase not in true:
            return False
    return -1 not in legs and legs == sorted(set(legs))


def _leg_names(move: Move) -> list[set[str]]:
    """A leg goes to where it lands, and also to where it comes to rest."""
    return [
        {f"{color}{leg.start} to {end}" for color in ("", f"{leg.color} ") for end in (leg.path[-1], leg.end)}
        for leg in move.legs
    ]


def _true_of(move: Move) -> set[str]:
    """The phrases of its own words, and their shortened forms."""
    own = _words(_own_spelling(move))
    true = {*_phrases(own), move.kind, *(word for word in own if word.isalpha())}
    if move.card:
        true |= {*move.card.split(), *(_CARD_WORDS if move.kind not in ("give", "trade") else ["card"])}
    for leg in move.legs[: 1 if move.kind == "switch" else None]:
        true |= {f"{leg.color} {leg.start}", f"to {leg.path[-1]}", f"to {leg.end}"}
    return true | {f"bump {color} {place}" for color, place in move.bumped}
