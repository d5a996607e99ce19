"""Entrants in processes of their own, and outside programs."""

import gc
import json
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from sorry_agents import arena, load
from sorry_agents.cli import main
from sorry_agents.players.protocol_server import ProtocolServer
from sorry_agents.runtime import child
from sorry_env import AgentError, CardRevenge, Classic, Game, Replay, SorryError, TimesTable

from agents.arena.common import SMALL, figures, program, rows_of, running
from support import GOLDEN, entrants

FILE = entrants.__file__
HUNTER = f"cmd:node {shlex.quote(str(Path(FILE).parents[2] / 'examples' / 'hunter.js'))}"
SORRY = [sys.executable, "-m", "sorry_agents"]
GENEROUS = 60  # seconds, for tests in which nobody hangs
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("1 / 0", "exit", "(?s)status 1.*ZeroDivisionError"),
        ("reply = {'error': 'my own'}", "crash", "my own"),
        ("time.sleep(600)", "timeout", "no answer"),
        ("reply['action'] = 197", "illegal", "must be one of"),
        ("reply['id'] -= 1", "illegal", '"id"'),
        ("print('thinking')", "illegal", "'thinking', which is no JSON"),
        ("reply['padding'] = 'x' * 10**6", "illegal", "longer than the limit"),
    ],
)
def test_a_programs_fault_forfeits_that_game_alone(fault, kind, message):
    limit = 3 if kind == "timeout" else GENEROUS
    bot = program(f"if asked['game'] == 3 and not os.path.exists('failed'): open('failed', 'w'); {fault}")
    result = arena.run([bot, "greedy"], SMALL, 8, time_limit=limit, on_failure="forfeit", csv="games.csv")
    own, rows = result.agents[0], rows_of(Path("games.csv"))
    assert (own.failures, own.withdrawn, own.first_failure.game, result.truncated) == ({kind: 1}, False, 2, 0)
    with pytest.raises(AgentError, match=message):
        raise AgentError(str(own.first_failure))
    assert [row["forfeit_0"] + row["forfeit_1"] for row in rows] == ["", "", kind, *[""] * 5]
    assert own.win_rate == sum(row.get(f"agent_{row['winner']}") == bot for row in rows) / 8
    assert own.win_rate + result.agents[1].win_rate == 1
    assert not running()
    assert str(arena.play_again(rows[2], {bot: bot})[-1]) == str(own.first_failure.replay.game())


@pytest.mark.parametrize(
    "rules", [Classic(players=3, pawns=1), Classic(pawns=2), Classic(teams=True, pawns=1)], ids=str
)
def test_one_that_keeps_failing_loses_the_rest_and_the_others_share_its_games(rules):
    bot = program("sys.exit()")
    options = {"on_failure": "forfeit", "max_failures": 2, "csv": "games.csv", "replays": "replays", "logs": "logs"}
    result = arena.run([bot, "greedy", "random", "greedy", "random"], rules, 1, journal="journal", **options)
    rows, (own, *others) = rows_of(Path("games.csv")), result.agents
    assert (own.failures, own.withdrawn, result.truncated) == ({"exit": 2}, True, 0)
    shares = dict.fromkeys(result.names, 0)
    for row in rows:
        sides = [side for side in range(rules.sides) if not row[f"forfeit_{side}"]]
        winners = [row["winner"]] if row["winner"] else sides
        assert bool(row["winner"]) == (len(sides) == rules.sides)
        for side in winners:
            shares[row[f"agent_{side}"]] += 1 / len(winners)
    assert [agent.win_rate * agent.seats for agent in result.agents] == pytest.approx(list(shares.values()))
    assert result.forfeited == sum(not row["winner"] for row in rows) > own.seats - 8
    assert result.ratings[0].value < min(rating.value for rating in result.ratings[1:])
    assert sum(rating.value for rating in result.ratings[1:]) == pytest.approx(0, abs=1e-6)
    saved = Replay.load(next(Path("logs").glob("001-*-failure.json")))
    assert saved == own.first_failure.replay == Replay.load(f"replays/game-{own.first_failure.game:05}.json")
    assert saved.names[saved.game().player].endswith("(forfeits)")
    assert len(arena.play_again(next(row for row in rows if "withdrawn" in row.values()))) == 1
    assert not any(agent.failures for agent in others)
    with pytest.warns(UserWarning, match="earlier match"):
        again = arena.run([bot, "greedy", "random", "greedy", "random"], rules, 1, journal="journal", **options)
    assert figures(again) == figures(result)


