"""Seating, workers, outputs and interruptions of a match, and its command."""

import collections
import dataclasses
import errno
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from sorry_agents import arena, load
from sorry_agents.arena.entrants import admit
from sorry_agents.arena.plan import Plan
from sorry_agents.arena.schedule import Schedule
from sorry_agents.cli import main
from sorry_agents.compiled import search
from sorry_agents.runtime import pool
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import AgentError, Classic, SorryError, TimesTable

from agents.arena.common import MLP, SMALL, Counting, figures, rows_of
from support import GOLDEN
from support.agents import FirstLegal, choices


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


LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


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


def test_a_name_outside_the_outputs_encoding_is_spelt_out(monkeypatch):
    Path("bot.py").write_text("def Zoë(): return 'greedy'", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["watch", "bot.py:Zoë", "--players", "2", "--pawns", "1", "--quiet"]) == 0
    assert b"Zo\\xeb" in output.buffer.getvalue()


def test_chunks_that_share_a_table_keep_their_digits():
    with ThreadPoolExecutor(1) as singly:
        results = [arena.run(["expert", "random"], SMALL, 300, executor=each) for each in (None, singly)]
    assert figures(results[0]) == figures(results[1])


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
