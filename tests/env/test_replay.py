import csv
import json

import pytest

from sorry_agents import arena, load
from sorry_agents.cli import main
from sorry_env import CardRevenge, Classic, Game, PositionError, Replay, RulesError, TimesTable, accuracy
from sorry_env.game import Fact

from support import GOLDEN

REPLAY = (GOLDEN / "replay.json").read_text()


@pytest.mark.parametrize("rules", [Classic.adult(teams=True), TimesTable(players=2), CardRevenge(players=3)], ids=repr)
def test_a_replay_is_the_seeds_game_without_the_seed(rules):
    game, greedy = Game(rules, seed=5), load("greedy", rules)
    while not game.over:
        game.step(greedy.move(game))
    again = Replay.from_json(Replay.record(rules, [greedy], seed=5).to_json()).game()
    assert again.seed != game.seed
    assert (str(again), again.returns, again.facts) == (str(game), game.returns, game.facts)


def test_the_golden_replay():
    replay = Replay.from_json(REPLAY)
    assert (replay.game().winners, replay.game().turns, replay.names) == ((0,), 160, ("greedy", "random"))
    assert replay.to_json() == REPLAY


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_replays_read_as_editors_save_them(encoding):
    edited = json.dumps(json.loads(REPLAY), indent=2).replace("\n", "\r\n").replace('"sorry"', '" Sorry "')
    assert Replay.from_json(edited.encode(encoding)) == Replay.from_json(REPLAY)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"rules": {"players": 9}}, "players"),
        ({"first": 2}, "first"),
        ({"names": ["one"]}, "names"),
        ({"names": [1, 2]}, "name is text"),
        ({"events": None}, "events must be a list"),
        ({"events": ["6"]}, "at event 1"),
        ({"events": ["5", 150]}, "at event 2"),
        ({"events": ["5", [4]]}, "at event 2"),
        ({"events": [0] * 100_001}, "100,000"),
        ({"events": [*json.loads(REPLAY)["events"], "1"]}, "no chance is due"),
    ],
)
def test_damaged_replays_are_refused(change, message):
    with pytest.raises(PositionError, match=message):
        Replay.from_json(json.dumps(json.loads(REPLAY) | change))


def test_names_cannot_steer_a_terminal():
    assert Replay(Classic(players=2), 0, (), ("\x1b[2J\x1bAnn\n", "x" * 99)).names == ("Ann", "..." + "x" * 37)


def test_the_arena_saves_the_games_that_it_counted(tmp_path):
    arena.run(["greedy", "random"], Classic(players=2), 8, csv=tmp_path / "a.csv", replays=tmp_path, replay_count=5)
    replays = [Replay.load(path) for path in sorted(tmp_path.glob("*.json"))]
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [replay.game().turns for replay in replays] == [int(row["turns"]) for row in rows[:5]]
    assert {replay.names for replay in replays} == {("greedy", "random"), ("random", "greedy")}


def test_the_golden_accuracy_table():
    facts = {(7, 8): Fact(1, 1), (8, 7): Fact(1, 0), (2, 3): Fact(2, 0)}
    assert accuracy.to_json(facts, "Ann") == (GOLDEN / "accuracy.json").read_text()
    table = accuracy.load(GOLDEN / "accuracy.json")
    assert (table[7][8], table[8][7], table[3][2], table[9][9]) == (0.5, 0.5, 1, 0.75)
    with pytest.raises(RulesError, match="13 rows of 13"):
        accuracy.from_json(accuracy.to_json(facts).replace("0.5", "50"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5", "0,5", "13 rows of 13"),
        ("0.5", "NaN", r"at line 10, column 52, near '.*0.75, NaN, 0.75"),
        ('"Ann"', '"Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}" x', "at line 1, column 58"),
        (None, " \n", "it is empty"),
    ],
)
def test_a_slip_in_an_edited_table_is_pointed_at(old, new, message):
    text = (GOLDEN / "accuracy.json").read_text()
    with pytest.raises(RulesError, match=message):
        accuracy.from_json(text.replace(old or text, new, 1))


def test_watch_saves_a_replay_and_shows_it_again(tmp_path, capsys):
    flags = ["--game", "times_table", "--players", "2", "--pawns", "1", "--accuracy", f"{GOLDEN / 'accuracy.json'},1"]
    assert main(["watch", "greedy", *flags, "--replay", str(tmp_path / "a.json")]) == 0
    shown = capsys.readouterr().out
    assert shown.endswith("wins\n")
    assert Replay.load(tmp_path / "a.json").rules.accuracy[0][7][8] == 0.5
    assert main(["watch", str(tmp_path / "a.json")]) == 0
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("watch gredy", "did you mean 'greedy'"),
        ("watch greedy greedy greedy --players 2", "1 to 2 agents"),
        ("watch greedy --delay nan", "--delay"),
        ("watch greedy --first pink", "unknown seat"),
        ("watch a.json greedy", "give it alone"),
        ("review absent.json", "cannot read"),
        ("play absent --no-browser", "neither a file"),
        ("play --port 70000 --no-browser", "port must be"),
    ],
)
def test_commands_refuse_bad_input_in_a_line(arguments, message, capsys):
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
