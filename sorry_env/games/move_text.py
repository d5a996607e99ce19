"""Reading a move from what a person or a language model wrote.

The reply and each move's own words are cut into phrases, such as "red 5 to 12" or "bump yellow 26". A move fits if all
that the reply says is true of it. A word that is not understood is true of no move, so "not 5 to 12" is refused.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._util.inputs import shown
from ..engine.records import COLORS
from ..errors import IllegalActionError
from ..moves import Move

MAX_REPLY_LETTERS = 200_000
_MAX_ANSWER_LETTERS = 400

_COLOR = f"(?:{'|'.join(COLORS)})"
_PLACE = r"(?:s?\d+|start|home)"
_MARK = re.compile(r"<answer>|\\boxed\{|\banswer[*_\" ]{0,4}:")
_WEAK_MARK = re.compile(r"(?:^|\. |\bmy )[*_# ]{0,6}move[*_ ]{0,4}:|\b(?:the|my|final|correct) answer is\b:?", re.M)
_STEMS = ((r"\b(bump|switch)(ing|es|s)\b", r"\1"), (r"\bslid(ing|es)\b", "slide"))
_SPELLINGS = (  # what people write, and what is read
    (r"^\W*\d+ *[-+x*\N{MULTIPLICATION SIGN}] *\d+ *=(?= *\W*\d)", ""),
    (r"\\text\b|[*_`\"'#${}\u2018\u2019\u201c\u201d]", " "),
    (r"-+>|=>|\N{RIGHTWARDS ARROW}|(?<=\d)[-\N{EN DASH}](?=s?\d)", " to "),
    *_STEMS,
)
# A place in the list: "2", "I choose 2", "play move 2", or one before the move's words, as in "2. red 5 to 12".
_PLACE_IN_LIST = re.compile(
    r"[\s(\[]*(?:(?:i|will|choose|pick|select) +)*"
    r"(?:(?:play +)?(?:(?:move|option|choice|number) +)+(\d+)\b(?! +to\b|\.\d)|(\d+)(?= *(?:[.!)\]](?!\d)|[(-]|$)))"
)
_FILLER = {
    "i", "will", "choose", "pick", "select", "move", "a", "an", "the", "my", "pawn", "square", "from", "on", "at",
    "and", "with", "which",
}  # fmt: skip
_VAGUE = {"to", "hand", "hands", "turn", "other", "card", "play"}  # By themselves, these name no move.
_CARD_WORDS = {"play", "card"}
_PHRASE = re.compile(
    rf"(?:bump|switch)(?: {_COLOR} {_PLACE}\b)+|(?:{_COLOR} )?{_PLACE} to {_PLACE}\b|{_COLOR} {_PLACE}\b"
    rf"|(?:slide )?to {_PLACE}\b|\S+"
)


def parse_move(reply: str, moves: Sequence[Move]) -> Move:
    """The one move that a reply names. `Game.parse_move` tells how replies are read.

    Args:
        reply: What was written, with 200,000 characters at most.
        moves: The legal moves, in the order in which they were numbered.

    Raises:
        IllegalActionError: No move fits, or several do. The message lists the choices.
    """
    if not isinstance(reply, str):
        raise IllegalActionError(f"a reply must be text, not {shown(reply)}")
    if len(reply) > MAX_REPLY_LETTERS:
        raise IllegalActionError(f"a reply may have {MAX_REPLY_LETTERS:,} characters, not {len(reply):,}")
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
    """What follows the mark in the last line that has one, or else all. What a model only thinks is no answer."""
    said = reply.lower().rpartition("</think>")[2].partition("<think>")[0].strip()
    mark = _MARK if _MARK.search(said) else _WEAK_MARK
    if not (marks := list(mark.finditer(said))):
        return said
    line_start = said.rfind("\n", 0, marks[-1].start())
    first = next(each for each in marks if each.start() > line_start)
    marked, _, later = said[first.end() :].partition("</answer>")[0].lstrip("*_` \r\n").partition("\n")
    if re.match(r"\s*\d+[.)] ", later):  # It has copied the list.
        return f"{marked} {later}"
    return _MARK.sub(" ", marked).strip()


def _fitting(answer: str, moves: Sequence[Move]) -> list[Move]:
    for written, read in _SPELLINGS:
        answer = re.sub(written, read, answer)
    if exact := [move for move in moves if _own_words(move) == _words(answer)]:
        return exact[:1]  # Two have the same words only if they do the same, as a Sorry! and an easy start can.
    if listed := _PLACE_IN_LIST.match(answer):
        moves, answer = _numbered_as(int(listed[1] or listed[2]), moves), answer[listed.end() :]
        if not _words(answer):
            return moves
    said = _phrases(_words(answer))
    # "pawn 5" names no card, and on the board a colour names no pawn.
    vague = _VAGUE | (set(COLORS) if any(move.legs for move in moves) else set())
    if all(phrase.isdecimal() for phrase in said) or vague.issuperset(said):
        return []
    fitting = [move for move in moves if _fits(said, move)]
    if fitting and len(said) == 2 and said[0] == "play" and said[1].isdecimal():  # a card, or a place in the list
        fitting += [move for move in _numbered_as(int(said[1]), moves) if move not in fitting]
    if fitting:  # "blue 19" may be the pawn to move, or the one to bump.
        fitting += [move for move in moves if move not in fitting and _victims(move).issuperset(said)]
    lacks_its_no = len(fitting) == 1 and "no" in _own_words(fitting[0]) and "no" not in said
    return [] if lacks_its_no else fitting


def _victims(move: Move) -> set[str]:
    """The pawns that it bumps or switches with."""
    switched = [(leg.color, leg.start) for leg in move.legs[1:] if move.kind == "switch"]
    return {f"{color} {place}" for color, place in (*move.bumped, *switched)}


def _numbered_as(number: int, moves: Sequence[Move]) -> list[Move]:
    if is_question(moves):
        return [move for move in moves if move.answer == number]
    return [move for place, move in enumerate(moves, 1) if place == number]


def _own_words(move: Move) -> list[str]:
    words = str(move).lower()
    for written, read in _STEMS:
        words = re.sub(written, read, words)
    return _words(words)


def _words(text: str) -> list[str]:
    """Without punctuation, but any other sign is a word. A colon makes the number before it a card."""
    text = re.sub(r"(\d|sorry)\W{0,3}:", r"\1 card ", text)
    return re.findall(r"-?\d+(?:\.\d+)?(?!\w)|\w+|[^\s.,;:!()\[\]-]", text)


def _phrases(words: list[str]) -> list[str]:
    kept = " ".join(word for word in words if word not in _FILLER)
    return [phrase for phrase in _PHRASE.findall(kept) if phrase != "then"]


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
    own = _own_words(move)
    true = {*_phrases(own), move.kind, *(word for word in own if word.isalpha())}
    if move.card:
        true |= {*move.card.split(), *(_CARD_WORDS if move.kind not in ("give", "trade") else ["card"])}
    for leg in move.legs[: 1 if move.kind == "switch" else None]:
        true |= {f"{leg.color} {leg.start}", f"to {leg.path[-1]}", f"to {leg.end}"}
    return true | {f"bump {color} {place}" for color, place in move.bumped}
