"""Numbers, lists and paths as people type them, on the command line and in recipes."""

import argparse
import re

import pytest

from sorry_agents import load
from sorry_agents.cli import common, main
from sorry_agents.training import api
from sorry_agents.training.recipe import Recipe, flat
from sorry_agents.training.recipe_files import read_recipe
from sorry_env import CardRevenge, Classic, SorryError, TimesTable
from sorry_env.internal import story


@pytest.fixture
def typed(monkeypatch):
    """The settings that `sorry train quick WORDS` would train with."""

    def stop(recipe, given):
        raise LookupError(flat(recipe.to_dict()))

    def run(words):
        with pytest.raises(LookupError) as stopped:
            main(["train", "quick", *words.split()])
        return stopped.value.args[0]

    monkeypatch.setattr(api.Run, "checked", stop)
    return run


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("steps=1,000,000", "steps", 10**6),
        ("--steps 2.5e6", "steps", 2_500_000),
        ("net.hidden=128,32", "net.hidden", [128, 32]),
        ("net.hidden=[128,256]", "net.hidden", [128, 256]),
        ("net.policy=MLP net.hidden=128", "net.hidden", [128]),
        ("net.hidden=[64.0,32]", "net.hidden", [64, 32]),
        ('--players "2"', "rules.players", 2),
        ("device=CPU", "device", "cpu"),
        ("league.self_play=50%", "league.self_play", 0.5),
        ("league.deterministic=False", "league.deterministic", False),
        ("ppo.shaping=1.000", "ppo.shaping", 1.0),
        ("--game times_table --accuracy 70%", "rules.accuracy", 0.7),
        ("rules.game=times_table rules.players=2 rules.accuracy=70%,0.9", "rules.accuracy", [0.7, 0.9]),
        ("--max-turns 1,000", "rules.max_turns", 1000),
        ("opponents=search:10,000:expert,greedy", "opponents", ["search:10,000:expert", "greedy"]),
        ("opponents=[random,greedy]", "opponents", ["random", "greedy"]),
        ("--opponents random steps=5", "steps", 5),
        ("init=2024", "init", "2024"),
        ("n_envs=64", "ppo.games", 64),
        ("ppo.n_steps=64", "ppo.horizon", 64),
        ("batch_size=1,024", "ppo.minibatch", 1024),
        ("N-EPOCHS=3", "ppo.epochs", 3),
        ("ent_coef=1e-2", "ppo.entropy", 0.01),
        ("learning_rate=0.1 algorithm=td", "td.learning_rate", 0.1),
        ("algorithm=reply learning_rate=0.001", "td.learning_rate", 0.001),
        ("algorithm=reply batch_size=64", "td.minibatch", 64),
        ("algorithm=lookahead learning_rate=0.001", "lookahead.learning_rate", 0.001),
    ],
)
def test_a_setting_is_read_as_it_was_meant(words, name, value, typed):
    assert typed(words)[name] == value


@pytest.mark.parametrize(
    "words",
    [
        "arena greedy random --games 10.000",
        "arena greedy random --games 1,5",
        "arena greedy random --max-turns 1.000",
        "arena search:1.000:expert random",
        "train quick --steps 10.000",
        "train quick steps=10.000",
        "train quick steps=1.000.000",
        "train quick ppo.games=1,5",
        "train quick ppo.entropy=0,01",
        "train quick net.hidden=1,024",
    ],
)
def test_an_ambiguous_number_is_called_so(words, capsys):
    try:
        code = main(words.split())
    except SystemExit as stop:
        code = stop.code
    assert code
    assert "ambiguous" in capsys.readouterr().err


def read_everywhere(game, name, text, tmp_path):
    """A function for each place where a rule's value can be typed."""

    def flag():
        parser = argparse.ArgumentParser()
        common.add_rule_flags(parser)
        words = common.without_typed_switches([f"--game={game}", f"--{name.replace('_', '-')}={text}"])
        return common.rules_from(parser.parse_args(words))

    def recipe():
        (tmp_path / "my.toml").write_text(f"[rules]\ngame = '{game}'\n{name} = '{text}'")
        return read_recipe(tmp_path / "my.toml").rules

    def setting():
        return Recipe().changed({"rules.game": game, f"rules.{name}": text}).rules

    def position():
        return story.rules_in(f"{game} {name}={text}; red to play")

    return flag, recipe, setting, position


