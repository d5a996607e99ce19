"""The log tells what happened, and to each player only what that player saw."""

import pytest

from sorry_env import Game, drawing
from sorry_env._play import story as story

from support.page import table_at

HAND = "1 3 5 8 10 12 sorry"


def play(table, words):
    (move,) = [move for move in table.game.legal_moves() if str(move).startswith(words)]
    table.move(move.action)


def answer(table, rightly):
    table.roll()
    table.answer(story.solution(table.game) + (not rightly))


def told(table):
    """Without the questions, which the dice choose."""
    return [line for line in table.view()["log"] if " x " not in line]


@pytest.mark.parametrize(
    ("position", "move", "rightly", "lines", "card"),
    [
        (
            "; red",
            "sorry",
            False,
            ["wants to leave Start with a Sorry!", "Nobody moves, and Ann (red) keeps the card"],
            None,
        ),
        ("; red", "sorry", True, ["wants to leave", "plays Sorry!: red start to 26, bumping yellow 26"], "sorry"),
        (" miss=undo; red 21", "5", False, ["plays 5: red 21 to 26", "The move is taken back, and Ann"], None),
        ("; red s3", "3", False, ["plays 3: red s3 to home", "The red pawn leaves Home, to wait on s5"], "3"),
    ],
)
def test_a_miss_is_told_with_what_it_undoes(position, move, rightly, lines, card):
    table = table_at(f"times_table players=2 seconds=600{position} cards {HAND}; yellow 26")
    play(table, move)
    answer(table, rightly)
    assert all(part in line for part, line in zip(lines, told(table), strict=True))
    assert table.view()["scene"]["card"] == card


def test_a_waiting_pawn_is_told_home():
    table = table_at("times_table players=2 seconds=600; red s5; waiting red s5; turn red")
    answer(table, True)
    assert told(table) == ["The red pawn on s5 goes Home"]


def test_pictures_and_text_show_no_card_that_went_back():
    game = Game.from_text(f"times_table players=2 accuracy=0; red cards {HAND}; yellow 26")
    game.step(game.legal_moves()[-1])
    assert "Nobody moves, and red keeps the card" in drawing.text(game).partition("\n")[0]
    board, unplayed = (drawing.picture(each).crop((0, 0, 560, 560)) for each in (game, Game.from_text(game.to_text())))
    assert board.tobytes() == unplayed.tobytes()


def heard(table, seat):
    table._holder = seat
    return told(table)


@pytest.mark.parametrize(
    ("order", "moves", "secret", "public", "sharers"),
    [
        ("give 1", ["give to blue", "give blue 7"], "gives blue 7 to Bo (blue)", "gives a card to Bo (blue)", (0, 1)),
        ("take 1", ["take from blue"], "takes green 5 from Bo (blue)", "takes a card from Bo (blue)", (0, 1)),
        ("draw 1", [], "Ann (red) draws ", "Draw a card!", (0,)),
    ],
)
def test_a_card_is_named_to_those_who_saw_it(order, moves, secret, public, sharers):
    rules = f'card_revenge players=3 orders={{"{order}":1}}'
    table = table_at(f"{rules}; red cards b7 g9; blue cards g5 g5; top r3; turn red", people=(0, 1, 2))
    table.reveal()
    for words in ["tap", *moves]:
        play(table, words)
    for seat in (0, 1, 2, None):
        assert (secret if seat in sharers else public) in heard(table, seat)[-1]


def test_skips_orders_and_buttons_in_card_revenge():
    rules = 'card_revenge players=2 orders={"take 1":1}'
    table = table_at(f"{rules}; red cards r4 b9; yellow cards g8 g8; top r1; turn red")
    play(table, "play red 4")
    assert told(table) == ["Ann (red) plays red 4", "The 4 skips Bo (yellow)"]
    play(table, "tap")
    view = table.view()
    assert view["scene"]["order"] == "Ann (red): Take a card from a player!"
    assert view["moves"][0]["clicks"] == [["button:Take from Bo (yellow)"]]
    for words in ("take from", "play nothing"):
        play(table, words)
    assert table.view()["scene"]["order"] is None
