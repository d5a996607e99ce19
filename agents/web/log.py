"""What a table has to tell: its lines, the card last played, and the Pawn's order."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from sorry_env.internal import ORDER_WORDS, Step, story

from . import views

_LOG_LINES = 60
LOG_STEPS = 4 * _LOG_LINES  # Not every person hears each.
_Lines = dict[int | None, list[str]]  # as each person hears them, and under None as everyone does


class Log:
    def __init__(self, labels: Sequence[str], people: Sequence[int]) -> None:
        self.card: str | None = None
        self.order: str | None = None
        self._labels, self._people = labels, people
        self._card_below: str | None = None
        self._told = deque[_Lines](maxlen=LOG_STEPS)
        self._news: list[tuple[_Lines, dict[str, Any]]] = []

    def begin_change(self) -> None:
        self._news = []

    def note(self, step: Step, late: bool = False) -> None:
        before, event, after = step
        told: _Lines = {None: story.tell(*step, self._labels, late)}
        if story.is_secret(before, event):
            told |= {seat: story.tell(*step, self._labels, late, seat) for seat in self._people}
        if played := story.card_played(before, event):
            self.card, self._card_below = played, self.card
        elif story.card_kept(before, after):
            self.card = self._card_below
        words = ORDER_WORDS.get(str(event))
        order = f"{self._labels[before.player]}: {words}" if words else None
        self.order = None if after.turns > before.turns else order or self.order
        if any(told.values()):
            verdict = ("miss" if story.missed(before, after) else "right") if before.question else None
            self._told.append(told)
            shown = {"motions": views.motions(step), "card": self.card, "order": order, "verdict": verdict}
            self._news.append((told, shown))

    def lines(self, hearer: int | None) -> list[str]:
        return [line for told in self._told for line in told.get(hearer, told[None])][-_LOG_LINES:]

    def news(self, hearer: int | None) -> list[dict[str, Any]]:
        """The steps of the last change, to be animated."""
        return [shown | {"lines": lines} for told, shown in self._news if (lines := told.get(hearer, told[None]))]