@pytest.mark.parametrize(
    ("name", "text", "rules"),
    [
        ("max_turns", "2,000", Classic(max_turns=2000)),
        ("max_turns", "2e3", Classic(max_turns=2000)),
        ("max_turns", "2_000", Classic(max_turns=2000)),
        ("teams", "yes", Classic(teams=True)),
        ("teams", "True", Classic(teams=True)),
        ("free_pass", "No", Classic()),
        ("scoring", "Points", Classic(scoring="points")),
        ("colors", "green,red,blue,yellow", Classic()),
        ("dice_sides", "6", TimesTable(dice_sides=6)),
        ("seconds", "2.500", TimesTable(seconds=2.5)),
        ("accuracy", "70%", TimesTable(accuracy=0.7)),
        ("accuracy", "70%,0.9,1,50%", TimesTable(accuracy=[0.7, 0.9, 1, 0.5])),
        ("accuracy", "[0.7, 0.9, 1, 0.5]", TimesTable(accuracy=[0.7, 0.9, 1, 0.5])),
        ("slides", "3", CardRevenge(slides=3)),
        ("slides", "0,1,2,3", CardRevenge(slides=[0, 1, 2, 3])),
        ("orders", '{"draw 1": 2, "take 1": "50%"}', CardRevenge(orders={"draw 1": 2, "take 1": 0.5})),
    ],
)
def test_a_rule_is_read_alike_wherever_it_is_typed(name, text, rules, tmp_path):
    assert [read() for read in read_everywhere(rules.name, name, text, tmp_path)] == [rules] * 4


@pytest.mark.parametrize(("name", "text"), [("max_turns", "2.000"), ("max_turns", "2,5"), ("seconds", "2,5")])
def test_an_ambiguous_rule_is_refused_wherever_it_is_typed(name, text, tmp_path):
    for read in read_everywhere("times_table", name, text, tmp_path):
        with pytest.raises(SorryError, match=f"{name} is ambiguous"):
            read()


def test_a_switch_takes_a_value_on_the_command_line(capsys):
    assert main(["arena", "--teams=yes", "greedy", "random", "--games", "1"]) == 0
    assert "Classic(teams=True)" in capsys.readouterr().out


def test_a_searchs_nodes_may_have_an_exponent():
    assert load("search:1e4:expert", Classic()).name == load("search:10000:expert", Classic()).name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = 10.000", "ambiguous"),
        ("[rules]\nmax_turns = 1.000", "ambiguous"),
        ("steps = 1,000,000", "write numbers as 1_000_000"),
        ('opponents = ["C:\\Users\\me\\run"]', "put a Windows path in single quotes"),
        ('init = "C:\\temp\\new"', "put a Windows path in single quotes"),
        ("init = expert\n", "straight quotes"),
        ("[ppo]\ngames = 8\nn_envs = 8", "ppo.games is given twice"),
    ],
)
def test_a_recipe_says_how_to_write_it(text, message, tmp_path):
    (tmp_path / "my.toml").write_text(text)
    with pytest.raises(SorryError, match=re.escape(message)):
        read_recipe(tmp_path / "my.toml")


def test_a_recipe_takes_sb3s_names_and_quoted_numbers(tmp_path):
    (tmp_path / "my.toml").write_text(
        "n_envs = 8\nsteps = '1,000'\ninit = 'C:\\temp'\n[ppo]\nent_coef = 1.000\n"
        "[rules]\ngame = 'times_table'\naccuracy = '70%'\nseconds = 5.000"
    )
    own = {"ppo.games": 8, "steps": 1000, "init": "C:\\temp", "ppo.entropy": 1}
    rules = {"game": "times_table", "accuracy": 0.7, "seconds": 5}
    assert read_recipe(tmp_path / "my.toml") == Recipe().changed(own | {"rules": rules})
