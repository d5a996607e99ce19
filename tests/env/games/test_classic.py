"""The rules of Classic Sorry!, each from a set position. docs/classic.md states them."""

import json
from collections import Counter
from pathlib import Path

import pytest

from sorry_env import Classic, Game

from support.games import COLORS, board, moves, out, play, settle

CASES = [json.loads(line) for line in Path(__file__).with_name("classic_cases.jsonl").read_text().splitlines()]
DECK = {"1": 5, **dict.fromkeys(("2", "3", "4", "5", "7", "8", "10", "11", "12", "sorry"), 4)}
HOME = ["home"]


def position(cards, pawns=None, turn="red", details=None, **fields):
    """`cards` is the drawn card, or a whole hand."""
    hand = cards.split()
    rules = Classic(**{"hand_size": len(hand) if len(hand) > 1 else 0, **fields})
    return Game.from_position(rules, pawns, turn, {turn: hand}, **details or {})


def pile(game):
    return dict(game.chance_outcomes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_every_board_that_may_follow(case):
    game = position(case["card"], case["pawns"], teams=case["teams"])
    boards = {json.dumps(out(play(game.copy(), text)), sort_keys=True) for text in moves(game)}
    assert boards == {json.dumps(board(outcome), sort_keys=True) for outcome in case["outcomes"]}


# Board and deck


@pytest.mark.parametrize(
    ("color", "entry", "circle"), [("red", 2, 4), ("blue", 17, 19), ("yellow", 32, 34), ("green", 47, 49)]
)
def test_it_is_64_steps_from_the_circle_to_home_and_6_from_the_entry(color, entry, circle):
    places = ["start"]
    while places[-1] != "home":
        game = Game.from_position(Classic(pawns=1), {color: [places[-1]]}, color, {color: ["1"]})
        (text,) = moves(game)
        landing = text.split(" to ")[1].removesuffix(", sliding")
        places.append(int(landing) if landing.isdigit() else landing)
    assert places[1] == circle
    assert len(places[2:]) == 64
    assert places[-7:] == [entry, "s1", "s2", "s3", "s4", "s5", "home"]


@pytest.mark.parametrize("mover", COLORS)
@pytest.mark.parametrize(
    ("owner", "first", "last"),
    [
        ("red", 1, 4), ("red", 9, 13), ("blue", 16, 19), ("blue", 24, 28),
        ("yellow", 31, 34), ("yellow", 39, 43), ("green", 46, 49), ("green", 54, 58),
    ],
)  # fmt: skip
def test_a_pawn_slides_on_every_slide_but_its_own(mover, owner, first, last):
    game = position("3", {mover: [(first - 3) % 60]}, mover)
    game.step(*game.legal_actions())
    assert out(game) == {mover: [first if mover == owner else last]}


def test_the_deck_has_five_1s_and_four_of_every_other_card():
    assert pile(Game(Classic(), resolve_chance=False)) == pytest.approx({c: n / 45 for c, n in DECK.items()})


def test_a_played_card_stays_out_until_the_pile_is_empty():
    discards = list((Counter(DECK) - Counter(["3", "5"])).elements())
    game = play(position("3", details={"discards": discards}), "3: pass")
    assert pile(game) == {"5": 1}
    play(game, "5", "5: pass")
    assert pile(game) == pytest.approx({card: count / 45 for card, count in DECK.items()})


def test_discards_are_public():
    game = position("3", details={"discards": ["1", "1", "sorry"]})
    unseen = game.observation(2)[game.rules.layout.part("unseen")] * 5
    assert unseen == pytest.approx([3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 3])


@pytest.mark.parametrize(
    ("fields", "order"),
    [
        ({"players": 2}, ["red", "yellow"]),
        ({"players": 3}, ["red", "blue", "yellow"]),
        ({}, ["red", "blue", "yellow", "green"]),
        ({"players": 3, "colors": ["green", "red", "yellow"]}, ["red", "yellow", "green"]),
        ({"players": 2, "teams": True}, ["red", "blue", "yellow", "green"]),
    ],
)
def test_turns_go_clockwise(fields, order):
    game = Game(Classic(replace=True, **fields), first="red", resolve_chance=False)
    assert list(game.pawns) == order
    for turn, color in enumerate(order * 2):
        assert (game.turn, game.player) == (color, turn % game.rules.players)
        play(game, "3", "3: pass")


def test_the_seed_draws_the_first_player_unless_one_is_named():
    assert {Game(Classic(), seed).turn for seed in range(30)} == set(COLORS)
    assert {Game(Classic(), seed, first="yellow").turn for seed in range(30)} == {"yellow"}
    assert Game(Classic(players=2), first=1).turn == "yellow"


# A turn

LEGAL_MOVES = {
    "a 1 starts or moves": ("1", {"red": [20]}, ["red start to 4", "red 20 to 21"]),
    "a 2 starts or moves": ("2", {"red": [20]}, ["red start to 4", "red 20 to 22"]),
    "a 3": ("3", {"red": [20]}, ["red 20 to 23"]),
    "a 4 goes backward": ("4", {"red": [30]}, ["red 30 to 26"]),
    "a 5": ("5", {"red": [20]}, ["red 20 to 25"]),
    "an 8": ("8", {"red": [20]}, ["red 20 to 28"]),
    "a 10 goes 10 forward or 1 back": ("10", {"red": [20]}, ["red 20 to 30", "red 20 to 19"]),
    "a 12": ("12", {"red": [20]}, ["red 20 to 32"]),
    "no move is a pass": ("5", {}, ["pass"]),
    "all of a 7 must be used": ("7", {"red": ["s3", "s4"]}, ["pass"]),
    "a 7 splits in either order": (
        "7", {"red": ["s2", "s3"]},
        ["red s2 to home, then red s3 to home", "red s3 to home, then red s2 to home"],
    ),
    "each leg must be legal when it is made": ("7", {"red": [1, "s4"]}, [
        "red 1 to home", "red s4 to home, then red 1 to s4",
    ]),
    "an 11 moves or switches": (
        "11", {"red": [10], "blue": [30, "s1"]}, ["red 10 to 21", "red 10 to 30, switching with blue 30"],
    ),
    "a switch is optional": ("11", {"red": [58], "blue": [30]}, ["red 58 to 30, switching with blue 30", "pass"]),
    "a pawn in the Safety Zone cannot switch": ("11", {"red": ["s1"], "blue": [30]}, ["pass"]),
    "Sorry! takes an opponent's square": ("sorry", {"red": [5], "blue": [30]}, ["red start to 30, bumping blue 30"]),
    "Sorry! needs a pawn in Start": ("sorry", {"red": [5, 6, 7, 8], "blue": [30]}, ["pass"]),
    "pawns jump": ("3", {"red": [20], "blue": [21, 22]}, ["red 20 to 23"]),
    "landing bumps": ("3", {"red": [20], "blue": [23]}, ["red 20 to 23, bumping blue 23"]),
    "own pawns block on the track": ("3", {"red": [20, 23]}, ["red 23 to 26"]),
    "own pawns block in the Safety Zone": ("3", {"red": ["s1", "s4"]}, ["pass"]),
    "an own pawn blocks the first square of a slide": ("8", {"red": [16, 24]}, ["red 24 to 32"]),
    "nobody passes their entry forward": ("12", {"red": [0]}, ["pass"]),
    "a pawn passes another colour's entry": ("5", {"red": [15]}, ["red 15 to 20"]),
    "a pawn in Home stays": ("4", {"red": HOME}, ["pass"]),
    "backward passes the entry": ("4", {"red": [5]}, ["red 5 to 1"]),
    "backward stays in the Safety Zone": ("4", {"red": ["s5"]}, ["red s5 to s1"]),
    "a slide sweeps all": (
        "1", {"red": [23, 25, "home", "home"], "blue": [24], "green": [28, 29]},
        ["red 23 to 24, sliding to 28, bumping red 25 and blue 24 and green 28", "red 25 to 26"],
    ),
}  # fmt: skip


@pytest.mark.parametrize(("card", "pawns", "expected"), LEGAL_MOVES.values(), ids=LEGAL_MOVES)
def test_legal_moves(card, pawns, expected):
    assert set(moves(position(card, pawns))) == {f"{card}: {text}" for text in expected}


def test_the_first_leg_may_not_sweep_the_second_pawn_away():
    legal = moves(position("7", {"red": [23, 26]}))
    assert not [text for text in legal if text.startswith("7: red 23 to 24")]
    assert "7: red 26 to 32, then red 23 to 24, sliding to 28" in legal


def test_each_leg_bumps_and_slides():
    game = position("7", {"red": [13, 35], "blue": [18], "green": [41]})
    play(game, "7: red 13 to 16, sliding to 19, bumping blue 18, then red 35 to 39, sliding to 43, bumping green 41")
    assert out(game) == {"red": [19, 43]}


@pytest.mark.parametrize(
    ("pawns", "text"), [({}, "2: red start to 4"), ({"red": ["s5", *HOME * 3]}, "2: pass")], ids=["move", "pass"]
)
def test_a_2_draws_again(pawns, text):
    game = settle(position("2", pawns), text)
    assert (game.turn, game.turns, len(game.hands["red"])) == ("red", 1, 1)


@pytest.mark.parametrize(
    ("players", "returns"), [(2, [1, -1]), (3, [1, -1 / 2, -1 / 2]), (4, [1, -1 / 3, -1 / 3, -1 / 3])]
)
def test_the_last_pawn_home_wins_at_once(players, returns):
    game = position("2", {"red": ["s4", *HOME * 3], "yellow": HOME}, players=players)
    assert game.returns == (0,) * players
    play(game, "2: red s4 to home")
    assert (game.over, game.winners, game.legal_actions(), game.chance_outcomes()) == (True, (0,), [], [])
    assert game.returns == pytest.approx(returns)
    assert (game.scores[0], sum(game.scores)) == (4, 5)


# Teams

TEAM_MOVES = {
    "either colour starts": ("1", {}, ["red start to 4", "yellow start to 34"]),
    "the partner must be moved": ("3", {"yellow": [20], "blue": [30]}, ["yellow 20 to 23"]),
    "a 7 splits over both colours": (
        "7", {"red": ["s2"], "yellow": ["s3"]},
        ["red s2 to home, then yellow s3 to home", "yellow s3 to home, then red s2 to home"],
    ),
    "the moved pawn's colour decides": ("3", {"yellow": [6, 36]}, ["yellow 6 to 9, sliding to 13", "yellow 36 to 39"]),
    "an 11 switches with the other team only": (
        "11", {"red": [58], "yellow": [30], "blue": [10]},
        ["red 58 to 10, switching with blue 10", "yellow 30 to 10, switching with blue 10", "pass"],
    ),
    "Sorry! comes from either Start and hits any other colour": (
        "sorry", {"red": [20], "blue": [30]},
        [
            "red start to 30, bumping blue 30", "yellow start to 30, bumping blue 30",
            "yellow start to 20, bumping red 20",
        ],
    ),
    "a colour that is Home plays on": ("3", {"red": HOME * 4, "yellow": [20]}, ["yellow 20 to 23"]),
}  # fmt: skip


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize(("card", "pawns", "expected"), TEAM_MOVES.values(), ids=TEAM_MOVES)
def test_team_moves(card, pawns, expected, players):
    legal = moves(position(card, pawns, teams=True, players=players))
    assert set(legal) == {f"{card}: {text}" for text in expected}


def test_a_colour_that_is_home_keeps_its_turn():
    assert settle(position("3", {"red": HOME * 4}, "green", teams=True), "3: pass").turn == "red"


@pytest.mark.parametrize(("players", "returns"), [(4, (1, -1, 1, -1)), (2, (1, -1))])
def test_a_team_wins_with_all_eight_pawns(players, returns):
    last = ["s5", *HOME * 3]
    game = position("1", {"red": last, "yellow": last}, teams=True, players=players)
    assert not play(game, "1: red s5 to home").over
    play(game, "3", "3: pass", "1", "1: yellow s5 to home")
    assert game.returns == returns


@pytest.mark.parametrize(("players", "sees"), [(2, True), (4, False)])
def test_only_a_seat_that_runs_a_team_sees_both_hands(players, sees):
    rules = Classic(teams=True, players=players, hand_size=1)
    one, other = (Game.from_position(rules, {}, "red", {"red": ["3"], "yellow": [card]}).observation() for card in "58")
    assert (one != other).any() == sees


# Hands and points


def test_a_hand_is_refilled_at_once():
    game = settle(position("3 5 8 8 12", {"red": [20]}), "5: red 20 to 25")
    assert [len(hand) for hand in game.hands.values()] == [5] * 4
    assert Counter(game.hands["red"]) >= Counter(["3", "8", "8", "12"])
    assert game.turn == "blue"


@pytest.mark.parametrize(
    ("hand", "expected"),
    [
        ("3 12", {"3: red 58 to 1"}),
        ("3 11", {"3: red 58 to 1", "11: red 58 to 30, switching with blue 30"}),
        ("11 12", {"11: discard", "12: discard", "11: red 58 to 30, switching with blue 30"}),
    ],
)
def test_cards_are_discarded_only_when_none_has_a_compulsory_move(hand, expected):
    assert set(moves(position(hand, {"red": [58], "blue": [30]}))) == expected


def test_a_2_that_moved_plays_again_from_the_refilled_hand():
    game = play(position("2 3"), "2: red start to 4", "8")
    assert set(moves(game)) == {"3: red 4 to 7", "8: red 4 to 12"}


def test_a_discarded_2_ends_the_turn():
    assert settle(position("2 3", {"red": ["s5", *HOME * 3]}), "2: discard").turn == "blue"


@pytest.mark.parametrize(
    ("blue", "yellow", "scores"),
    [(2, 1, (70, 10, 5)), (3, 0, (45, 15, 0)), (1, 1, (100, 5, 5)), (0, 0, (160, 0, 0))],
)
def test_points_take_only_the_highest_bonus(blue, yellow, scores):
    pawns = {"red": ["s5", *HOME * 3], "blue": HOME * blue, "yellow": HOME * yellow}
    game = play(position("1", pawns, players=3, scoring="points"), "1: red s5 to home")
    assert game.scores == scores
    assert game.returns == pytest.approx([(score - sum(scores) / 3) / 100 for score in scores])


def test_a_team_scores_together_with_one_bonus_by_the_better_opponent():
    pawns = {"red": ["s5", *HOME * 3], "yellow": HOME * 4, "blue": HOME * 2, "green": HOME}
    game = play(position("1", pawns, teams=True, scoring="points"), "1: red s5 to home")
    assert game.scores == (40 + 25 + 25, 15) * 2


def test_a_truncated_game_scores_home_pawns_only():
    game = play(position("3", {"red": HOME * 3}, players=2, scoring="points", max_turns=1), "3: pass")
    assert (game.truncated, game.winners, game.scores, game.returns) == (True, (), (15, 0), (0, 0))


def test_the_adult_game_is_five_cards_and_points():
    assert Classic.adult(players=3) == Classic(players=3, hand_size=5, scoring="points")


# Other variants


@pytest.mark.parametrize("hand_size", [0, 5])
def test_fast_start_puts_a_pawn_on_each_circle(hand_size):
    game = Game(Classic(fast_start=True, hand_size=hand_size))
    assert out(game) == {"red": [4], "blue": [19], "yellow": [34], "green": [49]}


@pytest.mark.parametrize("card", DECK)
def test_easy_start_lets_any_first_card_start_and_makes_it_compulsory(card):
    assert list(moves(position(card, easy_start=True))) == [f"{card}: red start to 4"]


@pytest.mark.parametrize("first", ["5: red start to 4", "5: pass"])
def test_easy_start_ends_with_the_colours_first_card(first):
    game = play(position("5", players=2, easy_start=True, free_pass=True), first, "8")
    assert "8: yellow start to 34" in moves(game)
    play(game, "8: pass", "3")
    assert not [text for text in moves(game) if "start" in text]


def test_a_position_can_say_that_the_easy_start_is_used():
    assert list(moves(position("5", easy_start=True, details={"opened": ["red"]}))) == ["5: pass"]


def test_an_easy_start_may_start_the_partners_pawn():
    legal = moves(position("5", easy_start=True, teams=True))
    assert set(legal) == {"5: red start to 4", "5: yellow start to 34"}


@pytest.mark.parametrize(("cards", "passes"), [("1", {"1: pass"}), ("1 3", {"1: discard", "3: discard"})])
def test_a_free_pass_is_always_legal(cards, passes):
    assert set(moves(position(cards, free_pass=True))) == {"1: red start to 4", *passes}


@pytest.mark.parametrize("pawns", [1, 2, 3])
def test_fewer_pawns(pawns):
    rules = Classic(players=2, pawns=pawns)
    assert Game(rules).pawns["red"] == ("start",) * pawns
    game = Game.from_position(rules, {"red": ["s5", *HOME * (pawns - 1)]}, "red", {"red": ["1"]})
    assert play(game, "1: red s5 to home").scores == (pawns, 0)
    assert game.winners == (0,)


def test_with_replacement_every_draw_is_from_the_full_deck():
    game = play(position("3 3 3 3 3 3", replace=True), "3: discard")
    assert pile(game) == pytest.approx({card: count / 45 for card, count in DECK.items()})


def test_extra_turns_and_passes_count_towards_max_turns():
    game = play(position("2", max_turns=3), "2: red start to 4", "3", "3: red 4 to 7", "5")
    assert not game.over
    play(game, "5: pass")
    assert (game.truncated, game.turns, game.winners, game.returns) == (True, 3, (), (0,) * 4)


def test_a_win_on_the_last_turn_is_a_win():
    game = play(position("1", {"red": ["s5", *HOME * 3]}, max_turns=1), "1: red s5 to home")
    assert (game.truncated, game.winners) == (False, (0,))
