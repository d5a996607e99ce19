"""Processes share the cache of compiled code and solutions, and whatever happens to it only costs time."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sorry_env
from sorry_agents import solver
from sorry_env import Classic
from sorry_env._jit import compiled_folder, jit, source_hash
from sorry_env._util.files import cache_folder

pytestmark = pytest.mark.slow  # They compile in new processes.

COMPILING = "sorry-env: compiling; later runs reuse the result\n"
# Each process says when it is ready, and waits for the others.
TOGETHER = "import sys; print(flush=True); sys.stdin.read()"
JIT = "from sorry_env._jit import jit\n@jit\n"
DOUBLE = f"{JIT}def double(number):\n    return 2 * number\n"
SIXFOLD = f"from double import double\n{JIT}def sixfold(number):\n    return 3 * double(number)\n"


def run_at_once(count, folder, imports, expression):
    """What each process printed, on standard output and standard error."""
    script = f"import sys; sys.path.append({str(folder)!r}); {imports}; {TOGETHER}; print({expression})"
    environment = os.environ | {"SORRY_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with contextlib.ExitStack() as stack:
        command = [sys.executable, "-c", script]
        group = [
            stack.enter_context(subprocess.Popen(command, env=environment, text=True, **pipes)) for _ in range(count)
        ]
        for process in group:
            process.stdout.readline()
        for process in group:
            process.stdin.close()
        return [(process.stdout.read().strip(), process.stderr.read()) for process in group]


def test_of_processes_that_start_together_one_compiles_and_says_so(tmp_path):
    def run(count):
        return run_at_once(count, tmp_path, "from sixfold import sixfold", "sixfold(7)")

    (tmp_path / "double.py").write_text(DOUBLE)
    (tmp_path / "sixfold.py").write_text(SIXFOLD)
    assert sorted(run(3)) == [("42", ""), ("42", ""), ("42", COMPILING)]
    assert len(list(tmp_path.glob("cache/compiled/*/*-*"))) == 2
    assert run(1) == [("42", "")]
    (tmp_path / "double.py").write_text(DOUBLE.replace("2 *", "20 *"))
    assert run(1) == [("420", COMPILING)]


WAITING = """import filelock
from double import double
from sorry_env._jit import on_compiling
heard, acquire = [], filelock.FileLock.acquire
on_compiling(heard.append)
filelock.FileLock.acquire = lambda *arguments, **options: heard.append("wait") or acquire(*arguments, **options)
"""


def test_waiting_for_another_process_counts_as_compiling(tmp_path):
    (tmp_path / "double.py").write_text(DOUBLE)
    (tmp_path / "waiting.py").write_text(WAITING)
    assert run_at_once(1, tmp_path, "from waiting import *", "double(1), heard")[0][0] == "2 [True, 'wait', False]"


def triple(number):
    return 3 * number


def had_to_compile():
    function = jit(triple)
    assert function(14) == 42
    return not function.stats.cache_hits


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: os.truncate(path, 100),
        lambda path: flip(path, 0),
        lambda path: flip(path, path.stat().st_size // 2),
    ],
    ids=["deleted", "empty", "cut short", "checksum", "code"],
)
def test_damaged_code_is_compiled_again_and_replaced(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path))
    assert [had_to_compile(), had_to_compile()] == [True, False]
    (path,) = tmp_path.glob("compiled/*/*-*")
    damage(path)
    assert [had_to_compile(), had_to_compile()] == [True, False]


def test_code_runs_where_it_cannot_be_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path))
    had_to_compile()
    (path,) = tmp_path.glob("compiled/*/*-*")
    # Permissions would not stop root, so a folder takes the entry's place, and then a file the cache's.
    path.unlink()
    path.mkdir()
    assert [had_to_compile(), had_to_compile()] == [True, True]
    assert set(path.parent.iterdir()) == {path, path.with_name("locks")}
    monkeypatch.setenv("SORRY_CACHE_DIR", __file__)
    assert [had_to_compile(), had_to_compile()] == [True, True]


ONE_PAWN = Classic(players=2, pawns=1, replace=True)


def test_processes_solve_at_once(tmp_path):
    expected = str(solver.solve(ONE_PAWN).win_probability())
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "compiled").symlink_to((cache_folder() / "compiled").absolute())
    imports = "from sorry_agents.solver import solve; from sorry_env import Classic"
    results = run_at_once(2, tmp_path, imports, f"solve({ONE_PAWN}).win_probability()")
    assert [printed for printed, _ in results] == [expected] * 2
    (path,) = tmp_path.glob("cache/solutions/*")
    assert path.read_bytes() == (cache_folder() / "solutions" / path.name).read_bytes()


def test_a_game_is_solved_where_the_solution_cannot_be_kept(monkeypatch):
    expected = solver.solve(ONE_PAWN).win_probability()
    monkeypatch.setattr(solver, "cache_folder", lambda: Path(__file__))
    monkeypatch.setattr(solver, "_solved", {})
    assert solver.solve(ONE_PAWN).win_probability() == expected


def test_processes_give_their_compiled_functions_different_symbols(tmp_path):
    """Their code meets in the cache, and of two functions with one symbol only one would be run."""
    symbols = []
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "double.py").write_text(DOUBLE)
        symbol = "double(1) and [*double.overloads.values()][0].fndesc.mangled_name"
        symbols += [printed for printed, _ in run_at_once(1, tmp_path / name, "from double import double", symbol)]
    assert all("double" in symbol for symbol in symbols)
    assert symbols[0] != symbols[1]


FORKING = """import os
from double import double
double(1)
def symbol_in_a_child(name):
    if not os.fork():
        os.environ["SORRY_CACHE_DIR"] += name
        print(double(1.0) and [*double.overloads.values()][1].fndesc.mangled_name, flush=True)
        os._exit(0)
    return os.wait()[1]