def test_luck_is_measured_in_forfeited_games_too():
    bot = program("if asked['view']['turns'] > 12: sys.exit()")
    result = arena.run([bot, "greedy"], SMALL, 8, on_failure="forfeit", luck=True, csv="games.csv")
    assert result.forfeited > 4
    assert all(0 < abs(float(row["luck_0"])) < 3 for row in rows_of(Path("games.csv")))


def test_stopping_is_the_default_and_names_the_entrant():
    message = r"(?s)mine failed: ZeroDivisionError.*Traceback.*entrants\.py.*seed \d+, after \d+ turns.*output is in"
    with pytest.raises(AgentError, match=message):
        arena.run({"mine": f"{FILE}:Crashes", "b": "greedy"}, SMALL, 100, time_limit=GENEROUS, logs="logs")
    assert "about to \\x1b[2Jcrash" in Path("logs/001-mine.log").read_text()


def test_an_illegal_action_is_told_without_the_board_and_kept_in_the_journal(tmp_path):
    options = {"on_failure": "forfeit", "max_failures": 1, "journal": tmp_path / "journal"}
    failure = arena.run([f"{FILE}:Cheats", "greedy"], SMALL, 8, **options).agents[0].first_failure
    assert failure.kind == "illegal"
    assert "may play" in failure.message and "\n" not in failure.message


def test_a_failure_leaves_its_place_to_the_traceback_as_stored_ones_do():
    result = arena.run([f"{FILE}:Crashes", "greedy"], SMALL, 8, on_failure="forfeit", max_failures=1)
    failure = result.agents[0].first_failure
    assert "\n  at " in failure.message
    assert str(failure).splitlines()[1].startswith("Traceback")
    stored = pickle.loads(pickle.dumps(failure))
    del vars(stored)["summary"]
    assert str(stored) == str(failure)


def test_a_bot_plays_in_its_own_process_as_in_ours():
    rules = Classic(players=2, pawns=2, hand_size=3)
    here = arena.run([entrants.Remembers, "greedy"], rules, 8, csv="here.csv")
    there = arena.run([entrants.Remembers, "greedy"], rules, 8, csv="there.csv", time_limit=GENEROUS)
    assert figures(here)["agents"] == figures(there)["agents"]
    assert all(a.items() <= b.items() for a, b in zip(*map(rows_of, map(Path, ("here.csv", "there.csv"))), strict=True))


def test_isolated_seeds_do_not_depend_on_the_matchs_yet_rows_play_again(capfd):
    seen = []
    for seed in ("1", "2"):
        flags = ["--players", "2", "--pawns", "2", "--games", "8", "--seed", seed, "--logs", seed, "--csv", "games.csv"]
        assert main(["arena", f"{FILE}:Chatters", "random", "--time-limit", "60", "--json", *flags]) == 0
        assert json.loads(capfd.readouterr().out)["games"] == 8
        seen.append(set(next(Path(seed).glob("*.log")).read_text().split()) - {"seeds"})
    assert len(seen[0] & seen[1]) > 3  # wherever it had a choice at the same move of the same game
    for row in rows_of(Path("games.csv")):
        assert arena.play_again(row, {f"{FILE}:Chatters": entrants.Seeded()})[-1].over


def test_a_contest_gets_a_secret_seed_which_its_journal_keeps(capsys):
    bot, seeds = program(), []
    for journal in ("one", "one", "two"):
        assert (
            main(
                [
                    "arena",
                    bot,
                    "greedy",
                    "--pawns",
                    "1",
                    "--players",
                    "2",
                    "--games",
                    "1",
                    "--json",
                    "--journal",
                    journal,
                ]
            )
            == 0
        )
        seeds.append(json.loads(capsys.readouterr().out)["seed"])
    assert seeds[0] == seeds[1] != seeds[2]


