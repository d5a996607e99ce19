import collections
import csv
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sorry_agents import arena, load
from sorry_agents.arena import ratings
from sorry_agents.arena.stats import SequentialTest, Sums, win_rates
from sorry_agents.cli import main
from sorry_env import AgentError, CardRevenge, Classic, Game, SorryError, TimesTable

from support import GOLDEN
from support.agents import LAYOUTS, ONE_PAWN, FirstLegal, files_in

SMALL = Classic(players=2, pawns=2)


def figures(result):
    """All that must not depend on how the games were shared out."""
    found = result.to_dict()
    for agent in found["agents"]:
        del agent["seconds_per_decision"]
    return found


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("agents", "rules", "arrangements"),
    [(2, Classic(pawns=1), 4), (3, Classic(pawns=1), 12), (4, Classic(pawns=1), 24), (4, SMALL, 12),
     (2, Classic(teams=True, pawns=1), 2)],
)  # fmt: skip
def test_every_arrangement_and_beginner_comes_equally_often_on_shared_deals(agents, rules, arrangements, tmp_path):
    result = arena.run(["random"] * agents, rules, 200, csv=tmp_path / "games.csv")
    rows = rows_of(tmp_path / "games.csv")
    seating = [tuple(row[f"agent_{side}"] for side in range(rules.sides)) for row in rows]
    counts = collections.Counter(zip(seating, (row["first"] for row in rows), strict=True))
    assert len(rows) == result.games >= 200
    assert len(counts) == arrangements * rules.players
    assert len(set(counts.values())) == 1
    assert len({row["seed"] for row in rows}) == result.blocks * rules.players
    # Copies of one agent play the same game in every arrangement, so luck cancels exactly.
    assert [agent.win_rate for agent in result.agents] == pytest.approx([result.par] * agents)
    assert all(agent.low < result.par < agent.high for agent in result.agents)


@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
def test_the_figures_are_those_of_the_rows_and_each_row_plays_again(rules, tmp_path):
    result = arena.run(["greedy", "random"], rules, 40, csv=tmp_path / "games.csv")
    rows = rows_of(tmp_path / "games.csv")
    won = [row for row in rows if row["winner"] and row[f"agent_{row['winner']}"] == "greedy"]
    greedy = result.agents[0]
    assert greedy.win_rate == len(won) / len(rows)
    assert list(greedy.by_seat.values())[1] == sum(row["winner"] == "1" for row in won) * rules.sides / len(rows)
    assert result.truncated == sum(not row["winner"] for row in rows)
    assert result.mean_turns == pytest.approx(np.mean([int(row["turns"]) for row in rows]))
    for row in rows[::13]:
        end = arena.play_again(row)[-1]
        assert end.turns == int(row["turns"])
        assert [str(seat) for seat in end.winners[:1]] == [row["winner"]] * bool(row["winner"])
        assert end.scores[1] == int(row["score_1"])


def rates_of(wins, seats):
    """`wins` is by sample and agent, and each agent is a line-up of its own."""
    agents = np.arange(wins.shape[1])
    sums = Sums(len(agents), 1, sampled=False)
    sums.add(agents, wins.T[:, :, None])
    return win_rates(sums, agents[:, None], np.array([seats]), len(agents))


def test_intervals_cover_the_truth_when_a_blocks_games_are_correlated():
    generator, trials = np.random.default_rng(0), 4000
    wins = generator.binomial(4, generator.beta(1.2, 0.8, (60, trials))).astype(float)
    assert np.mean([low <= 0.6 <= high for _, low, high in rates_of(wins, 4)]) == pytest.approx(0.95, abs=0.012)


def test_a_clean_sweep_keeps_an_interval():
    assert rates_of(np.full((5, 1), 4.0), 4)[0] == pytest.approx((1, 0.839, 1), abs=0.001)


@pytest.mark.parametrize(("excess", "wrong"), [(0, "better"), (0.02, "not better")])
def test_the_sequential_test_keeps_its_error_rates(excess, wrong):
    generator, verdicts = np.random.default_rng(1), []
    for _ in range(1500):
        test = SequentialTest()
        while test.verdict == "undecided":
            test.add(generator.binomial(4, 0.5 + excess, 1000) / 4 - 0.5)
        verdicts.append(test.verdict)
    assert 0.03 < verdicts.count(wrong) / len(verdicts) < 0.062


def test_the_sequential_test_stops_early_either_way():
    better, worse = (arena.run(pair, SMALL, 10**6, sprt=True) for pair in itertools.permutations(["greedy", "random"]))
    assert (better.test.verdict, worse.test.verdict) == ("better", "not better")
    assert max(better.games, worse.games) < 2000


