"""Verdicts that are never stale, sampled line-ups, and work that is not lost."""

import csv
import dataclasses
import errno
import io
import json
import math
import pickle
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from sorry_agents import arena, load
from sorry_agents.arena import plots
from sorry_agents.arena.entrants import Entrant, admit
from sorry_agents.arena.outcomes import Outcomes
from sorry_agents.arena.plan import Plan
from sorry_agents.arena.schedule import Schedule
from sorry_agents.cli import main
from sorry_agents.compiled import search
from sorry_agents.runtime import pool
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import Classic, SorryError

from agents.arena.test_arena import GOLDEN, SMALL, figures, rows_of
from support.agents import FirstLegal, choices

MLP = GOLDEN / "mlp-classic.safetensors"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_journal_notices_swapped_agents_changed_code_and_changed_behaviour():
    arena.run({"a": "greedy", "b": "random"}, SMALL, 40, journal="swapped")
    with pytest.raises(SorryError, match="the digests of 'a', 'b' have changed"):
        arena.run({"a": "random", "b": "greedy"}, SMALL, 40, journal="swapped")
    Path("mine.py").write_text("def make(rules): return open('choice').read()")
    Path("choice").write_text("random")
    field = ["greedy", "random", "greedy", "mine.py:make"]
    arena.run(field, SMALL, 200, journal="journal")
    Path("choice").write_text("greedy")
    with pytest.raises(SorryError, match=r"do not repeat, so .*mine\.py:make has changed"):
        arena.run(field, SMALL, 200, journal="journal")
    Path("mine.py").write_text("def make(rules): return 'random'")
    with pytest.raises(SorryError, match=r"digests of 'mine\.py:make'"):
        arena.run(field, SMALL, 200, journal="journal")
    with pytest.raises(SorryError, match="do not repeat"):
        arena.run({"a": "random", "b": "greedy"}, SMALL, 8, journal=shutil.copytree(GOLDEN / "journal", "released"))


def test_rows_play_again_after_sampling_and_never_as_another_game():
    net, saved = shutil.copy(MLP, "net.safetensors"), Checkpoint.read(MLP)
    arena.run([net, "greedy"], saved.rules, 8, deterministic=False, csv="games.csv")
    rows = rows_of(Path("games.csv"))[:3]
    released = [dict(list(row.items())[: list(row).index("rules") + 1]) for row in rows]
    for row in rows + released:
        assert arena.play_again(row)[-1].turns == int(row["turns"])
    dataclasses.replace(saved, tensors={name: -each for name, each in saved.tensors.items()}).write(Path(net))
    with pytest.raises(SorryError, match="other weights"):
        arena.play_again(rows[0])
    with pytest.raises(SorryError, match="do not play the row's game"):
        arena.play_again(released[0])


def test_a_csv_with_semicolons_gets_a_hint():
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(csv.reader((GOLDEN / "games.csv").read_text().splitlines()))
    with pytest.raises(SorryError, match="delimiter=';'"):
        arena.play_again(next(csv.DictReader(text.getvalue().splitlines())))


def by_strength(strengths, games, players=2, seed=0, lineups=None):
    """A tournament with simulated winners."""
    plan = Plan(Classic(players=players), len(strengths), games, seed, lineups)
    seating = plan.seating(blocks := range(plan.blocks))
    luck = np.random.default_rng(seed).gumbel(size=seating.owners.shape)
    blank = Outcomes.blank(len(luck), players, plan.agents)
    result = arena.Result(plan, [Entrant(str(agent), None) for agent in range(plan.agents)])
    result._add(
        blocks, seating, dataclasses.replace(blank, winners=(np.array(strengths)[seating.owners] + luck).argmax(1))
    )
    return result


def test_rating_intervals_do_not_collapse():
    _, low, high = arena.run(["greedy", "greedy"], SMALL, 8).ratings[0]
    assert low < -150 < 150 < high
    sweep = by_strength([99, 0], 40)
    least = sweep.agents[0].low
    assert sweep.ratings[0][1:] == pytest.approx((200 * math.log10(least / (1 - least)), math.inf))
    assert sweep.ratings[1].low == -math.inf
    assert json.loads(json.dumps(sweep.to_dict(), allow_nan=False))["agents"][0]["rating"]["high"] is None
    assert "(+204 or more)" in str(sweep)
    hopeless, *others = by_strength([-99, 0, 0, 0], 1200).ratings
    assert hopeless.low == -math.inf < hopeless.high < -500
    assert all(20 < each.high - each.low < 80 for each in others)
    assert plots.ratings(sweep)


@pytest.mark.parametrize(("agents", "lineups"), [(6, None), (30, 200)])
def test_intervals_are_as_wide_as_tournaments_vary(agents, lineups):
    results = [by_strength(np.linspace(-2, 2, agents), 1200, 2, seed, lineups) for seed in range(60)]
    rates = [[(each.win_rate, each.low, each.high) for each in result.agents] for result in results]
    for value, low, high in (np.array(each).T for each in (rates, [result.ratings for result in results])):
        assert 0.9 < np.mean(high - low) / np.mean(2 * 1.96 * value.std(axis=1)) < 1.2


