"""Times Table Sorry!: the classic moves, with a question wherever a sticker lies."""

from reference.classic import Classic
from reference.table import by_weight, choose

STICKERS = {
    **dict.fromkeys(range(2, 60, 6), "red"),
    **dict.fromkeys(range(5, 60, 6), "blue"),
    "home": "home",
}
OPERATIONS = {"multiply": lambda a, b: a * b, "add": lambda a, b: a + b, "subtract": lambda a, b: abs(a - b)}
FRONT_FIRST = ("s5", "s4", "s3", "s2", "s1")


class TimesTable(Classic):
    def __init__(
        self, first, miss="stay", dice_sides=12, zero_as_ten=False, one_as_eleven=False, operation="multiply",
        answers="chance", accuracy=0.85, **fields,
    ):  # fmt: skip
        super().__init__(first, hand_size=7, **fields)
        self.miss, self.operation, self.answers, self.accuracy = miss, operation, answers, accuracy
        shown = range(10) if dice_sides == 10 else range(1, dice_sides + 1)
        self.numbers = [10 if n == 0 and zero_as_ten else 11 if n == 1 and one_as_eleven else n for n in shown]
        self.waiting = {color: [] for color in self.colors}
        self.extra_turns = 0
        self.question = None  # its sticker and numbers, while it awaits the answer
        self.asked = {color: [] for color in self.colors}  # the numbers, and whether the answer was right

    def chance_of_knowing(self, color, numbers):
        """A table here is always by the numbers 0-12."""
        if isinstance(self.accuracy, int | float):
            return self.accuracy
        own = self.accuracy[self.seat_of(color)]
        return own if isinstance(own, int | float) else own[numbers[0]][numbers[1]]

    def ask(self, color, sticker):
        """Whether the answer is right."""
        faces = list(enumerate(self.numbers, 1))
        rolls = {f"dice {i} {j}": (a, b) for i, a in faces for j, b in faces}
        numbers = rolls[(yield from by_weight(dict.fromkeys(rolls, 1)))]
        self.question = (sticker, numbers)
        if self.answers == "agent":
            top = max(self.numbers)
            largest = top * top if self.operation == "multiply" else top + top
            options = {f"answer {number}": number for number in range(largest + 1)} | {"too late": None}
            right = (yield from choose(color, options)) == OPERATIONS[self.operation](*numbers)
        else:
            knows = self.chance_of_knowing(color, numbers)
            right = (yield from by_weight({"right": knows, "wrong": 1 - knows})) == "right"
        self.question = None
        self.asked[color].append((numbers, right))
        return right

    def take_turns(self):
        color = self.first
        while True:
            yield from (self.waiting_turn if self.waiting[color] else self.card_turn)(color)
            self.count_turn()
            yield from self.refill(color)
            if self.extra_turns:
                self.extra_turns -= 1
            else:
                color = self.left_of(color)

    def waiting_turn(self, color):
        released = []
        for place in FRONT_FIRST:
            if place in self.waiting[color] and (yield from self.ask(color, "waiting")):
                released.append(place)
        self.waiting[color] = [place for place in self.waiting[color] if place not in released]
        self.board[color] = ["home" if place in released else place for place in self.board[color]]
        self.check_win(color)

    def card_turn(self, color):
        move = yield from choose(color, self.options(color))
        if move.board is None:
            self.discard(color, move.card)
            return
        before = self.board
        if before[color][move.pawns[0][1]] == "start" and not (yield from self.ask(color, "start")):
            return
        self.board = move.board
        places = self.board[color]
        answers = []
        for _, index in move.pawns:
            if sticker := STICKERS.get(places[index]):
                answers.append((index, sticker, (yield from self.ask(color, sticker))))
        if self.miss == "undo" and any(sticker != "home" and not right for _, sticker, right in answers):
            self.board = before
            return
        self.discard(color, move.card)
        self.extra_turns += move.card == "2"
        for index, sticker, right in answers:
            if sticker == "home" and not right:
                places[index] = next(place for place in FRONT_FIRST if place not in places)
                self.waiting[color].append(places[index])
            self.extra_turns += sticker == "red" and right
        self.check_win(color)
        for _, sticker, right in answers:
            if sticker == "blue" and right:
                yield from self.trade(color)

    def trade(self, color):
        yield from self.refill(color)
        options = {f"{card}: trade": card for card in self.hands[color]} | {"keep the hand": None}
        if card := (yield from choose(color, options)):
            self.discard(color, card)
