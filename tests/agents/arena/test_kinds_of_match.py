"""Cross-play, gauntlets, start positions, anchors and counts."""

import csv
import json
import pickle
from collections import Counter

import numpy as np
import pytest

from sorry_agents import Bot, Team, arena
from sorry_agents.arena.plan import Plan
from sorry_agents.cli import main
from sorry_env import AgentError, Classic, Game, PositionError, Replay, SorryError

TEAMS, TWO = Classic(teams=True, pawns=2), Classic(players=2, pawns=2)
WON = "classic players=2 pawns=2; red s5 home cards 1; red to play"
OPEN = "classic players=2 pawns=2; red 10 30 cards 7; yellow 20 40; red to play"


class Last(Bot):
    def choose(self, view, moves):
        return moves[-1]


def rows_in(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def figures(result):
    return [{name: agent[name] for name in agent if "seconds" not in name} for agent in result.to_dict()["agents"]]


@pytest.fixture(scope="module")
def workers():
    with arena.executor_for(2) as executor:
        yield executor


# Cross-play


def test_cross_play_gives_each_pairs_wins_in_its_games():
    found = arena.cross_play({"e": "expert", "g": "greedy", "r": "random"}, TEAMS, "greedy", 160, csv="games.csv")
    rows = rows_in("games.csv")
    wins = Counter(row[f"agent_{row['winner']}"] for row in rows)
    assert Counter("greedy" in (row["agent_0"], row["agent_1"]) for row in rows) == {True: 6 * 160}
    expected = [[wins[f"team:{'+'.join(sorted(a + b))}"] / 160 for b in "egr"] for a in "egr"]
    assert found.win_rates.tolist() == expected
    assert (found.low <= found.win_rates).all() and (found.win_rates <= found.high).all()
    assert found.win_rates[1, 1] == 0.5 and found.low[0, 0] > 0.5 > found.high[2, 2]
    assert "e (expert)" in str(found) and "160 games for each pair" in found._repr_html_()
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert all(arena.play_again(row)[-1].over for row in rows[::97])


def test_a_row_of_cross_play_finds_its_members_among_the_given_agents():
    arena.cross_play({"mine": Last, "greedy": "greedy"}, TEAMS, "random", 8, csv="games.csv")
    row = next(row for row in rows_in("games.csv") if row["agent_1"] == "team:mine+greedy")
    assert arena.play_again(row, {"mine": Last})[-1].over
    with pytest.raises(AgentError, match="'Last' is neither a file nor a built-in agent"):
        arena.play_again(row)


def test_cross_play_on_the_command_line(capsys):
    main(["arena", "expert", "random", "--teams", "--against", "greedy", "--games", "40", "--json", "--html", "a.html"])
    printed = json.loads(capsys.readouterr().out)["cross_play"]
    found = arena.cross_play(["expert", "random"], Classic(teams=True), "greedy", 40)
    assert (printed["names"], printed["win_rates"]) == (["expert", "random"], found.win_rates.tolist())
    with open("a.html") as file:
        assert "as partners, in per cent</h2><img" in file.read()


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (["greedy"], {"rules": Classic()}, "cross-play needs two seats on a side"),
        (["greedy"] * 45, {}, "44 agents at most"),
        (["team:greedy+random"], {}, "give it single agents"),
        (["greedy"], {"start_positions": [Game(TEAMS)]}, "a pair's two orders would differ"),
        (["greedy"], {"sprt": True}, "takes no sprt"),
    ],
)
def test_cross_play_refuses(agents, options, message):
    with pytest.raises(SorryError, match=message):
        arena.cross_play(agents, **{"rules": TEAMS} | options)


# Gauntlets