@pytest.mark.parametrize(("agents", "players", "lineups"), [(25, 4, None), (7, 3, 11), (1000, 4, None), (5, 4, 4)])
def test_sampled_lineups_are_balanced(agents, players, lineups):
    plan = Plan(Classic(players=players), agents, 10_000, 0, lineups)
    assert plan.sampled
    assert len(plan.members) == (lineups or len(plan.members))
    assert (np.diff(plan.members) > 0).all()
    assert np.ptp(np.bincount(plan.members.ravel(), minlength=agents)) <= 1
    assert plan.members.tolist() != dataclasses.replace(plan, seed=1).members.tolist()


@pytest.mark.slow
def test_a_thousand_entrants():
    result = arena.run(["greedy", "random"] * 500, Classic(players=2, pawns=1, hand_size=3), 1, lineups=2000)
    assert {agent.seats for agent in result.agents} == {16}
    assert np.mean([rating.value for rating in result.ratings[::2]]) > 20
    arena.write_report(result, "report.html")
    with pytest.raises(SorryError, match="1,000 agents at most"):
        arena.run(["greedy"] * 1001, SMALL)


@pytest.mark.parametrize("rules", [Classic(players=3, pawns=1), Classic(teams=True, pawns=1)], ids=str)
def test_rates_by_turn_order_are_those_of_the_rows(rules):
    result = arena.run(["greedy", "random"], rules, 200, csv="games.csv")
    wins = np.zeros(rules.sides)
    for row in rows_of(Path("games.csv")):
        wins[(int(row["winner"]) - int(row["first"])) % rules.sides] += row[f"agent_{row['winner']}"] == "greedy"
    assert result.agents[0].by_turn_order == pytest.approx(wins * rules.sides / result.games)


def test_a_result_shows_itself_and_says_what_played():
    result = arena.run({"<b>\x1b[2J": "expert", "_b": FirstLegal()}, SMALL, 8)
    assert f"{result.agents[0].win_rate:.1%}" in str(result)
    assert "\x1b" not in str(result) + result._repr_html_()
    assert "<td>&lt;b&gt;" in result._repr_html_()
    assert result.to_dict()["package_version"] == version("sorry-env")
    assert [len(agent.digest) for agent in result.agents] == [64, 64]
    assert result.agents[0].digest == load("expert", SMALL).digest
    axes = plots.new_axes()
    axes.plot([0], label=plots.label_of("_b"))
    assert len(axes.legend().get_texts()) == 1
    assert arena.run({"a #2": "greedy"}, SMALL, 1).names == ["a #2"]


def test_a_name_outside_the_outputs_encoding_is_spelt_out(monkeypatch):
    Path("bot.py").write_text("def Zoë(): return 'greedy'", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["watch", "bot.py:Zoë", "--players", "2", "--pawns", "1", "--quiet"]) == 0
    assert b"Zo\\xeb" in output.buffer.getvalue()


def test_chunks_that_share_a_table_keep_their_digits():
    with ThreadPoolExecutor(1) as singly:
        results = [arena.run(["expert", "random"], SMALL, 300, executor=each) for each in (None, singly)]
    assert figures(results[0]) == figures(results[1])


def test_ctrl_c_keeps_the_rows_that_were_counted():
    def stop(result):
        if result.games >= 24:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        arena.run(["greedy", "random"], SMALL, 1000, csv="games.csv", on_progress=stop)
    assert len(rows_of(Path("games.csv"))) == 24
    assert [path.name for path in Path().iterdir()] == ["games.csv"]


def test_ctrl_c_stops_a_long_search(monkeypatch):
    release, returned = threading.Event(), []

    def deaf(*arguments):
        """As compiled code is."""
        assert threading.current_thread() is not threading.main_thread()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        returned.append(release.wait(60))

    monkeypatch.setattr(search, "choose_by_search", deaf)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt, match="search:1000000000:expert was choosing"):
        arena.run(["search:1000000000:expert", "greedy"], SMALL)
    signal.signal(signal.SIGINT, before)
    assert not returned
    release.set()


def test_a_search_comes_back_to_python_between_a_few_rows_and_chooses_the_same(monkeypatch):
    agent, (observations, masks, seeds) = load("search:50:expert", SMALL), choices(SMALL, 7)
    rows = np.flatnonzero(masks.sum(axis=1) > 1)[:7]
    observations, masks, seeds = observations[rows], masks[rows], seeds[rows]
    at_once, compiled, sizes = agent.act(observations, masks, seeds), search.choose_by_search, []
    monkeypatch.setattr("sorry_agents.players.search._NODES_AT_ONCE", 150)
    monkeypatch.setattr(search, "choose_by_search", lambda *given: sizes.append(len(given[-1])) or compiled(*given))
    assert agent.act(observations, masks, seeds).tolist() == at_once.tolist()
    assert sizes == [3, 3, 1]
    masks[4] = 0
    with pytest.raises(SorryError, match="row 4"):
        agent.act(observations, masks, seeds)