def test_ratings_recover_true_strengths_from_four_player_games():
    generator, truth = np.random.default_rng(2), np.array([-150, -50, 0, 60, 140])
    members = np.array(list(itertools.combinations(range(5), 4)))
    odds = np.exp(truth[members] / ratings.ELO)
    wins = generator.multinomial(8, odds / odds.sum(axis=1, keepdims=True), (600, 5)).transpose(1, 0, 2)
    sums = Sums(5, 16, sampled=False)
    sums.add(np.arange(5), wins.repeat(4, axis=2))
    value, low, high = ratings.estimate(sums, members, 5, 4).T
    assert value == pytest.approx(truth, abs=10)
    assert ((high - low > 5) & (high - low < 20)).all()


@pytest.mark.parametrize(
    ("rules", "gain"),
    [
        (Classic(players=2), 4),
        *(
            pytest.param(each, 1, marks=pytest.mark.slow)
            for each in (Classic(hand_size=5), TimesTable(), CardRevenge())
        ),
    ],
    ids=str,
)
def test_taking_luck_out_narrows_the_interval_around_the_same_rate(rules, gain):
    expert = arena.run(["expert", "greedy"], rules, 800, luck=True).agents[0]
    assert ((expert.high - expert.low) / (expert.adjusted.high - expert.adjusted.low)) ** 2 > gain
    assert expert.adjusted.value == pytest.approx(expert.win_rate, abs=expert.high - expert.low)


def test_luck_averages_zero_even_with_a_net_for_another_game(tmp_path):
    arena.run(["greedy", "random"], ONE_PAWN, 8000, luck=True, csv=tmp_path / "games.csv")
    luck = np.array([float(row["luck_0"]) for row in rows_of(tmp_path / "games.csv")]).reshape(-1, 2).mean(axis=1)
    assert luck.std() > 0.05
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck))


def test_results_do_not_depend_on_the_workers():
    agents = ["expert", "support.agents:FirstLegal", "greedy"]
    alone = figures(arena.run(agents, SMALL, 600, luck=True))
    with ThreadPoolExecutor(3) as threads, arena.executor_for(workers=2) as processes:
        for executor in (threads, processes):
            assert figures(arena.run(agents, SMALL, 600, luck=True, executor=executor)) == alone


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result():
    from distributed import Client, LocalCluster

    agents, killed = ["expert", "greedy"], []
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
        arena.executor_for(scheduler=cluster.scheduler_address) as executor,
    ):  # fmt: skip
        workers = list(client.run(os.getpid).values())

        def kill_one(result):
            if not killed and any(client.processing().values()):
                killed.append(result.games)
                os.kill(workers[0], signal.SIGKILL)

        result = arena.run(agents, SMALL, 4000, executor=executor, on_progress=kill_one)
    assert 0 < killed[0] < result.games
    assert figures(result) == figures(arena.run(agents, SMALL, 4000))


class Counting(FirstLegal):
    """Fails once it has made `limit` choices."""

    def __init__(self, limit=np.inf):
        self.choices, self.limit = 0, limit

    def act(self, observations, masks, seeds=None):
        if self.choices > self.limit:
            raise ZeroDivisionError("worn out")
        self.choices += len(masks)
        return super().act(observations, masks)


def test_a_tournament_resumes_without_losing_or_repeating_a_block(tmp_path):
    whole, resumed, failing = Counting(), Counting(), Counting(limit=5000)
    expected = arena.run([whole, "greedy"], SMALL, 1000, csv=tmp_path / "whole.csv")
    options = {"journal": tmp_path / "journal", "csv": tmp_path / "resumed.csv"}
    with pytest.raises(AgentError, match="worn out"):
        arena.run([failing, "greedy"], SMALL, 1000, **options)
    assert not (tmp_path / "resumed.csv").exists()
    finished = rows_of(tmp_path / "resumed.partial.csv")
    assert len(finished) > 100
    assert finished == rows_of(tmp_path / "whole.csv")[: len(finished)]
    os.truncate(min(tmp_path.glob("journal/block*")), 50)
    assert figures(arena.run([resumed, "greedy"], SMALL, 1000, **options)) == figures(expected)
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "whole.csv").read_text()
    checked = whole.choices * 36 / 1000  # Three chunks of twelve games are played again, to notice a changed agent.
    assert resumed.choices == pytest.approx(whole.choices - 5000 + checked, abs=500)
    before = files_in(tmp_path / "journal")
    with pytest.raises(SorryError, match="its seed is 0, not 1"):
        arena.run([resumed, "greedy"], SMALL, 1000, seed=1, **options)
    assert files_in(tmp_path / "journal") == before


