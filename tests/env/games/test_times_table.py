"""The rules of Times Table Sorry!, each from a set position. docs/times-table.md states them."""

import pytest

from sorry_env import Game, IllegalActionError, TimesTable

from support.games import ACCURACY_TABLE, COLORS, moves, out, play, right_answer, settle

RIGHT, WRONG = ("dice 3 4", "right"), ("dice 3 4", "wrong")
HOME = ["home"]


def position(card, pawns=None, turn="red", waiting=None, **fields):
    """The mover holds `card`, three 8s and three 12s."""
    hand = [card, *["8", "12"] * 3]
    return Game.from_position(TimesTable(**{"players": 2, **fields}), pawns, turn, {turn: hand}, waiting=waiting)


def asked(game):
    """The sticker that is about to ask, if any."""
    return play(game.copy(), "dice 1 1").question.sticker if "dice 1 1" in dict(game.chance_outcomes()) else None


def started(**fields):
    """Red is about to roll for a pawn to leave Start."""
    return play(position("1", **fields), "1: red start to 4")


def test_hands_have_seven_cards():
    assert [len(hand) for hand in Game(TimesTable()).hands.values()] == [7] * 4


@pytest.mark.parametrize("color", COLORS)
def test_where_the_stickers_lie(color):
    stickers = {}
    for square in range(60):
        game = position("4", {color: [(square + 4) % 60]}, color, players=4)
        (move,) = [text for text in moves(game) if text.startswith("4:")]
        stickers.setdefault(asked(play(game, move)), []).append(square)
    del stickers[None]
    assert stickers == {"red": list(range(2, 60, 6)), "blue": list(range(5, 60, 6))}


def test_a_seat_observes_the_colour_of_its_entry():
    game = Game(TimesTable())
    assert [game.observation(seat)[game.rules.layout.part("blue entry")] for seat in range(4)] == [0, 1, 0, 1]


# Who is asked


def test_a_pawn_that_slides_over_a_sticker_is_not_asked():
    assert asked(play(position("3", {"red": [13]}), "3: red 13 to 16, sliding to 19")) is None


def test_a_pawn_displaced_onto_a_sticker_is_not_asked():
    game = position("11", {"red": [8], "yellow": [30]})
    assert asked(play(game, "11: red 8 to 30, switching with yellow 30")) is None


def test_a_pawn_that_switches_onto_a_sticker_is_asked():
    game = position("11", {"red": [30], "yellow": [8]})
    assert asked(play(game, "11: red 30 to 8, switching with yellow 8")) == "red"


def test_a_pawn_swept_off_its_sticker_is_not_asked():
    game = position("7", {"red": [20, 23]})
    play(game, "7: red 20 to 26, then red 23 to 24, sliding to 28, bumping red 20")
    assert (asked(game), out(game)) == (None, {"red": [28]})


# Start


@pytest.mark.parametrize(
    ("card", "move", "after"),
    [
        ("1", "red start to 4", {"red": [4], "yellow": [30]}),
        ("2", "red start to 4", {"red": [4], "yellow": [30]}),
        ("sorry", "red start to 30, bumping yellow 30", {"red": [30]}),
    ],
)
def test_start_asks_before_the_pawn_leaves(card, move, after):
    game = position(card, {"yellow": [30]})
    hands = game.hands
    play(game, f"{card}: {move}")
    assert (asked(game), out(game)) == ("start", {"yellow": [30]})
    assert out(play(game.copy(), *RIGHT)) == after
    settle(game, *WRONG)
    assert (out(game), game.hands, game.turn, game.turns) == ({"yellow": [30]}, hands, "yellow", 1)


def test_sorry_asks_at_start_and_again_where_it_lands():
    game = play(position("sorry", {"yellow": [20]}), "sorry: red start to 20, bumping yellow 20", *RIGHT)
    assert (asked(game), out(game)) == ("red", {"red": [20]})


# Red and blue


