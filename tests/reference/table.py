"""What the three games share: choices, chance, a pile of cards, and how a game ends."""

from collections import Counter
from typing import NamedTuple

COLORS = ("red", "blue", "yellow", "green")
USUAL_COLORS = {2: ("red", "yellow"), 3: ("red", "blue", "yellow"), 4: COLORS}


class Choice(NamedTuple):
    color: str
    options: list


class Chance(NamedTuple):
    odds: dict


class GameOver(Exception):
    """Raised from wherever the game ends."""


def choose(color, options):
    """Ask `color` for one of the texts in `options`, and return what that text stands for."""
    return options[(yield Choice(color, list(options)))]


def by_weight(weights):
    total = sum(weights.values())
    return (yield Chance({name: weight / total for name, weight in weights.items() if weight}))


class Table:
    def __init__(self, colors, first, deck, max_turns):
        self.colors, self.first, self.max_turns = colors, first, max_turns
        self.pile, self.discards = Counter(deck), Counter()
        self.hands = {color: [] for color in colors}
        self.winners, self.turns = (), 0

    def play(self):
        try:
            yield from self.deal()
            yield from self.take_turns()
        except GameOver:
            return

    def clockwise_from(self, color):
        index = self.colors.index(color)
        return self.colors[index:] + self.colors[:index]

    def left_of(self, color):
        return self.clockwise_from(color)[1]

    def draw(self, color):
        """The card drawn, or None if there is none even after a shuffle."""
        if not self.pile.total():
            self.pile, self.discards = self.discards, Counter()
        if not self.pile.total():
            return None
        card = yield from by_weight(self.pile)
        self.pile[card] -= 1
        self.hands[color].append(card)
        return card

    def count_turn(self):
        self.turns += 1
        if self.turns == self.max_turns:
            raise GameOver

    def win(self, *colors):
        self.winners = colors
        raise GameOver

    def returns(self):
        if not self.winners:
            return [0] * len(self.seats)
        loss = -1 if len(self.winners) == 2 else -1 / (len(self.seats) - 1)
        return [1 if color in self.winners else loss for color in self.seats]