"""


def test_so_do_forked_processes(tmp_path):
    (tmp_path / "double.py").write_text(DOUBLE)
    (tmp_path / "forking.py").write_text(FORKING)
    ((printed, _),) = run_at_once(1, tmp_path, "from forking import *", "sum(map(symbol_in_a_child, 'ab'))")
    first, second, status = printed.split()
    assert "double" in first and "double" in second and status == "0"
    assert first != second


LOOP = """from sorry_env.lowlevel import jit, per_game
@per_game
def worth(game): ...
@jit
def first_worth(games):
    return worth(games[0])
"""
VERSION = """import numpy as np
from loop import worth
from sorry_env.lowlevel import implements, jit
GAMES = np.zeros(1, [("pips", "i8")])
@implements(worth, GAMES.dtype)
@jit
def own_worth(game):
    return game.pips + 1
"""


def test_cached_loops_follow_a_game_in_another_folder(tmp_path):
    def run():
        return run_at_once(1, tmp_path, "import loop, other.game", "loop.first_worth(other.game.GAMES)")

    (tmp_path / "other").mkdir()
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "other" / "game.py").write_text(VERSION)
    assert run() + run() == [("1", COMPILING), ("1", "")]
    (tmp_path / "other" / "game.py").write_text(VERSION.replace("+ 1", "+ 2"))
    assert run() == [("2", COMPILING)]


def test_code_that_no_file_tells_is_never_cached(tmp_path, monkeypatch):
    def times(factor):
        return jit(lambda number: factor * number)

    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path))
    typed_in = [jit(eval(f"lambda number: {factor} * number")) for factor in (2, 3)]
    assert [function(1) for function in (times(2), times(3), *typed_in)] == [2, 3, 2, 3]


CALLEES = f"""import numpy as np
LARGE = np.arange(200_000)
{JIT}def countdown(number):
    return 0 if number == 0 else 1 + countdown(number - 1)
@jit
def noisy(number):
    print("at", number)
    return number
@jit
def looked_up(number, shift=1):
    return LARGE[number] + shift
@jit
def plain(number):
    return number + 1
@jit
def first(number):
    return plain(countdown(noisy(looked_up(looked_up(number, 2), shift=3))) + looked_up(0))
@jit
def second(number):
    return 2 * plain(number)
