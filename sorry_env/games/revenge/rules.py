"""The rules class of Card Revenge."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from ..._util.inputs import as_choice, shown
from ...engine.layout import Layout
from ...engine.records import Array
from ...errors import RulesError, Setting, with_fields
from ..registry import register_game
from ..rules import Rules, option
from . import teaching
from .kernel.encoding import CARD_REVENGE
from .kernel.state import FIRST_SLIDE, HAND, MAX_COPIES, ORDER_NAMES
from .spec import CardRevengeSpec

_Copies = Annotated[int, Meta(ge=0, le=MAX_COPIES)]

_DEFAULT_ORDERS = (
    ("draw 1", 20), ("draw 2", 20), ("draw 3", 12), ("draw 4", 6), ("draw 5", 3), ("draw 7", 2), ("draw 9", 1),
    ("give 1", 10), ("give 2", 4), ("take 1", 10), ("take each", 4), ("play any", 8),
)  # fmt: skip


@register_game(CardRevengeSpec())
@dataclass(frozen=True, kw_only=True, repr=False)
class CardRevenge(Rules):
    """Sorry! Card Revenge, the card game with the talking Big Red Pawn.

    Players shed cards by colour, in runs and on Slides. A player who cannot play taps the Pawn and obeys its order.
    Emptying a hand brings a pawn Home, and the first player with four pawns Home wins. A turn is often several actions
    of one seat.

    The winner gets +1 and the others share -1. A truncated game gives zeros.

    All fields are keywords. The toy's deck and odds are not published, so the defaults are this project's choice. A
    deck has up to 10 copies of a card, and lists by colour go red, blue, yellow, green. The orders are "draw 1" to
    "draw 9", "give 1", "give 2", "take 1", "take each" and "play any".

    Example:
        >>> CardRevenge(players=3, orders={"draw 2": 3, "give 1": 1}).seat_names
        ('red', 'blue', 'yellow')
    """

    name = "card_revenge"
    _teach = teaching.card_revenge

    number_cards: _Copies | tuple[_Copies, ...] = option(
        2, "copies of each number in each colour: one count, 12 (by number) or 48 (by colour, then number)"
    )
    slides: _Copies | tuple[_Copies, ...] = option(1, "Slides of each colour: one count, or 4")
    safety_zones: _Copies = option(4, "Safety Zone cards")
    sorry_cards: _Copies = option(5, "Sorry! cards")
    orders: Mapping[str, float] | tuple[tuple[str, float], ...] = option(
        _DEFAULT_ORDERS, "the weight of each of the Pawn's orders; one that is left out is never given"
    )
    any_play_after_tap: bool = option(False, "after a tap that brought cards, the play may begin with any card")

    def _check(self) -> None:
        numbers = int(self._deck()[:FIRST_SLIDE].sum())
        if numbers <= HAND * self.players:
            raise with_fields(
                RulesError, "{rule} gives {cards} number cards, too few to deal: {players} players need {needed}",
                rule=Setting("number_cards"), cards=numbers, players=self.players, needed=HAND * self.players + 1,
            )  # fmt: skip
        weights = {
            as_choice(name, "name in orders", ORDER_NAMES, RulesError): weight
            for name, weight in dict(self.orders).items()
        }
        if len(weights) < len(self.orders):
            raise RulesError("orders names an order twice")
        for order, weight in weights.items():
            if not 0 <= weight < 1e12:
                raise RulesError(f"orders gives {ORDER_NAMES[order]!r} the weight {shown(weight)}; use 0 or more")
        if not math.fsum(weights.values()):
            raise RulesError("orders must give some order a weight above 0")
        kept = tuple((ORDER_NAMES[order], weight) for order, weight in sorted(weights.items()) if weight)
        object.__setattr__(self, "orders", kept)

    def _deck(self) -> Array:
        if np.size(self.number_cards) not in (1, 12, 48):
            raise RulesError(f"number_cards must be one count, 12 or 48, not {np.size(self.number_cards)}")
        if np.size(self.slides) not in (1, 4):
            raise RulesError(f"slides must be one count or 4, not {np.size(self.slides)}")
        wild = [*np.resize(self.slides, 4), self.safety_zones, self.sorry_cards]
        return np.concatenate([np.resize(self.number_cards, FIRST_SLIDE), wild])

    @property
    def layout(self) -> Layout:
        return CARD_REVENGE

    def _pack(self, record: Any) -> None:
        record.deck[:], record.any_play_after_tap = self._deck(), self.any_play_after_tap
        weights = np.array([dict(self.orders).get(name, 0) for name in ORDER_NAMES])
        record.order_odds[:] = weights / weights.sum()
