"""Workers take whatever a notebook or a script defines, and only they are ended with the pool."""

import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from sorry_agents.arena import executor_for

from support import ROOT

MATCH = """
import threading
from sorry_agents import Bot, arena
from sorry_env import Classic

{definitions}

if __name__ == "__main__":
    {before}
    alone = arena.run([Picky, "random"], rules, games=24)
    with arena.executor_for(2) as executor:
        shared = arena.run([Picky, "random"], rules, games=24, executor=executor)
    figures = [(each.agents[0].win_rate, each.mean_turns) for each in (alone, shared)]
    assert figures[0] == figures[1], figures
"""
BOT = """
rules = Classic(players=2, pawns=2)
class Picky(Bot):
    index = 0
    def choose(self, view, moves):
        return moves[self.index]
"""
BOT_WITH_A_LOCK = BOT.replace("return", "with lock: return") + "lock = threading.Lock()"


def run_python(*words):
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_a_bot_that_no_file_defines_plays_on_workers():
    run_python("-c", MATCH.format(definitions=BOT, before="Picky.index = -1"))


@pytest.mark.slow
def test_a_scripts_bot_plays_on_workers_although_its_globals_cannot_travel(tmp_path):
    (tmp_path / "script.py").write_text(MATCH.format(definitions=BOT_WITH_A_LOCK, before=""))
    run_python(tmp_path / "script.py")


GLOBALS = """
import random
from sorry_agents.arena import executor_for

GENERATOR = random.Random()

def draw(_):
    return GENERATOR.random()

if __name__ == "__main__":
    def doubled(number):
        return 2 * number

    with executor_for(2) as executor:
        assert len(set(executor.map(draw, range(6)))) == 6
        assert list(executor.map(doubled, range(3))) == [0, 2, 4]
"""


def test_a_scripts_globals_are_each_workers_own_and_what_it_defines_under_its_guard_travels(tmp_path):
    (tmp_path / "script.py").write_text(GLOBALS)
    run_python(tmp_path / "script.py")


@pytest.mark.slow
def test_a_game_that_a_script_registers_is_played_on_workers(tmp_path):
    game = (ROOT / "examples" / "own_game.py").read_text().partition('if __name__ == "__main__":')[0]
    (tmp_path / "script.py").write_text(game + MATCH.format(definitions=BOT, before="rules = Race()"))
    run_python(tmp_path / "script.py")


def test_results_come_back_as_the_callers_own_classes_and_a_failed_call_breaks_nothing():
    class Answer(int):
        pass

    class Unreadable:
        def __reduce__(self):
            return int, ("no number",)

    with executor_for(2) as executor:
        with pytest.raises(ValueError, match="no number"):
            executor.submit(id, Unreadable()).result()
        answer = executor.submit(lambda: Answer(42)).result()
    assert (type(answer), answer) == (Answer, 42)


def test_a_pipe_reaches_a_worker_as_in_any_process_pool():
    ours, theirs = multiprocessing.Pipe()
    with executor_for(2) as executor:
        executor.submit(theirs.send, "hello").result()
    assert ours.poll(5) and ours.recv() == "hello"


def test_an_error_ends_the_workers_but_no_child_of_the_users():
    own = multiprocessing.get_context("spawn").Process(target=time.sleep, args=[600])
    try:
        with pytest.raises(ZeroDivisionError), executor_for(2) as executor:
            worker = executor.submit(os.getpid).result()
            executor.submit(time.sleep, 600)
            own.start()
            raise ZeroDivisionError
        own.join(0.5)
        assert own.is_alive()
        assert worker not in [child.pid for child in multiprocessing.active_children()]
    finally:
        own.kill()