"""


def test_callees_have_no_machine_code_unless_they_need_what_only_that_has(tmp_path):
    def run(expression):
        return run_at_once(1, tmp_path, "from callees import *", expression)[0][0]

    (tmp_path / "callees.py").write_text(CALLEES)
    whole = "[len(each.overloads) > 0 for each in (plain, countdown, noisy, looked_up)]"
    assert run(f"first(1), {whole}") == run(f"first(1), {whole}") == "at 6\n8 [False, True, True, True]"
    (kept,) = tmp_path.glob("cache/compiled/*/plain-*")
    written = kept.stat().st_mtime_ns
    assert run("second(1)") == "4"
    assert kept.stat().st_mtime_ns == written


def test_folders_that_have_long_gone_unused_are_cleared_away(tmp_path, monkeypatch):
    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path))
    for name, days in {"old": 31, "recent": 29}.items():
        (tmp_path / "compiled" / name).mkdir(parents=True)
        os.utime(tmp_path / "compiled" / name, (time.time() - days * 86_400,) * 2)
    had_to_compile()
    assert [(tmp_path / "compiled" / name).exists() for name in ("old", "recent")] == [False, True]


def test_a_terminal_shows_each_function_as_it_is_compiled(tmp_path):
    (tmp_path / "double.py").write_text(DOUBLE)
    (tmp_path / "sixfold.py").write_text(SIXFOLD)
    screen, terminal = os.openpty()
    command, environment = [sys.executable, "-c", "from sixfold import sixfold; sixfold(1)"], os.environ.copy()
    subprocess.run(
        command, cwd=tmp_path, env=environment | {"SORRY_CACHE_DIR": str(tmp_path)}, stderr=terminal, check=True
    )
    assert [part.strip() for part in os.read(screen, 4096).decode().split("\r") if part.strip()] == [
        COMPILING.strip(), "function 1: sixfold", "function 2: double",
    ]  # fmt: skip


def test_code_is_kept_in_the_folder_for_its_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path))
    had_to_compile()
    assert [path.parent for path in tmp_path.glob("compiled/*/triple-*")] == [compiled_folder(Path(__file__).parent)]


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.symlink_to("user@host.1234"),
        lambda path: path.symlink_to(path),
        lambda path: path.symlink_to("x" * 300),
        Path.mkdir,
        os.mkfifo,
    ],
    ids=["dangling link", "loop of links", "link to no possible name", "folder", "pipe"],
)
def test_a_neighbour_that_is_no_file_is_passed_over(make, tmp_path):
    (tmp_path / "double.py").write_text(DOUBLE)
    sources = source_hash(tmp_path)
    make(tmp_path / ".#double.py")
    assert run_at_once(1, tmp_path, "from double import double", "double(21)") == [("42", COMPILING)]
    assert [path.parent.name for path in tmp_path.glob("cache/compiled/*/double-*")] == [sources]


@pytest.mark.parametrize("error", [PermissionError, FileNotFoundError], ids=["forbidden", "vanished"])
def test_so_is_one_that_cannot_be_read(error, tmp_path, monkeypatch):
    def read_bytes(path, read=Path.read_bytes):  # Permissions would not stop root.
        if path.name == "bad.py":
            raise error
        return read(path)

    for name in ("alone/double.py", "beside/double.py", "beside/bad.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(DOUBLE)
    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    assert source_hash(tmp_path / "beside") == source_hash(tmp_path / "alone") != source_hash()


def test_the_hash_follows_the_kernel_of_a_new_game(tmp_path):
    def hash_of_the_copy():
        command = [sys.executable, "-B", "-c", "from sorry_env._jit import source_hash; print(source_hash())"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    shutil.copytree(Path(sorry_env.__file__).parent, tmp_path / "sorry_env")
    (kernel := tmp_path / "sorry_env/games/new/kernel").mkdir(parents=True)
    (kernel / "state.py").write_text("GOAL = 1")
    before = hash_of_the_copy()
    (kernel / "state.py").write_text("GOAL = 2")
    assert hash_of_the_copy() != before