@pytest.mark.parametrize(
    ("players", "agents", "lineups", "count"), [(2, 6, None, 5), (4, 6, None, 10), (4, 31, 40, 40)]
)
def test_the_first_agent_is_in_every_lineup_and_the_others_equally_often(players, agents, lineups, count):
    members = Plan(Classic(players=players), agents, 1, 0, lineups, gauntlet=True).members
    assert members.shape == (count, players) and not members[:, 0].any()
    assert (np.diff(members) > 0).all()
    assert np.bincount(members[:, 1:].ravel()).tolist() == [0] + [count * (players - 1) // (agents - 1)] * (agents - 1)


def test_a_large_field_does_not_pull_a_gauntlets_ratings_together():
    result = arena.run(["greedy", "expert", *["random"] * 100], TWO, 101 * 40, gauntlet=True, anchor="greedy")
    rate = result.agents[1].win_rate
    assert result.ratings[1].value == pytest.approx(400 * np.log10(rate / (1 - rate)), abs=10)
    assert "greedy played in every game" in str(result)


# Start positions


def test_each_position_is_played_from_every_side():
    positions = [Game.from_text(WON), None, Game.from_text(OPEN)]
    result = arena.run(["expert", "random"], TWO, 50, start_positions=positions, csv="games.csv", luck=True)
    rows = rows_in("games.csv")
    assert result.games == 60
    assert set(Counter((row["start"], row["agent_0"]) for row in rows).values()) == {10}
    assert {(row["winner"], row["first"], row["luck_0"]) for row in rows if row["start"] == "0"} == {("0", "0", "0.0")}
    assert len({row["turns"] for row in rows if row["start"] == "2"}) > 5
    for row in rows[::3]:
        first, given = arena.play_again(row)[0], positions[int(row["start"])]
        assert first.pawns == (given or Game(TWO)).pawns


def test_hidden_cards_are_dealt_anew_and_the_movers_stay():
    game = Game(Classic(players=2, pawns=1, hand_size=5), first=0)
    arena.run([Last, "greedy"], game.rules, 20, start_positions=[game], csv="games.csv")
    hands = [arena.play_again(row, {"Last": Last})[0].hands for row in rows_in("games.csv")]
    assert {each["red"] for each in hands} == {game.hands["red"]}
    assert len({each["yellow"] for each in hands}) == 10


@pytest.mark.slow
def test_luck_from_a_position_narrows_the_interval_around_the_same_rate():
    own = arena.run(["expert", "greedy"], TWO, 2000, start_positions=[Game.from_text(OPEN)], luck=True).agents[0]
    assert own.low < own.adjusted.value < own.high
    assert own.adjusted.high - own.adjusted.low < 0.7 * (own.high - own.low)


def test_positions_on_the_command_line_bring_their_rules(capsys, tmp_path):
    (tmp_path / "starts.txt").write_text(f"\ufeff{WON}\r\n NEW \r\n")
    main(["arena", "greedy", "random", "--start-positions", "starts.txt", "--start-positions", OPEN, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["rules"], printed["start_positions"]) == (TWO.to_dict(), 3)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"start_positions": [Game(Classic())]}, PositionError, "but the rules here are"),
        ({"start_positions": []}, PositionError, "must be a list of games"),
        ({"start_positions": lambda random: None}, SorryError, "no function"),
        ({"start_positions": [Game(TWO)], "replays": "replays"}, SorryError, "write the CSV instead"),
        ({"anchor": "gredy"}, AgentError, "did you mean 'greedy'"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        arena.run(["greedy", "random"], TWO, 4, **options)


# Anchors


def test_an_anchor_shifts_the_ratings_and_gives_the_intervals_of_differences():
    names = ["expert", "greedy", "random"]
    free, anchored = (arena.run(names, TWO, 3000, anchor=anchor).ratings for anchor in (None, " Greedy"))
    assert anchored[1] == (0, 0, 0)
    assert [each.value for each in anchored] == pytest.approx([each.value - free[1].value for each in free])
    assert anchored[0].high - anchored[0].low > 1.3 * (free[0].high - free[0].low)
    half, whole = (arena.run(names[:2], TWO, 1000, anchor=anchor).ratings[0] for anchor in (None, "greedy"))
    assert whole == pytest.approx(2 * np.array(half))


def test_an_anchor_that_never_wins_leaves_the_others_without_an_upper_limit():
    result = arena.run(["expert", "random"], Classic(players=2, hand_size=5, free_pass=True), 20, anchor="random")
    assert result.agents[0].win_rate == 1
    assert 0 < result.ratings[0].low < result.ratings[0].value < result.ratings[0].high == np.inf


# Counts, and who played


@pytest.mark.slow
def test_counts_are_the_means_of_each_sides_moves(tmp_path):
    result = arena.run(["expert", "random"], TEAMS, 16, counts=True, replays="r", replay_count=16, csv="games.csv")
    bumps = Counter()
    for path, row in zip(sorted((tmp_path / "r").iterdir()), rows_in("games.csv"), strict=True):
        replay, by_side = Replay.load(path), [0, 0]
        for before, action, _ in replay.steps():
            by_side[before.player % 2] += sum(
                len(move.bumped) for move in before.legal_moves() if move.action == action
            )
        assert by_side == [int(row["bumps_0"]), int(row["bumps_1"])]
        bumps.update(dict(zip(replay.names[:2], by_side, strict=True)))
    assert {agent.name: 16 * agent.counts["bumps"] for agent in result.agents} == bumps
    assert "mean in a game" in str(result)
    assert arena.run(["expert", "random"], TEAMS, 16, counts=True).agents[0].counts == result.agents[0].counts


def test_a_result_shows_which_agent_played(tmp_path):
    agents = {"best": "master", "pair": Team("master", "greedy"), "greedy": "greedy"}
    result = arena.run(agents, TEAMS, 8, csv="games.csv", anchor="master", replays="r", replay_count=1)
    assert [agent["played"] for agent in result.to_dict()["agents"]] == ["expert", "team:expert+greedy", None]
    arena.write_report(result, "report.html")
    assert "best (expert)" in str(result) and "best (expert)" in (tmp_path / "report.html").read_text()
    assert result.anchor == "best"
    assert Replay.load("r/game-00000.json").names == ("best", "expert", "best", "greedy")
    assert arena.play_again(rows_in("games.csv")[0])[-1].over


# What every kind has


@pytest.mark.slow
@pytest.mark.parametrize(
    ("play", "options", "other"),
    [
        (arena.cross_play, {"against": "greedy"}, {"against": "random"}),
        (arena.run, {"gauntlet": True}, {}),
        (arena.run, {"start_positions": [Game(TEAMS, 1), None]}, {"start_positions": [Game(TEAMS, 2), None]}),
        (arena.run, {"counts": True}, {}),
    ],
    ids=["cross-play", "gauntlet", "positions", "counts"],
)
def test_workers_and_a_journal_change_nothing(play, options, other, tmp_path, workers):
    arguments = ["expert", "greedy", "random"], TEAMS
    plain = figures(play(*arguments, games=96, **options))
    assert figures(play(*arguments, games=96, journal="journal", executor=workers, **options)) == plain
    first, *kept = sorted((tmp_path / "journal").glob("block-*"))
    first.unlink()
    written = [path.stat().st_mtime_ns for path in kept]
    assert figures(play(*arguments, games=96, journal="journal", **options)) == plain
    assert [path.stat().st_mtime_ns for path in kept] == written
    with pytest.raises(SorryError, match="holds another tournament"):
        play(*arguments, games=96, journal="journal", **other)