def test_an_entrant_that_cannot_start_is_withdrawn_but_a_mistyped_name_is_refused(monkeypatch):
    Path("broken.py").write_text("def (")
    with pytest.warns(UserWarning, match="cannot start, and is withdrawn.*SyntaxError"):
        result = arena.run(["broken.py:Bot", "greedy"], SMALL, 8, on_failure="forfeit")
    assert (result.agents[0].failures, result.agents[1].win_rate) == ({"start": 1}, 1)
    for name in ("missing.py:Bot", "cmd:no-such-program", "cmd:", "cmd:'open"):
        with pytest.raises(AgentError):
            arena.run([name, "greedy"], SMALL, 8, on_failure="forfeit")
    monkeypatch.setattr(child, "START_SECONDS", 0.01)
    with pytest.raises(AgentError, match="cannot start: no answer"):
        arena.run([f"{FILE}:Seeded", "greedy"], SMALL, 8, time_limit=1)


def test_a_program_gets_the_golden_messages_without_a_shell_and_ends_with_its_agent():
    agent, game = load(program(name="a; $b.py"), SMALL), Game(SMALL, 3)
    while len(game.legal_actions()) < 2:
        game.step(game.legal_actions()[0])
    assert agent.move(game) == pickle.loads(pickle.dumps(agent)).move(game) == game.legal_actions()[0]
    heard, golden = (list(map(json.loads, path.open())) for path in (Path("heard.jsonl"), GOLDEN / "protocol.jsonl"))
    assert heard[0] == golden[0]
    assert heard[1] | {"seed": 5} == golden[1]
    del agent, game
    gc.collect()
    assert not running()


@needs_node
@pytest.mark.parametrize(
    "rules", [Classic(teams=True, pawns=1), TimesTable(players=2, pawns=1), CardRevenge()], ids=str
)
def test_the_example_plays_every_game(rules):
    assert Replay.record(rules, [HUNTER, "greedy"]).game().over


def test_a_program_is_an_opponent_in_interleaved_games():
    env = gymnasium.make_vec("sorry/classic-v0", 3, rules=Classic(players=2, pawns=2), opponents=program())
    infos = env.reset(seed=0)[1]
    for _ in range(12):
        infos = env.step(infos["action_mask"].argmax(axis=1))[-1]
    heard = list(map(json.loads, Path("heard.jsonl").read_text().splitlines()))
    firsts = [each["game"] for each in heard if each.get("new")]
    assert firsts == list(range(1, len(firsts) + 1))
    assert len(firsts) >= 3
    env.close()
    del env
    gc.collect()
    assert not running()


@needs_node
@pytest.mark.slow
def test_the_example_beats_random():
    assert arena.run([HUNTER, "random"], SMALL, 200).agents[0].low > 0.5


def test_the_engine_answers_golden_messages_positions_and_nonsense():
    hello, choose, end = (GOLDEN / "protocol.jsonl").read_bytes().splitlines()
    server = ProtocolServer("greedy")
    assert "hello first" in server.answer(choose)["error"]
    assert server.answer(hello)["version"] == 1
    assert (server.answer(choose)["id"], server.answer(end)) == (1, None)
    position = {"pawns": {"red": [5, 25], "yellow": [28]}, "turn": "red", "hands": {"red": ["3"]}}
    reply = server.answer(json.dumps({"type": "choose", "position": position}).encode())
    assert reply["move"]["bumped"] == (("yellow", 28),)
    for request in (b"{", b"[]", b"\xff", b'{"type": "go"}', b'{"type": "choose"}', hello.replace(b":1,", b":2,")):
        assert server.answer(request)["error"]


