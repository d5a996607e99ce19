"""No checkpoint can stall a match or take the machine's memory, and Ctrl-C stops any."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from onnx import ModelProto

from sorry_agents import arena, load
from sorry_agents.arena.output import replays_and_logs
from sorry_agents.cli import main
from sorry_agents.players.baselines import Greedy
from sorry_agents.runtime.child import MAX_OUTPUT_BYTES, Process
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import AgentError

from agents.arena.common import figures, rows_of
from support import GOLDEN, entrants, graphs, models
from support.agents import choices
from support.graphs import RULES

pytestmark = pytest.mark.slow  # They start processes, and wait for their limits.

# A test that fails must not take the machine with it.
CAPPED = ["sh", "-c", 'ulimit -v 4000000 && ulimit -t 200 && exec "$@"', "sh", sys.executable, "-m", "sorry_agents"]


def capped(*words):
    return subprocess.run([*CAPPED, *words], capture_output=True, text=True, timeout=400)


@pytest.mark.parametrize(
    ("make", "message"),
    [(graphs.scanning, "uses Scan"), (graphs.dropping, "Dropout in training mode"), (graphs.wordy, "with text")],
)
def test_a_graph_that_does_more_than_compute_is_refused(make, message):
    with pytest.raises(AgentError, match=message):
        load(make(Path("net")), RULES)


@pytest.mark.parametrize("options", [{"ratio": 0}, {"training": False}])
def test_a_dropout_that_drops_nothing_is_allowed(options):
    observations, masks, _ = choices(RULES, 4, 5)
    assert masks[range(4), load(graphs.dropping(Path("net"), **options), RULES).act(observations, masks)].all()


@pytest.mark.parametrize("operator", ["Scan", "Dropout"])
def test_what_a_release_saved_with_these_operators_still_plays(operator):
    path = GOLDEN / f"graph-with-{operator.lower()}.safetensors"
    graph = ModelProto.FromString(Checkpoint.read(path).tensors["graph"].tobytes()).graph
    assert operator in [node.op_type for node in graph.node]
    assert arena.run([path, "random"], models.RULES, games=4).games >= 4


@pytest.mark.parametrize("start", ["seen", "one"], ids=["when asked", "when loaded"])
def test_a_graph_that_needs_gigabytes_is_refused(start):
    done = capped("arena", graphs.huge(Path("net"), start), "greedy")
    assert (done.returncode, "more memory for one choice than the limit of 512 MB" in done.stderr) == (1, True)


def test_a_graphs_process_is_ended_if_it_grows_too_large():
    done = capped("arena", graphs.doubling_its_rank(Path("net")), "greedy", "--time-limit", "60")
    assert (done.returncode, "took more memory than the limit of 1.5 GB" in done.stderr) == (1, True)


def test_a_batch_that_needs_too_much_memory_is_split():
    observations, masks, _ = choices(RULES, 8, 5)
    large, plain = load(graphs.large_for_each_row(Path("large")), RULES), load(graphs.write(Path("plain")), RULES)
    assert large.probabilities(observations * 0, masks).tolist() == plain.probabilities(observations, masks).tolist()


@pytest.mark.parametrize(
    ("command", "number", "status"),
    [("arena", signal.SIGINT, 130), ("arena", signal.SIGTERM, 143), ("watch", signal.SIGINT, 130)],
)
def test_a_signal_stops_a_graph_within_one_operator(command, number, status):
    assert main(["arena", graphs.write(Path("plain")), "greedy", "--games", "2"]) == 0  # It compiles.
    process = subprocess.Popen([*CAPPED, command, graphs.one_long_operator(Path("net")), "greedy"])
    try:
        while sum(psutil.Process(process.pid).cpu_times()[:2]) < 10:
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(number)
        assert process.wait(30) == status
    finally:
        process.kill()


def test_a_built_in_agent_that_fails_forfeits_and_its_rows_say_so(monkeypatch):
    def act(agent, observations, masks, seeds):
        return 1 / 0 if (seeds % 40 == 0).any() else masks.argmax(axis=1)

    monkeypatch.setattr(Greedy, "act", act)
    result = arena.run(["greedy", "random"], RULES, 40, on_failure="forfeit", max_failures=99, csv="games.csv")
    forfeits = [row for row in rows_of("games.csv") if "crash" in (row["forfeit_0"], row["forfeit_1"])]
    assert 0 < len(forfeits) == result.agents[0].failures["crash"] < 40
    assert "ZeroDivisionError" in result.agents[0].first_failure.message


def test_a_time_limit_changes_no_game_of_a_graph():
    net = Path(graphs.write(Path("net")))
    options = {"deterministic": False, "games": 40, "csv": "games.csv"}
    free, limited = (arena.run([net, "random"], RULES, **options, time_limit=limit) for limit in (None, 60))
    assert figures(free)["agents"] == figures(limited)["agents"]
    assert arena.play_again(rows_of("games.csv")[0])[-1].over


def test_ten_misbehaving_entrants_end_alike_on_one_worker_and_on_two():
    (folder := Path("class")).mkdir()
    (folder / "a-damaged.safetensors").write_text("half a download")
    (folder / "._b.safetensors").write_text("a Mac's")
    makers = graphs.products, graphs.one_long_operator, graphs.huge, graphs.scanning, graphs.not_a_number
    for letter, make in zip("bcdef", makers, strict=True):
        make(folder / f"{letter}.safetensors")
    graphs.products(folder / "g.safetensors", start="one")
    Path("bots.py").write_text(Path(entrants.__file__).read_text().replace("one_in = 50", "one_in = 1"))
    bots = [f"bots.py:{name}" for name in ("Crashes", "Hangs", "Cheats")]
    limits = "--time-limit 2 --on-failure forfeit --max-failures 1 --games 1 --lineups 30 --seed 5 --json"
    found = []
    for workers in "12":
        done = capped("arena", "class", *bots, *["greedy", "random"] * 5, *limits.split(), "--workers", workers)
        assert done.returncode == 0, done.stderr
        found.append(json.loads(done.stdout))
        for agent in found[-1]["agents"]:
            del agent["seconds_per_decision"]
    assert found[0] == found[1]
    first_failures = [agent["first_failure"] and agent["first_failure"]["kind"] for agent in found[0]["agents"]]
    checkpoints = ["start", "timeout", "timeout", "crash", "start", "crash", "timeout"]
    assert first_failures == [*checkpoints, "crash", "timeout", "illegal", *[None] * 10]


def test_a_childs_output_has_no_gaps():
    echo = (
        "import sys\nfor line in sys.stdin: print(line, end='', file=sys.stderr, flush=True); print('{}', flush=True)"
    )
    process = Process([sys.executable, "-S", "-c", echo])
    for line in ("x" * (MAX_OUTPUT_BYTES // 2) + "\n", "one\n", "two\n"):
        process.ask(line.encode(), 60)
        assert process.output() == line
    process.close()


def test_a_log_keeps_to_its_limit_in_bytes(monkeypatch):
    monkeypatch.setattr(replays_and_logs, "MAX_LOG_BYTES", 1000)
    writer = replays_and_logs.LogWriter(Path("logs"), arena.run(["greedy", "random"], RULES, 4))
    for _ in range(50):
        writer.write({0: "é\x00" * 20})
    content = Path("logs/001-greedy.log").read_bytes()
    assert 990 < len(content) <= 1000
    assert content.decode().endswith("[the log is full]\n") and content.count(b"full") == 1
