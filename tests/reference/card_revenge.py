"""Sorry! Card Revenge. Cards are names such as "red 7", "blue slide", "safety zone" and "sorry"."""

from collections import Counter

from reference.table import COLORS, USUAL_COLORS, Table, by_weight, choose

ORDERS = {
    "draw 1": 20, "draw 2": 20, "draw 3": 12, "draw 4": 6, "draw 5": 3, "draw 7": 2, "draw 9": 1,
    "give 1": 10, "give 2": 4, "take 1": 10, "take each": 4, "play any": 8,
}  # fmt: skip


def number(card):
    last = card.split()[-1]
    return int(last) if last.isdigit() else None


def suit(card):
    return card.split()[0]


def is_slide(card):
    return card.endswith("slide")


def follows(card, top):
    """Whether `card` is a number card that may begin or continue a run on `top`."""
    return number(card) is not None and (number(top) is None or number(card) == number(top) % 12 + 1)


def numbers_of(color, cards):
    return [card for card in cards if number(card) and suit(card) == color]


def plays(cards):
    return {f"play {card}": card for card in cards}


def spread(counts, length):
    counts = [counts] if isinstance(counts, int) else list(counts)
    return counts * (length // len(counts))


class CardRevenge(Table):
    def __init__(
        self, first, players=4, number_cards=2, slides=1, safety_zones=4, sorry_cards=5, orders=ORDERS,
        max_turns=10_000, any_play_after_tap=False,
    ):  # fmt: skip
        names = [f"{color} {n}" for color in COLORS for n in range(1, 13)]
        names += [f"{color} slide" for color in COLORS] + ["safety zone", "sorry"]
        counts = [*spread(number_cards, 48), *spread(slides, 4), safety_zones, sorry_cards]
        super().__init__(USUAL_COLORS[players], first, dict(zip(names, counts, strict=True)), max_turns)
        self.seats, self.orders, self.any_play_after_tap = self.colors, orders, any_play_after_tap
        self.home = dict.fromkeys(self.colors, 0)
        self.top, self.clockwise = None, True
        self.bound = False  # a last-card Slide awaits its answer

    @property
    def board(self):
        return {color: ["home"] * home + ["start"] * (4 - home) for color, home in self.home.items()}

    def seat_of(self, color):
        return self.colors.index(color)

    def scores(self):
        return list(self.home.values())

    def after(self, color):
        return self.clockwise_from(color)[1 if self.clockwise else -1]

    def others(self, color, text):
        return {text.format(other): other for other in self.clockwise_from(color)[1:]}

    def deal(self):
        for color in self.clockwise_from(self.first) * 5:
            yield from self.draw(color)
        self.top = yield from by_weight({card: count for card, count in self.pile.items() if number(card)})
        self.pile[self.top] -= 1

    def put(self, color, card):
        self.hands[color].remove(card)
        self.discards[self.top] += 1
        self.top = card

    def openings(self, color):
        """The cards with which a play may begin."""
        hand = self.hands[color]

        def playable(card):
            if is_slide(card):
                return len(hand) == 1 or numbers_of(suit(card), hand)
            return not number(card) or follows(card, self.top) or suit(card) == suit(self.top)

        return [card for card in hand if playable(card)]

    def take_turns(self):
        color = self.first
        while True:
            color = yield from self.turn(color)
            self.count_turn()

    # Each of the next five returns the colour whose turn follows.

    def turn(self, color):
        bound, self.bound = self.bound, False
        if bound and numbers_of(suit(self.top), self.hands[color]):
            return (yield from self.slide(color))
        card = yield from choose(color, plays(self.openings(color)) or {"tap": None})
        if card is None:
            given = yield from self.tap(color)
            if given:
                offer = plays(card for card in self.openings(color) if card in given or self.any_play_after_tap)
                card = yield from choose(color, offer | {"play nothing": None})
        return self.after(color) if card is None else (yield from self.play_from(color, card))

    def play_from(self, color, card):
        run = follows(card, self.top)
        self.put(color, card)
        if is_slide(card) and self.hands[color]:
            return (yield from self.slide(color))
        return (yield from self.go_on(color, lambda card: follows(card, self.top)) if run else self.end(color))

    def slide(self, color):
        wanted = suit(self.top)
        self.put(color, (yield from choose(color, plays(numbers_of(wanted, self.hands[color])))))
        return (yield from self.go_on(color, lambda card: numbers_of(wanted, [card])))

    def go_on(self, color, fits):
        while hand := self.hands[color]:
            card = yield from choose(color, plays(filter(fits, hand)) | {"stop": None})
            if card is None:
                break
            self.put(color, card)
        return (yield from self.end(color))

    def end(self, color):
        """Go Home if the hand is empty; then the last card has its effect."""
        if not self.hands[color]:
            yield from self.go_home(color)
        if is_slide(self.top):
            self.bound = True
            return self.left_of(color)
        if self.top == "sorry":
            victim = yield from choose(color, self.others(color, "make {} tap"))
            yield from self.tap(victim)
            return self.left_of(victim)
        if number(self.top) == 2:
            offer = {"take another turn": True} if self.openings(color) else {}
            if (yield from choose(color, offer | {"take no other turn": False})):
                return color
        if number(self.top) in (4, 10):
            if len(self.colors) == 2:
                return color
            self.clockwise = not self.clockwise
        if number(self.top) == 11:
            other = yield from choose(color, self.others(color, "swap hands with {}") | {"keep the hand": None})
            if other:
                yield from by_weight({"hands swapped": 1})
                self.hands[color], self.hands[other] = self.hands[other], self.hands[color]
        return self.after(color)

    def go_home(self, color):
        self.home[color] += 1
        if self.home[color] == 4:
            self.win(color)
        for _ in range(5):
            yield from self.draw(color)

    def tap(self, color):
        """Obey the Pawn, and return the cards that its order gave."""
        held = [other for other in self.clockwise_from(color) if self.hands[other]]
        hand, given = self.hands[color], []
        verb, amount = (yield from by_weight(self.orders)).split()
        if verb == "draw":
            for _ in range(int(amount)):
                if card := (yield from self.draw(color)):
                    given.append(card)
        elif verb == "take":
            victims = self.others(color, "take from {}")
            for victim in victims.values() if amount == "each" else [(yield from choose(color, victims))]:
                if self.hands[victim]:
                    given.append((yield from by_weight(Counter(self.hands[victim]))))
                    self.hands[victim].remove(given[-1])
                    hand.append(given[-1])
        elif verb == "give" and hand:
            receiver = yield from choose(color, self.others(color, "give to {}"))
            for _ in range(min(int(amount), len(hand))):
                card = yield from choose(color, {f"give {card}": card for card in hand})
                hand.remove(card)
                self.hands[receiver].append(card)
        elif verb == "play" and hand:
            self.put(color, (yield from choose(color, plays(hand))))
        for emptied in [other for other in held if not self.hands[other]]:
            yield from self.go_home(emptied)
        return given