@pytest.mark.slow
@pytest.mark.parametrize("agent", [f"{FILE}:Remembers", "expert"])
def test_an_agent_plays_through_the_engine_as_it_does_here(agent):
    served = "cmd:" + shlex.join([*SORRY, "engine", agent])
    here, there = (arena.run([each, "greedy"], SMALL, 8, time_limit=GENEROUS) for each in (load(agent, SMALL), served))
    assert (here.mean_turns, here.agents[0].by_seat) == (there.mean_turns, there.agents[0].by_seat)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_hanging_entrant_and_its_child_end_with_the_organiser(how):
    command = [*SORRY, "arena", f"{FILE}:Hangs", "greedy", "--time-limit", "500"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as organiser:
        wait_for(lambda: len(list(Path().glob("*.pid"))) == 2)
        organiser.send_signal(how)
        assert ("Hangs was choosing" in organiser.communicate()[1]) == (how == signal.SIGINT)
    wait_for(lambda: not running())


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A job in the background inherits that it is ignored.


@pytest.mark.slow
@pytest.mark.parametrize(("how", "workers", "status"), [(signal.SIGINT, "2", 130), (signal.SIGTERM, "1", 143)])
def test_a_signal_keeps_and_prints_what_was_played(how, workers, status):
    command = [
        *SORRY,
        "arena",
        "greedy",
        "random",
        "--games",
        "1e8",
        "--workers",
        workers,
        "--csv",
        "games.csv",
        "--json",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, preexec_fn=hear_ctrl_c) as organiser:
        wait_for(lambda: any(draft.stat().st_size > 10**6 for draft in Path().glob(".games*")))
        organiser.send_signal(how)
        printed, errors = organiser.communicate()
    assert organiser.returncode == status
    assert "Error" not in errors
    assert json.loads(printed)["games"] == len(rows_of(Path("games.csv"))) > 4000
    assert [path.name for path in Path().iterdir()] == ["games.csv"]


@pytest.mark.slow
def test_the_time_limit_is_for_one_choice_and_not_for_a_batch():
    class Slow(entrants.Seeded):
        def act(self, observations, masks, seeds):
            time.sleep(600 * (len(masks) > 1))
            return super().act(observations, masks, seeds)

    assert arena.run([Slow(), "greedy"], Classic(players=2, pawns=2), 8, time_limit=3).forfeited == 0


@pytest.mark.slow
def test_a_failure_that_no_single_game_shows_is_still_counted():
    class OnlySingly:
        def act(self, observations, masks, seeds):
            return [np.argmax(masks[0])]

    assert arena.run([OnlySingly(), "greedy"], SMALL, 8, on_failure="forfeit").agents[0].failures == {"illegal": 2}


@needs_node
@pytest.mark.slow
def test_a_class_tournament_ends_with_all_its_files_alike_on_one_worker_two_and_dask():
    from distributed import LocalCluster

    faulty = {"Crashes": "crash", "Exits": "exit", "Dies": "exit", "Hangs": "timeout", "Cheats": "illegal"}
    field = [*(f"{FILE}:{name}" for name in [*faulty, "Chatters"]), HUNTER, *["greedy"] * 12, *["random"] * 11]
    found = []
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        for name, where in {"one": (1,), "two": (2,), "dask": (1, cluster.scheduler_address)}.items():
            (out := Path(name)).mkdir()
            with arena.executor_for(*where) as executor:
                result = arena.run(
                    field, Classic(pawns=2, max_turns=40), 1, 7, executor=executor, lineups=15, time_limit=3,
                    on_failure="forfeit", max_failures=1, csv=out / "games.csv", replays=out / "replays",
                    logs=out / "logs", journal=out / "journal",
                )  # fmt: skip
            files = [out / "games.csv", *sorted(out.glob("replays/*")), *sorted(out.glob("logs/*.json"))]
            found.append((figures(result), [path.read_text() for path in files]))
            assert len(files) == 1 + 10 + len(faulty)
            wait_for(lambda: not running())
    assert found[0] == found[1] == found[2]
    assert [agent.failures for agent in result.agents] == [{kind: 1} for kind in faulty.values()] + [{}] * 25
    assert result.games == len(rows_of(out / "games.csv")) == 15 * 96
    arena.write_report(result, "report.html")
    page = Path("report.html").read_text()
    assert page.count("<a download") == len(faulty)
    assert "ZeroDivisionError" in page


@pytest.mark.parametrize("options", [{"time_limit": 0}, {"time_limit": np.nan}, {"on_failure": "go"}, {"lineups": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(SorryError):
        arena.run(["greedy"], SMALL, 1, **options)
