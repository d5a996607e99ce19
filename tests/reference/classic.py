"""Classic Sorry! with every variant. A board maps each colour to the places of its pawns."""

from collections import Counter
from itertools import permutations
from typing import NamedTuple

from reference.table import COLORS, USUAL_COLORS, Table, choose

ENTRY = {"red": 2, "blue": 17, "yellow": 32, "green": 47}
CIRCLE = {"red": 4, "blue": 19, "yellow": 34, "green": 49}
SLIDES = {
    "red": ((1, 4), (9, 13)),
    "blue": ((16, 19), (24, 28)),
    "yellow": ((31, 34), (39, 43)),
    "green": ((46, 49), (54, 58)),
}
PARTNER = {"red": "yellow", "yellow": "red", "blue": "green", "green": "blue"}
ZONE = ("s1", "s2", "s3", "s4", "s5", "home")
DECK = {"1": 5, **dict.fromkeys(("2", "3", "4", "5", "7", "8", "10", "11", "12", "sorry"), 4)}
STEPS = {
    "1": [1], "2": [2], "3": [3], "4": [-4], "5": [5], "7": [7], "8": [8], "10": [10, -1], "11": [11],
    "12": [12], "sorry": [],
}  # fmt: skip


class Move(NamedTuple):
    card: str
    board: dict | None  # afterwards; None for a pass or discard
    pawns: tuple = ()  # (colour, index) of those that moved, in order
    compulsory: bool = False


def on_track(place):
    return isinstance(place, int)


def walk(color, place, steps):
    """Where a pawn gets to, one square at a time, or None if it cannot go."""
    for _ in range(abs(steps)):
        if place in ("start", "home"):
            return None
        if steps > 0 and place == ENTRY[color]:
            place = "s1"
        elif steps < 0 and place == "s1":
            place = ENTRY[color]
        elif on_track(place):
            place = (place + (1 if steps > 0 else -1)) % 60
        else:
            place = ZONE[ZONE.index(place) + (1 if steps > 0 else -1)]
    return place


def slide_end(color, place):
    ends = {first: last for owner in COLORS if owner != color for first, last in SLIDES[owner]}
    return ends.get(place, place)


def land(board, pawn, place):
    """The board after `pawn` lands on `place`, bumps and slides; None if it may not land there."""
    color, index = pawn
    if place is None or (place != "home" and place in board[color]):
        return None
    end = slide_end(color, place)
    swept = range(place, end + 1) if on_track(place) else ()
    after = {name: ["start" if at in swept else at for at in places] for name, places in board.items()}
    after[color][index] = end
    return after


def pawns_of(board, colors):
    return [((color, index), place) for color in colors for index, place in enumerate(board[color])]


def leg_text(color, origin, place):
    end = slide_end(color, place)
    return f"{color} {origin} to {place}" + (f", sliding to {end}" if end != place else "")


def bumps_text(before, after, since=None):
    """Those bumped `since` an earlier leg, named by where they stood before the move."""
    bumped = [
        f"{color} {place}"
        for (color, index), place in pawns_of(before, before)
        if (since or before)[color][index] != "start" and after[color][index] == "start"
    ]
    return f", bumping {' and '.join(sorted(bumped))}" if bumped else ""


def switch(board, pawn, other, displaced_slides):
    """The board after a switch, and what follows the mover's leg in its text."""
    (color, index), origin = other, board[pawn[0]][pawn[1]]
    after = {name: list(places) for name, places in board.items()}
    after[color][index] = origin
    after, words = land(after, pawn, board[color][index]), f", switching with {color} {board[color][index]}"
    if not displaced_slides or after[color][index] == "start" or slide_end(color, origin) == origin:
        return after, words + bumps_text(board, after)
    lifted = {name: list(places) for name, places in after.items()}
    lifted[color][index] = "start"  # or it would stand in its own way
    slid, slide = land(lifted, other, origin), f", which slides to {slide_end(color, origin)}"
    return slid, bumps_text(board, after) + words + slide + bumps_text(board, slid, since=after)


