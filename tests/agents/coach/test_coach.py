import json

import pytest

from sorry_agents import load
from sorry_agents.cli import main
from sorry_agents.coach import Coach, review
from sorry_agents.web import players
from sorry_env import CardRevenge, Classic, Game, Replay, SorryError, TimesTable

from support import GOLDEN
from support.page import table_at

REPLAY = GOLDEN / "replay.json"


@pytest.mark.parametrize(("name", "method"), [("expert", "the value net expert"), ("greedy", "rollouts by greedy")])
@pytest.mark.parametrize("color", ["blue", "green"])
def test_a_hint_puts_the_winning_move_first(name, method, color):
    rules = Classic(hand_size=5)
    pawns = {color: ["s3", "home", "home", "home"], "red": ["s5", "home", "home", "home"]}
    game = Game.from_position(rules, pawns, color, {color: ["3", "4", "12", "12", "8"]})
    coach = Coach(rules, name)
    best, other = coach.hint(game)
    assert (coach.method, best.words, best.chance) == (method, f"3: {color} s3 to home", 1)
    assert other.chance < 0.9
    assert (other.margin > 0) == (name == "greedy")


def test_rollouts_serve_where_no_net_is_shipped(monkeypatch, tmp_path):
    monkeypatch.setattr("sorry_agents.store.shipped.FOLDER", tmp_path)
    assert Coach(Classic()).method == "rollouts by greedy"


@pytest.mark.parametrize("rules", [Classic(hand_size=5), CardRevenge()], ids=repr)
def test_a_hint_does_not_depend_on_hidden_cards(rules):
    coach, expert = Coach(rules), load("expert", rules)
    for game, event, _ in list(Replay.record(rules, [expert]).steps())[:300]:
        if isinstance(event, int):
            twin = Game.from_observation(rules, game.observation(), seed=1, seat=game.player)
            hints = coach.hint(game)
            assert hints == coach.hint(twin)
            assert hints[0].action == event


def test_a_review_blames_the_player_that_errs():
    result = review(Replay.record(Classic(players=2), ["expert", "random"], seed=1))
    expert, random = result.accounts
    assert (expert.errors, expert.mistakes, random.gifts) == (0, 0, 0)
    assert random.errors == pytest.approx(expert.gifts) == sum(mistake.cost for mistake in result.mistakes) > 0.1
    assert expert.luck == pytest.approx(-random.luck)
    assert result.points[-1].chances == (expert.result, random.result) in [(1, 0), (0, 1)]


@pytest.mark.parametrize("answers", ["chance", "agent"])
def test_misses_are_neither_luck_nor_mistakes(answers):
    rules = TimesTable(players=2, answers=answers, accuracy=(1, 0.3), max_turns=60)
    sure, unsure = review(Replay.record(rules, ["greedy", "random"], seed=1)).accounts
    assert sure.misses == 0 < unsure.misses


def test_a_review_by_rollouts_counts_only_clear_losses():
    rules = Classic(players=2, pawns=2)
    result = review(Replay.record(rules, ["greedy", "random"], seed=2), Coach(rules, "greedy"))
    assert result.accounts[0].errors == 0 < result.accounts[0].choices
    assert all(mistake.cost > 0.03 for mistake in result.mistakes)


def test_the_review_command(tmp_path, capsys):
    assert main(["review", str(REPLAY), "--json", "--plot", str(tmp_path / "a.png")]) == 0
    worst = json.loads(capsys.readouterr().out)["mistakes"][0]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert main(["review", str(REPLAY)]) == 0
    printed = capsys.readouterr().out
    assert f"1. Turn {worst['turn']}: " in printed
    assert "points" not in printed  # In a review, that word is kept for the game's score.


def shape_of(value):
    if isinstance(value, dict):
        return {name: shape_of(item) for name, item in value.items()}
    return [shape_of(value[0])] if isinstance(value, list) else type(value)


def test_a_reviews_json_keeps_its_form(capsys):
    """Not its figures, which follow the shipped net."""
    old = json.loads(REPLAY.with_name("review.json").read_text())
    assert main(["review", str(REPLAY), "--json"]) == 0
    new = json.loads(capsys.readouterr().out)
    assert (new["format"], new["version"]) == (old["format"], old["version"])
    assert shape_of(new) == shape_of(old)


def test_a_lead_that_was_set_up_is_no_luck():
    table = table_at("classic players=2; red home home home s3 cards 1; yellow start; red to play", people=())
    while table.awaits != "over":
        table.advance()
    result = players._review(Coach(table.rules), table.replay())
    red = result.accounts[0]
    assert red.result == 1
    start = int(result.table()[1][1].removesuffix("%")) / 100
    assert start > 0.9
    assert start + red.luck - red.errors + red.gifts == pytest.approx(1, abs=0.005)


def test_a_path_or_a_name_in_place_of_an_object_is_explained():
    replay = Replay.record(Classic(players=2, pawns=1), ["random"])
    for call, advice in (
        (lambda: review("game.json"), "Replay.load"),
        (lambda: review(replay, "expert"), "must be a Coach"),
        (lambda: Coach(replay.rules).hint("classic; red 5"), "Game.from_text"),
    ):
        with pytest.raises(SorryError, match=advice):
            call()