def test_old_journals_rows_and_results_still_hold(tmp_path):
    journal = shutil.copytree(GOLDEN / "journal", tmp_path / "journal")
    result = arena.run({"a": FirstLegal(), "b": "greedy"}, SMALL, 8, journal=journal, csv=tmp_path / "games.csv")
    assert files_in(journal) == files_in(GOLDEN / "journal")  # A chunk that had not served would have new times.
    assert rows_of(tmp_path / "games.csv") == rows_of(GOLDEN / "games.csv")
    assert arena.play_again(rows_of(GOLDEN / "games.csv")[0], {"a": FirstLegal(), "b": "greedy"})[-1].turns == int(
        rows_of(GOLDEN / "games.csv")[0]["turns"]
    )
    old = json.loads((GOLDEN / "arena.json").read_text())
    assert old.keys() <= result.to_dict().keys()
    assert old["agents"][0].keys() <= result.to_dict()["agents"][0].keys()
    assert result.agents[0].win_rate == old["agents"][0]["win_rate"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda observations, masks, seeds: 1 / 0, "ZeroDivisionError"),
        (lambda observations, masks, seeds: masks.argmin(axis=1), r"action \d+ is illegal"),
        (lambda observations, masks, seeds: masks, "shape"),
        (lambda observations, masks, seeds: None, "whole numbers"),
    ],
)
def test_a_faulty_agent_is_named_with_the_seed_and_position(act, message):
    agent = FirstLegal()
    agent.act = act
    with pytest.raises(AgentError, match=rf"(?s)mine failed: .*{message}.*seed \d+, after \d+ turns.*red .*to play"):
        arena.run({"mine": agent, "other": "greedy"}, SMALL)


def test_a_bad_name_fails_before_any_game():
    agent = Counting()
    for name in ("missing.safetensors", "no_such_module:make", GOLDEN / "value-card_revenge.safetensors"):
        with pytest.raises(AgentError):
            arena.run([agent, name], SMALL)
    with pytest.raises(AgentError, match="loaded for"):
        arena.run([agent, load("greedy", Classic())], SMALL)
    assert agent.choices == 0


def test_names_stay_text(tmp_path):
    names = {"=1+1": "greedy", "<script>$\\x$": "random", "[bold]": "greedy"}
    result = arena.run(names, SMALL, 20, csv=tmp_path / "games.csv")
    arena.write_report(result, tmp_path / "report.html")
    page, row = (tmp_path / "report.html").read_text(), rows_of(tmp_path / "games.csv")[0]
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count('src="data:image/png') == page.count("src=") == 2
    assert row["agent_0"] == "'=1+1"
    assert isinstance(arena.play_again(row, names)[-1], Game)
    with pytest.raises(AgentError, match="neither a file nor"):
        arena.play_again(row | {"agent_0": "support.agents:FirstLegal"})


def test_json_is_all_that_the_command_prints(capsys):
    flags = ["--game", "times-table", "--players", "2", "--accuracy", "1,0.5", "--one-as-eleven", "--games", "2e2"]
    assert main(["arena", "greedy", "random", "--json", *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["games"] == 200
    assert result["rules"] == TimesTable(players=2, accuracy=[1, 0.5], one_as_eleven=True).to_dict()
    assert [agent["name"] for agent in result["agents"]] == ["greedy", "random"]
    assert all(agent["low"] < agent["win_rate"] < agent["high"] for agent in result["agents"])


def test_the_command_takes_a_checkpoints_rules(capsys):
    assert main(["arena", str(GOLDEN / "value-card_revenge.safetensors"), "greedy", "--games", "1"]) == 0
    assert capsys.readouterr().out.startswith("CardRevenge()")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["greedy", "--teams", "--players", "3"], "teams need 2 or 4"),
        (["greedy", "--dice-sides", "6"], "classic has no setting 'dice_sides'"),
        (["greedy", "--games", "0"], "games must be"),
        (["greedy", "--sprt"], "two agents"),
        (["greedy", "--html", "no/such/folder.html"], "cannot write"),
        (["greedy", "--referee", "random"], "needs a value net"),
        (["perfect", "greedy"], "positions"),
    ],
)
def test_the_command_refuses_bad_input_in_a_line(arguments, message, capsys):
    assert main(["arena", *arguments]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


def test_help_loads_nothing_heavy():
    code = "import sys; from sorry_agents.cli import main; main([]); assert 'numpy' not in sys.modules"
    assert "arena" in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