def card_moves(board, team, card, may_start=False, displaced_slides=False):
    """Every move of `card` for the colours in `team`, by its text."""
    own = pawns_of(board, team)
    out = [(pawn, place) for pawn, place in own if place not in ("start", "home")]
    starters = [(color, board[color].index("start")) for color in team if "start" in board[color]]
    track = [(pawn, place) for pawn, place in pawns_of(board, board) if on_track(place)]
    moves = {}

    def offer(text, after, *pawns, since=None):
        if after is not None:
            moves[f"{card}: {text}{bumps_text(board, after, since)}"] = Move(card, after, pawns, True)

    if card in ("1", "2") or may_start:
        for pawn in starters:
            offer(leg_text(pawn[0], "start", CIRCLE[pawn[0]]), land(board, pawn, CIRCLE[pawn[0]]), pawn)
    for steps in STEPS[card]:
        for pawn, place in out:
            if (to := walk(pawn[0], place, steps)) is not None:
                offer(leg_text(pawn[0], place, to), land(board, pawn, to), pawn)
    if card == "7":
        for (one, one_at), (two, two_at) in permutations(out, 2):
            for steps in range(1, 7):
                one_to, two_to = walk(one[0], one_at, steps), walk(two[0], two_at, 7 - steps)
                between = land(board, one, one_to)
                if between and between[two[0]][two[1]] != "start" and two_to is not None:
                    first = leg_text(one[0], one_at, one_to) + bumps_text(board, between)
                    text = f"{first}, then {leg_text(two[0], two_at, two_to)}"
                    offer(text, land(between, two, two_to), one, two, since=between)
    if card == "11":
        for pawn, place in out:
            for (color, index), square in track:
                if on_track(place) and color not in team:
                    after, words = switch(board, pawn, (color, index), displaced_slides)
                    moves[f"{card}: {leg_text(pawn[0], place, square)}{words}"] = Move(card, after, (pawn,), False)
    if card == "sorry":
        for pawn in starters:
            for (color, _), square in track:
                if color != pawn[0]:
                    offer(leg_text(pawn[0], "start", square), land(board, pawn, square), pawn)
    return moves


class Classic(Table):
    def __init__(
        self, first, players=4, colors=None, teams=False, hand_size=0, scoring="win", fast_start=False,
        easy_start=False, free_pass=False, pawns=4, replace=False, max_turns=10_000, sorry_starts=False,
        displaced_slides=False,
    ):  # fmt: skip
        colors = COLORS if teams else tuple(c for c in COLORS if c in (colors or USUAL_COLORS[players]))
        super().__init__(colors, first, DECK, max_turns)
        self.seats = colors[:players]
        self.teams, self.hand_size, self.scoring = teams, hand_size, scoring
        self.free_pass, self.replace = free_pass, replace
        self.sorry_starts, self.displaced_slides = sorry_starts, displaced_slides
        self.unopened = set(colors) if easy_start else set()
        self.board = {color: ["start"] * pawns for color in colors}
        if fast_start:
            for color in colors:
                self.board[color][0] = CIRCLE[color]

    def team(self, color):
        return (color, PARTNER[color]) if self.teams else (color,)

    def seat_of(self, color):
        return self.colors.index(color) % len(self.seats)

    def draw(self, color):
        if self.replace:
            self.pile = Counter(DECK)
        yield from super().draw(color)

    def refill(self, color):
        while len(self.hands[color]) < self.hand_size:
            yield from self.draw(color)

    def deal(self):
        for color in self.clockwise_from(self.first):
            yield from self.refill(color)

    def options(self, color):
        options = {}
        for card in self.hands[color]:
            may_start = color in self.unopened or (card == "sorry" and self.sorry_starts)
            options |= card_moves(self.board, self.team(color), card, may_start, self.displaced_slides)
        if self.free_pass or not any(move.compulsory for move in options.values()):
            word = "discard" if self.hand_size else "pass"
            options |= {f"{card}: {word}": Move(card, None) for card in self.hands[color]}
        return options

    def discard(self, color, card):
        self.hands[color].remove(card)
        self.discards[card] += 1

    def check_win(self, color):
        if all(place == "home" for _, place in pawns_of(self.board, self.team(color))):
            self.win(*self.team(color))

    def take_turns(self):
        color = self.first
        while True:
            if not self.hand_size:
                yield from self.draw(color)
            move = yield from choose(color, self.options(color))
            self.discard(color, move.card)
            self.unopened.discard(color)
            self.board = move.board or self.board
            self.check_win(color)
            self.count_turn()
            yield from self.refill(color)
            if not (move.card == "2" and (move.board or not self.hand_size)):
                color = self.left_of(color)

    def score(self, color):
        home = {name: places.count("home") for name, places in self.board.items()}
        own = sum(home[name] for name in self.team(color))
        if self.scoring != "points":
            return own
        if color not in self.winners:
            return 5 * own
        others = [count for name, count in home.items() if name not in self.winners]
        return 5 * own + 5 * sum(4 - count for count in others) + {0: 100, 1: 50, 2: 25}.get(max(others), 0)

    def scores(self):
        return [self.score(color) for color in self.seats]

    def returns(self):
        if self.scoring != "points" or not self.winners:
            return super().returns()
        scores = self.scores()
        return [(score - sum(scores) / len(scores)) / 100 for score in scores]