def test_red_gives_another_turn_as_often_as_it_happens():
    game = position("3", {"red": [5]})
    for move in ("3: red 5 to 8", "12: red 8 to 20", "12: red 20 to 32", "12: red 32 to 44"):
        assert settle(game, move, *RIGHT).turn == "red"


@pytest.mark.parametrize("origin", [5, 8], ids=["red", "blue"])
def test_by_default_a_miss_lets_the_move_stand(origin):
    game = play(position("3", {"red": [origin]}), f"3: red {origin} to {origin + 3}", *WRONG, "5")
    assert (out(game), game.turn) == ({"red": [origin + 3]}, "yellow")
    assert game.hands["red"] == ("5", "8", "8", "8", "12", "12", "12")


def test_blue_offers_a_trade_from_the_refilled_hand():
    game = play(position("3", {"red": [8]}), "3: red 8 to 11", *RIGHT, "5")
    assert set(moves(game)) == {"5: trade", "8: trade", "12: trade", "keep the hand"}
    kept, traded = play(game.copy(), "keep the hand"), play(game, "8: trade", "1")
    assert kept.hands["red"] == ("5", "8", "8", "8", "12", "12", "12")
    assert traded.hands["red"] == ("1", "5", "8", "8", "12", "12", "12")
    assert kept.turn == traded.turn == "yellow"


def turns_in_a_row(game):
    """How many turns red takes from here, if it plays 8s and misses every question."""
    first = game.turns
    while game.turn == "red":
        if asked(game):
            play(game, *WRONG)
        elif game.chance_outcomes():
            game.apply_chance(game.chance_outcomes()[-1][0])
        else:
            play(game, next(text for text in moves(game) if text.startswith("8:")))
    return game.turns - first


@pytest.mark.parametrize(
    ("origin", "steps", "turns"),
    [
        pytest.param(20, [], 1, id="a 2"),
        pytest.param(6, RIGHT, 2, id="a 2 and red add up"),
        pytest.param(6, WRONG, 1, id="a miss keeps the turn of a 2"),
        pytest.param(21, [*RIGHT, "12: trade"], 1, id="a trade keeps the turn of a 2"),
    ],
)
def test_extra_turns(origin, steps, turns):
    game = play(position("2", {"red": [origin]}), f"2: red {origin} to {origin + 2}", *steps)
    assert turns_in_a_row(game) == turns


@pytest.mark.parametrize("miss", ["stay", "undo"])
def test_a_miss_at_start_keeps_turns_already_earned(miss):
    game = play(position("2", {"red": [6]}, miss=miss), "2: red 6 to 8", *RIGHT, "1")
    assert turns_in_a_row(play(game, "1: red start to 4", *WRONG)) == 1


# A split 7


@pytest.mark.parametrize(
    ("move", "order"),
    [("7: red 5 to 8, then red 19 to 23", ["red", "blue"]), ("7: red 19 to 23, then red 5 to 8", ["blue", "red"])],
)
def test_a_split_asks_in_the_order_of_its_legs_after_both_have_moved(move, order):
    game = play(position("7", {"red": [5, 19]}), move)
    for sticker in order:
        assert (asked(game), out(game)) == (sticker, {"red": [23, 8]})
        play(game, *RIGHT)
    assert turns_in_a_row(play(game, "keep the hand")) == 1


def test_two_red_stickers_give_two_turns():
    game = play(position("7", {"red": [5, 10]}), "7: red 5 to 8, then red 10 to 14", *RIGHT, *RIGHT)
    assert turns_in_a_row(game) == 2


@pytest.mark.parametrize("first", ["8: trade", "keep the hand"])
def test_two_blue_stickers_give_two_trades(first):
    game = play(position("7", {"red": [8, 19]}), "7: red 8 to 11, then red 19 to 23", *RIGHT, *RIGHT)
    assert settle(game, first, "12: trade").turn == "yellow"


# Home


def test_a_right_answer_keeps_the_pawn_home():
    game = play(position("3", {"red": ["s3"]}), "3: red s3 to home")
    assert asked(game) == "home"
    assert out(play(game, *RIGHT)) == {"red": HOME}


