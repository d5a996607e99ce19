"""The page judges with the best shipped net; all else keeps `expert` unless it is told otherwise. Each says which."""

import json

import pytest

from sorry_agents import arena
from sorry_agents.cli import main
from sorry_agents.coach import Coach
from sorry_agents.web import players
from sorry_env import Classic, Game, Replay, SorryError, TimesTable

TWO = Classic(players=2)
POSITION = "classic players=2; red 5 21 cards 7; yellow 26 s2"


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(players.workers, "run", lambda function, *arguments: function(*arguments))


@pytest.mark.parametrize(("rules", "net"), [(TWO, "master"), (TimesTable(players=2), "expert")])
def test_the_page_offers_master_and_judges_by_it_where_it_is_shipped(rules, net):
    page = players.Players(TWO, [], None)
    offered, unfit = page.offer(rules)
    for name in ("master", "search:master"):
        assert (name in offered, "not been trained" in unfit.get(name, "")) == (net == "master", net != "master")
    assert page.hint(Game(rules)) == (f"the value net {net}", Coach(rules, net).hint(Game(rules)))
    assert page.review(Replay.record(rules, ["greedy"])).method == f"the value net {net}"
    assert Coach(rules, "master").method == f"the value net {net}"


def test_the_pages_coach_can_be_named():
    assert players.Players(TWO, [], "expert").hint(Game(TWO))[0] == "the value net expert"


def test_the_command_line_keeps_expert_unless_master_is_named(capsys):
    def hint(*flags):
        assert main(["hint", POSITION, "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    usual, best = hint(), hint("--coach", "master")
    assert (usual["method"], best["method"]) == ("the value net expert", "the value net master")
    assert usual["moves"] != best["moves"]


def test_luck_is_measured_by_the_net_that_the_result_names(tmp_path):
    usual = arena.run(["greedy", "random"], TWO, 8, luck=True, journal=tmp_path)
    best = arena.run(["greedy", "random"], TWO, 8, luck="master")
    for result, net in (usual, "expert"), (best, "master"):
        assert result.to_dict()["referee"] == net
        assert f"measured by the value net {net}." in str(result)
    assert usual.agents[0].win_rate == best.agents[0].win_rate
    assert usual.agents[0].adjusted != best.agents[0].adjusted
    with pytest.raises(SorryError, match="its setting for referee is"):
        arena.run(["greedy", "random"], TWO, 8, luck="master", journal=tmp_path)


def test_master_is_listed_with_its_nets(capsys):
    assert main(["agents"]) == 0
    assert capsys.readouterr().out.count("master_") == 4
