"""Teams, wherever an agent goes."""

import json
import sys

import gymnasium
import pytest

from sorry_agents import Bot, Team, arena, load
from sorry_agents.cli import main
from sorry_agents.spec import Kind, parse
from sorry_env import AgentError, Classic, Game, Replay

from support.agents import choices

RULES = Classic(teams=True, pawns=2)
SEATS = ["expert", "greedy", "random", "greedy"]


class Last(Bot):
    def choose(self, view, moves):
        return moves[-1]


@pytest.mark.parametrize("team", [Team("expert", "random"), "team:expert+random", " TEAM: Expert + random"])
def test_a_team_plays_as_its_members_do_in_their_seats(team):
    by_seat = Replay.record(RULES, SEATS, seed=3)
    assert Replay.record(RULES, [team, "greedy"], seed=3) == by_seat
    game, sides = Game(RULES, 3), [load(team, RULES), load("greedy", RULES)]
    while not game.over:
        game.step(sides[game.player % 2].move(game))
    assert game.to_text() == by_seat.game().to_text()


def test_a_team_of_one_agent_twice_is_that_agent():
    alone, twice = (arena.run([each, "greedy"], RULES, 200) for each in ("expert", Team("expert", "expert")))
    assert twice.names == ["team:expert+expert", "greedy"]
    assert (alone.agents[0].by_seat, alone.mean_turns) == (twice.agents[0].by_seat, twice.mean_turns)
    assert twice.agents[0].seconds_per_decision > 0


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"on_failure": "forfeit"}], ids=["here", "in its own process"])
def test_the_arena_seats_a_team_as_a_replay_does(options, tmp_path):
    arena.run([Team(Last, "expert"), "random"], RULES, 1, replays=tmp_path, replay_count=1, **options)
    replay = Replay.load(tmp_path / "game-00000.json")
    assert replay.names == ("Last", "random", "expert", "random")
    expert, seats = load("expert", RULES), set()
    for before, action, _ in replay.steps():
        if before.player in (0, 2) and len(legal := before.legal_actions()) > 1:
            assert action == (expert.move(before) if before.player else legal[-1])
            seats.add(before.player)
    assert seats == {0, 2}


def test_a_teams_members_are_told_of_the_time_limit(tmp_path):
    (tmp_path / "bot.py").write_text(f"open({str(tmp_path / 'hello')!r}, 'w').write(input())")
    with pytest.raises(AgentError, match="cannot start"):
        arena.run([Team(f'cmd:"{sys.executable}" "{tmp_path / "bot.py"}"', "greedy")], RULES, 1, time_limit=5)
    assert json.loads((tmp_path / "hello").read_text())["time_limit"] == 5
    with pytest.warns(UserWarning, match="does not bind team:search:16:expert"):
        arena.run(["team:search:16:expert+greedy"], RULES, 1, time_limit=5)


def test_a_team_is_an_opponent():
    env = gymnasium.make("sorry/classic-v0", rules=RULES, opponents=Team("expert", "random")).unwrapped
    env.reset(seed=3, options={"seat": 1})
    greedy = load("greedy", RULES)
    while not env.game.over:
        env.step(greedy.move(env.game))
    assert env.game.to_text() == Replay.record(RULES, SEATS, seed=3).game().to_text()


def test_members_may_have_a_plus_a_search_or_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lr+1").mkdir()
    assert [str(each) for each in parse("team:lr+1+search:1e+3:expert").members] == ["lr+1", "search:1e+3:expert"]
    assert str(parse("team:lr+1+greedy").absolute()) == f"team:{tmp_path / 'lr+1'}+greedy"
    assert parse("team:Bot").kind is Kind.CODE  # of a module called team
    for name in "team:greedy+bots.py:Mine", "team:cmd:node bot.js+greedy", Team("greedy", "cmd:node bot.js"):
        with pytest.raises(AgentError, match="but code"):
            load(name, RULES, trust=False)


@pytest.mark.parametrize(
    ("name", "rules", "message"),
    [
        ("team:greedy+random", Classic(), "needs two seats on a side"),
        (Team("greedy", "random"), Classic(teams=True, players=2), "needs two seats on a side"),
        (Team(Team("greedy", "random"), "greedy"), RULES, "cannot be a team"),
        ("team:" * 5000 + "greedy" + "+greedy" * 5000, RULES, "a team has two members"),
        ("search:team:greedy+random", RULES, "let its members search"),
        ("team:greedy+gredy", RULES, "did you mean 'greedy'"),
    ],
    ids=range(6),
)
def test_what_is_no_team_is_refused(name, rules, message):
    with pytest.raises(AgentError, match=message):
        load(name, rules)


def test_a_team_does_not_guess_whose_seat_it_is():
    with pytest.raises(AgentError, match="must know whose seat it is"):
        load("team:greedy+random", RULES).act(*choices(RULES, 4, 2))


@pytest.mark.parametrize(
    ("agents", "line"),
    [
        (["expert", "greedy"], "expert (red) and greedy (yellow) against greedy (blue) and greedy (green)"),
        (["team:expert+random", "greedy"], "expert (red) and random (yellow) against greedy (blue) and greedy (green)"),
    ],
)
def test_watch_says_who_sits_where(agents, line, capsys):
    main(["watch", *agents, "--teams", "--pawns", "1"])
    assert capsys.readouterr().out.splitlines()[0] == line
