"""Cluster disks, folders that have been on a Mac, and Windows. Their failures are injected."""

import errno
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import pytest

from sorry_agents import arena, load, train
from sorry_agents.cli import main
from sorry_agents.runtime import child, signals
from sorry_agents.runtime.pool import Pool
from sorry_agents.store import positions, run_folder, shipped
from sorry_agents.store.run_folder import RunFolder
from sorry_env import Classic, SorryError
from sorry_env._util import drafts
from sorry_env.internal import open_atomically, write_atomically

from agents.arena.common import program, rows_of
from support.agents import tiny_train, until, write_tiny_recipe

pytestmark = pytest.mark.slow  # Most train in new processes.

RULES = Classic(players=2, pawns=2)


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drafts._drafts_in.cache_clear()


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(signals, "ON_WINDOWS", True)


def hidden_drafts():
    return sorted(path.name.split(".")[1] for path in Path().glob(".*.draft"))


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_disk_without_locks_trains_one_run_at_a_time(number, monkeypatch):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    def second_trainer(row):
        with pytest.raises(SorryError, match="another process is training"), RunFolder(Path("run")).claimed():
            pass
        return False

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(run_folder, "_LEASE_SECONDS", 1.0)
    assert not tiny_train("run", second_trainer).finished
    with filelock.SoftFileLease("lease", lease_duration=1.0):
        left_behind = Path("lease").read_text()
    Path("run/.lease").write_text(left_behind)  # Its holder seems alive, as one on another machine does.
    assert train(resume="run").finished


def test_a_killed_writers_draft_is_cleared_and_a_live_ones_is_not():
    writer = (
        "import os, pathlib, sorry_env.internal as own\n"
        "with own.open_atomically(pathlib.Path('a')), own.open_atomically(pathlib.Path('b')): os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", writer])
    assert hidden_drafts() == ["a", "b"]
    with open_atomically(Path("a")) as file:
        file.write("first")
        drafts._drafts_in.cache_clear()
        write_atomically(Path("a"), "second")
    assert (hidden_drafts(), Path("a").read_text()) == (["b"], "first")
    os.utime(next(Path().glob(".b.*")), (0, time.time() - 2 * 86_400))
    drafts._drafts_in.cache_clear()
    write_atomically(Path("c"), "")
    assert not hidden_drafts()


def test_a_file_that_grows_too_large_is_named():
    limited = ["sh", "-c", 'ulimit -f 64 && exec "$@"', "sh", sys.executable, "-m", "sorry_agents"]
    done = subprocess.run([*limited, "arena", "greedy", "random", "--csv", "games.csv"], capture_output=True, text=True)
    assert (done.returncode, "sorry: games.csv: File too large" in done.stderr) == (1, True)


def test_too_many_start_positions_are_refused_before_any_is_read(monkeypatch):
    Path("many.txt").write_text("classic; red 5\n" * 340_000)
    monkeypatch.setattr(positions, "_game", None)
    with pytest.raises(SorryError, match="has 340,000 positions, and the limit is 25,000"):
        train("quick", settings={"start_positions": "many.txt"})