@pytest.mark.parametrize("miss", ["stay", "undo"])
@pytest.mark.parametrize(("others", "waits_on"), [([], "s5"), (["s5"], "s4"), (["s4", "s5"], "s3")])
def test_a_miss_at_home_waits_on_the_nearest_free_square(others, waits_on, miss):
    game = play(position("5", {"red": ["s1", *others]}, miss=miss), "5: red s1 to home", *WRONG, "3")
    assert (out(game), game.turn) == ({"red": [waits_on, *others]}, "yellow")
    assert "5" not in game.hands["red"]


@pytest.mark.parametrize(("answer", "place"), [(RIGHT, "home"), (WRONG, "s5")])
def test_a_waiting_pawn_takes_the_whole_turn_and_no_card(answer, place):
    game = position("3", {"red": [20], "yellow": ["s5", 40]}, waiting={"yellow": ["s5"]})
    play(game, "8: red 20 to 28", "5")
    hands = game.hands
    assert (game.turn, asked(game)) == ("yellow", "waiting")
    settle(game, *answer)
    assert (out(game)["yellow"], game.hands, game.turn, game.turns) == ([40, place], hands, "red", 2)


def test_an_extra_turn_is_spent_on_the_waiting_pawn():
    game = play(position("2", {"red": ["s4", 20]}), "2: red s4 to home", *WRONG, "5")
    assert (game.turn, asked(game)) == ("red", "waiting")
    assert play(game, *RIGHT).turn == "yellow"


@pytest.mark.parametrize(
    ("answers", "places"),
    [(RIGHT + WRONG, ["home", "s4"]), (WRONG + RIGHT, ["home", "s5"]), (RIGHT + RIGHT, HOME * 2)],
)
def test_two_waiting_pawns_are_asked_front_first(answers, places):
    hands = {"red": ["7"], "yellow": ["8"] * 4 + ["12"] * 3}
    game = Game.from_position(TimesTable(players=2), {"red": ["s2", "s3"]}, "red", hands)
    play(game, "7: red s2 to home, then red s3 to home", *WRONG, *WRONG)
    assert out(game) == {"red": ["s4", "s5"]}
    play(game, "8: discard", "1", *answers)
    assert (out(game)["red"], game.turn) == (places, "yellow")


def test_only_the_right_answer_for_the_last_pawn_wins():
    game = play(position("2", {"red": ["s4", *HOME * 3]}), "2: red s4 to home")
    assert not game.over
    assert play(game.copy(), *RIGHT).winners == (0,)
    assert not play(game, *WRONG, "5").over
    assert play(game, *RIGHT).winners == (0,)


# miss="undo"


@pytest.mark.parametrize(
    ("card", "pawns", "steps"),
    [
        pytest.param("3", {"red": [5], "yellow": [8]}, ["3: red 5 to 8, bumping yellow 8", *WRONG], id="red"),
        pytest.param("3", {"red": [8]}, ["3: red 8 to 11", *WRONG], id="blue"),
        pytest.param("2", {"red": [6]}, ["2: red 6 to 8", *WRONG], id="a 2"),
        pytest.param(
            "sorry", {"yellow": [8]}, ["sorry: red start to 8, bumping yellow 8", *RIGHT, *WRONG], id="Sorry!"
        ),
        pytest.param("7", {"red": [5, 19]}, ["7: red 5 to 8, then red 19 to 23", *RIGHT, *WRONG], id="second leg"),
        pytest.param("7", {"red": [5, 19]}, ["7: red 5 to 8, then red 19 to 23", *WRONG, *RIGHT], id="first leg"),
        pytest.param("7", {"red": [5, "s2"]}, ["7: red s2 to home, then red 5 to 8", *RIGHT, *WRONG], id="Home"),
    ],
)
def test_undo_takes_the_whole_move_back_with_no_reward(card, pawns, steps):
    game = position(card, pawns, miss="undo")
    before = (game.pawns, game.hands)
    settle(game, *steps)
    assert (game.pawns, game.hands) == before
    assert (game.turn, game.turns) == ("yellow", 1)


