"""The log tells what happened, and to each player only what that player saw."""

import json

import pytest

from sorry_agents.cli import main
from sorry_agents.coach import plot, review
from sorry_env import Game, drawing
from sorry_env._play import story as story

from support import GOLDEN
from support.page import table_at

REPLAY = GOLDEN / "replay.json"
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


NAMES = ("_Ann\x1b[2J $x$", "\x1b]0;title\x07Bo\x9b31m [red]")


def test_names_stay_text_in_watch_and_review(tmp_path, capsys, monkeypatch):
    (tmp_path / "a.json").write_text(json.dumps(json.loads(REPLAY.read_text()) | {"names": NAMES}))
    legends, draw = [], plot.png_of
    monkeypatch.setattr(plot, "png_of", lambda axes: legends.append(axes.get_legend()) or draw(axes))
    for command in (["watch"], ["review", "--plot", str(tmp_path / "a.png")]):
        assert main([*command, str(tmp_path / "a.json")]) == 0
        shown = capsys.readouterr().out
        assert "_Ann $x$ (red)" in shown
        assert shown.replace("\n", "").isprintable()
    assert ["_Ann" in text.get_text() for text in legends[0].get_texts()] == [True, False]


BOT = """
import sorry_agents

class Last(sorry_agents.Bot):
    name = "Last\\x1b[2J"

    def choose(self, view, moves):
        print("thinking")
        return moves[-1]
"""


def test_a_bot_is_watched_and_coaches_hints_and_reviews(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sorry_agents.coach.judges._HINT_ROLLOUTS", 1)
    monkeypatch.setattr("sorry_agents.coach.judges._MIN_DEALS", 2)
    monkeypatch.setattr("sorry_agents.coach.judges._ROLLOUT_TURNS", 20)
    monkeypatch.setitem(review.__globals__, "_DEALS", 2)
    (tmp_path / "bots.py").write_text(BOT)
    bot, replay = f"{tmp_path / 'bots.py'}:Last", str(tmp_path / "a.json")
    flags = ["--players", "2", "--fast-start", "--max-turns", "12", "--replay", replay]
    assert main(["watch", bot, "random", *flags]) == 0
    assert "bots.py:Last (red) plays" in capsys.readouterr().out
    for command in (["review", replay], ["hint", "players=2; red 5 21 cards 7; yellow 26"]):
        assert main([*command, "--coach", bot, "--json"]) == 0
        shown = capsys.readouterr()
        assert json.loads(shown.out)["method"] == f"rollouts by {bot}"
        assert "thinking" in shown.err