def visit_a_mac(folder):
    for path in list(Path(folder).rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    Path(folder, ".DS_Store").write_bytes(b"\0")


def test_a_macs_hidden_files_are_passed_over():
    for folder in ("run", "journal"):
        Path(folder).mkdir()
        visit_a_mac(folder)
    visit_a_mac(tiny_train("run", until(512)).folder)
    assert load("run", RULES).notes["steps"] == 512
    visit_a_mac(train(resume="run").folder)
    for _ in range(2):
        result = arena.run(["run/checkpoints"], RULES, 4, journal="journal")
        visit_a_mac("journal")
    assert [name[-16:-12] for name in result.names] == ["0512", "1024"]


def test_a_folder_of_plainly_named_checkpoints_is_a_list_of_entrants():
    best = tiny_train("run", steps=256).best
    Path("class").mkdir()
    for name in ("bo.SafeTensors", "ann.safetensors", "notes.txt"):
        shutil.copy(best, Path("class", name))
    visit_a_mac("class")
    assert arena.run(["class", "greedy"], RULES, 4).names == ["class/ann.safetensors", "class/bo.SafeTensors", "greedy"]
    with pytest.raises(SorryError, match=r"name one of its agents, as in class/ann\.safetensors"):
        load("class", RULES)
    shutil.copy(best, "class")
    with pytest.warns(UserWarning, match="taken for a run, so only best"):
        assert arena.run(["class", "greedy"], RULES, 4).names == ["class", "greedy"]


def test_a_folder_plays_by_the_rules_that_most_of_it_has(capsys):
    Path("class").mkdir()
    for name, players in (("ann", 3), ("bo", 2), ("cy", 2)):
        shutil.copy(shipped.net_path("expert", Classic(players=players)), f"class/{name}.safetensors")
    assert main(["arena", "class", "--games", "4"]) == 0
    assert capsys.readouterr().out.startswith("Classic(players=2)")


def test_files_that_are_open_in_excel_lose_no_result(monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(draft, path):
        if Path(path).stem == "games":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    Path("games-2.csv").write_text("another match")
    assert main(["arena", "greedy", "random", "--games", "32", "--csv", "games.csv", "--html", "games.html"]) == 0
    assert (len(rows_of("games-3.csv")), Path("games-2.csv").read_text()) == (32, "another match")
    assert Path("games-2.html").exists() and "games-3.csv instead" in capsys.readouterr().err


def test_no_wait_for_other_processes_lacks_a_timeout(on_windows, monkeypatch):
    """On Windows, Ctrl-C would not end it."""
    wait, exchange, endless = threading.Condition.wait, child._Child.exchange, []

    def note():
        callers = [frame.name for frame in traceback.extract_stack()]
        if threading.current_thread() is threading.main_thread() and "start" not in callers:
            endless.append(callers[-6:])

    monkeypatch.setattr(
        threading.Condition, "wait", lambda own, timeout=None: (timeout is None and note(), wait(own, timeout))[1]
    )
    monkeypatch.setattr(child._Child, "exchange", lambda *arguments: (note(), exchange(*arguments))[1])
    with ThreadPoolExecutor(1) as executor:
        tiny_train("seeds", seeds=[0, 1], executor=executor, steps=256)
        for _ in range(2):
            arena.run([program(), "random"], RULES, 4, executor=executor, journal="journal")
    arena.run([program(), "random"], RULES, 4)
    assert not endless


def save_on_sigterm(folder):
    with signals.ending_worker_if_terminated(), signals.deferred_signals() as came:
        Path(folder, "begun").touch()
        while not came:
            time.sleep(0.01)
        Path(folder, "saved").touch()


def test_a_worker_on_windows_gets_the_chance_to_save(on_windows, monkeypatch):
    monkeypatch.setattr(os, "kill", None)
    with Pool(1) as pool:
        future = pool.submit(save_on_sigterm, os.getcwd())
        while not Path("begun").exists():
            assert not future.done()
            time.sleep(0.01)
        pool.terminate()
    assert Path("saved").exists()


def test_a_program_is_started_by_the_path_that_which_finds(monkeypatch):
    """As npx.cmd is found for npx."""
    command = program().replace(sys.executable, "npx")
    monkeypatch.setattr(shutil, "which", {"npx": sys.executable}.get)
    assert arena.run([command, "random"], RULES, 8).games == 8


def test_advice_is_quoted_for_windows(on_windows, monkeypatch, capsys):
    monkeypatch.setattr("sorry_agents.cli.train._status", lambda log: signal.raise_signal(signal.SIGINT))
    assert main(["train", write_tiny_recipe("tiny.toml"), "--out", "my runs\\a"]) == 130
    assert 'sorry train --resume "my runs\\a"' in capsys.readouterr().err