def test_work_that_waits_for_a_worker_is_small():
    plan = Plan(Classic(), 2, 10**6, 0)
    task = Schedule(plan, admit(["greedy", "greedy"], Classic(), True)).task(plan.chunk_at(0))
    assert len(pickle.dumps(task)) < len(task.chunk.seating().seeds) * 4


def test_a_result_that_the_first_release_pickled_has_its_figures():
    folder = GOLDEN.parent / "released/70250b5/results"
    result, expected = pickle.loads((folder / "result.pickle").read_bytes()), (folder / "result.json").read_text()

    def has_all(found, stored):
        if isinstance(stored, dict | list):
            keys = stored if isinstance(stored, dict) else range(len(stored))
            return all(has_all(found[key], stored[key]) for key in keys)
        return found == pytest.approx(stored, abs=1e-4)

    assert has_all(result.to_dict(), json.loads(expected))
    assert "62.5% (39.5-85.5)" in str(pickle.loads(pickle.dumps(result)))
    assert pickle.loads((folder / "standings.pickle").read_bytes()) == result.agents


def test_only_the_checkpoints_of_one_run_make_a_curve():
    for run, steps in ("a", 10), ("a", 9), ("b", 5):
        checkpoint = dataclasses.replace(Checkpoint.read(MLP), notes={"steps": steps})
        Path(run, "checkpoints").mkdir(parents=True, exist_ok=True)
        checkpoint.write(Path(run, f"checkpoints/step-{steps}.safetensors"))
    result = arena.run(["a/checkpoints", "b/checkpoints", "expert"], checkpoint.rules, 1)
    assert plots.checkpoints_by_run(result) == {str(Path("a/checkpoints")): [1, 0]}
    assert plots.strength_over_training(result).startswith(b"\x89PNG")
    assert plots.strength_over_training(arena.run(["b", "expert"], checkpoint.rules, 1)) is None


def test_an_empty_row_is_called_so():
    with pytest.raises(SorryError, match="row is empty"):
        arena.play_again({"version": " ", "game": "", "seed": None})


def test_a_sequential_test_takes_lists_and_keeps_its_verdict():
    test = arena.SequentialTest()
    assert (test.add([]), test.add([0.25] * 40), test.verdict) == (0, 30, "better")
    assert (test.add([-0.5] * 500), test.verdict) == (0, "better")
    with pytest.raises(SorryError, match="finite"):
        arena.SequentialTest().add([math.nan])


def test_the_table_is_printed_though_the_disk_is_full(monkeypatch, capsys):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    for flag in ("--html", "--csv"):
        assert main(["arena", "greedy", "random", "--games", "16", flag, "file"]) == 1
        printed = capsys.readouterr()
        assert "win rate" in printed.out
        assert "No space left" in printed.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("output", ["csv", "replays", "logs", "journal"])
def test_every_output_is_checked_before_any_game(output):
    Path("file").touch()
    with pytest.raises((SorryError, OSError)):
        arena.run(["greedy"], SMALL, on_progress=pytest.fail, **{output: "file/below"})


def test_a_reused_folder_of_replays_holds_one_match():
    arena.run(["greedy"], SMALL, 8, replays="replays", replay_count=3)
    with pytest.warns(UserWarning, match="earlier-1"):
        arena.run(["random"], SMALL, 8, replays="replays", replay_count=1)
    assert [path.name for path in Path("replays").glob("*.json")] == ["game-00000.json"]
    assert len(list(Path("replays/earlier-1").iterdir())) == 3


def test_a_folder_of_seeds_stands_for_its_runs():
    for seed in (10, 9):
        Path(f"seeds/seed-{seed}").mkdir(parents=True)
        shutil.copy(MLP, f"seeds/seed-{seed}/best.safetensors")
    assert arena.run(["seeds"], Checkpoint.read(MLP).rules, 1).names == ["seeds/seed-9", "seeds/seed-10"]


def test_windows_gets_61_workers_at_most(monkeypatch):
    monkeypatch.setattr(pool, "sys", type("Windows", (), {"platform": "win32"}))
    with pytest.warns(UserWarning, match="61 workers"), arena.executor_for(100) as workers:
        assert workers._max_workers == 61


@pytest.mark.slow
def test_a_cluster_without_workers_is_reported_and_so_is_its_loss():
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        closing = threading.Timer(1, cluster.close)
        with (
            pytest.raises(SorryError, match="scheduler was lost"),
            pytest.warns(UserWarning, match="has no worker"),
            arena.executor_for(scheduler=cluster.scheduler_address) as executor,
        ):
            closing.start()
            arena.run(["greedy"], SMALL, 8, executor=executor)
        closing.join()
