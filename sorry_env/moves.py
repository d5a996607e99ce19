"""A legal action as the players would put it: the card, the pawns that it moves and those that it bumps."""

from __future__ import annotations

from dataclasses import dataclass, field

Place = int | str  # a square 0-59, "s1" to "s5", "start" or "home"


@dataclass(frozen=True)
class Leg:
    """One pawn's part in a move.

    Attributes:
        color: The pawn's colour.
        start: Where it stands.
        end: Where it comes to rest, after any slide.
        path: Its places from `start` to where it lands, before any slide. A jump has just those two.
    """

    color: str
    start: Place
    end: Place
    path: tuple[Place, ...]


@dataclass(frozen=True)
class Move:
    """What a legal action does. `str(move)` says it in words.

    Move each leg's pawn, then send the bumped pawns to Start, and you have the next board. In Times Table that
    holds once the move's questions are answered rightly.

    Attributes:
        action: Its number in the action space.
        kind: In the board games "start", "move", "split", "switch", "sorry", "pass" or "discard"; in Times Table also
            "trade", "keep", "answer" or "too late". In Card Revenge "play", "give", "tap", "again", "stop",
            "decline", or the choice of a player: "make tap", "swap", "give to" or "take from".
        card: The card that is played, passed, discarded, traded or given, if any.
        legs: Each pawn that moves, in order. The pawn that a switch displaces comes second.
        bumped: The colour and place of each pawn that is sent to Start. If that pawn is also in `legs`, its place is
            where its leg ends.
        target: In Card Revenge, the colour of the player who is chosen or gets the card.
        answer: In Times Table, the number that is given as the answer.
        text: What `str` gives.
    """

    action: int
    kind: str
    card: str | None = None
    legs: tuple[Leg, ...] = ()
    bumped: tuple[tuple[str, Place], ...] = ()
    target: str | None = None
    answer: int | None = None
    text: str = field(kw_only=True)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Move {self.action}: {self.text}>"