# Dice and answers


@pytest.mark.parametrize(
    ("fields", "numbers"),
    [
        ({}, range(1, 13)),
        ({"dice_sides": 6}, range(1, 7)),
        ({"dice_sides": 9}, range(1, 10)),
        ({"dice_sides": 10}, range(10)),
        ({"dice_sides": 10, "zero_as_ten": True}, range(1, 11)),
        ({"dice_sides": 6, "one_as_eleven": True}, [2, 3, 4, 5, 6, 11]),
        ({"dice_sides": 10, "zero_as_ten": True, "one_as_eleven": True}, range(2, 12)),
    ],
)
def test_the_dice(fields, numbers):
    game = started(**fields)
    rolls = {play(game.copy(), name).question.numbers: chance for name, chance in game.chance_outcomes()}
    assert rolls == pytest.approx({(a, b): len(numbers) ** -2 for a in numbers for b in numbers})


@pytest.mark.parametrize(
    ("operation", "text", "answer"), [("multiply", "3 x 8", 24), ("add", "3 + 8", 11), ("subtract", "8 - 3", 5)]
)
def test_only_the_right_number_answers(operation, text, answer):
    game = play(started(answers="agent", operation=operation), "dice 3 8")
    assert game.question == ((3, 8), text, "start")
    assert [text for text in moves(game) if out(play(game.copy(), text))] == [f"answer {answer}"]


@pytest.mark.parametrize(
    ("accuracy", "chance"),
    [(None, 0.85), (0.5, 0.5), ([0.25, 0.75], 0.25), ([ACCURACY_TABLE, 1], ACCURACY_TABLE[3][8])],
    ids=["default", "one for all", "by seat", "by fact"],
)
def test_chance_answers_with_the_seats_accuracy(accuracy, chance):
    game = play(started(**{} if accuracy is None else {"accuracy": accuracy}), "dice 3 8")
    assert dict(game.chance_outcomes()) == pytest.approx({"right": chance, "wrong": 1 - chance})


def test_an_accuracy_table_may_go_by_the_faces():
    table = [[float((first, second) == (0, 2)) for second in range(6)] for first in range(6)]
    game = started(dice_sides=6, one_as_eleven=True, accuracy=[table, 1])
    assert play(game.copy(), "dice 1 3").chance_outcomes() == [("right", 1)]
    assert play(game, "dice 3 1").chance_outcomes() == [("wrong", 1)]


def test_the_dice_are_observed_but_the_mask_gives_nothing_away():
    game = started(answers="agent", dice_sides=6)
    rolled = [play(game.copy(), name) for name, _ in game.chance_outcomes()]
    assert len({each.observation().tobytes() for each in rolled}) == 36
    assert len({each.action_mask().tobytes() for each in rolled}) == 1


@pytest.mark.parametrize("roll", ["dice 3 3", "dice 3 4"])
@pytest.mark.parametrize("number", [None, 2, -1, 1000], ids=["too late", "wrong", "negative", "too large"])
def test_any_other_answer_is_a_miss(number, roll):
    game = play(started(answers="agent", operation="subtract"), roll)
    game.answer(number)
    assert (out(game), game.turn) == ({}, "yellow")


def test_each_seat_has_a_record_of_its_facts():
    game = play(position("2", {"red": [6]}, answers="agent"), "2: red 6 to 8", "dice 3 4")
    game.answer(right_answer(game))
    play(game, "12: red 8 to 20", "dice 3 4", "too late", "8: red 20 to 28")
    assert game.facts == [{(3, 4): (2, 1)}, {}]
    assert Game.from_json(game.to_json()).facts == game.facts


@pytest.mark.parametrize("answers", ["agent", "chance"])
def test_an_answer_needs_a_question_for_a_seat(answers):
    game = play(started(), "dice 3 4") if answers == "chance" else position("1", answers=answers)
    with pytest.raises(IllegalActionError, match="no question is open"):
        game.answer(12)
