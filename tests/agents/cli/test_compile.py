"""`sorry compile` leaves nothing for the first use, and `sorry train` compiles on two cores."""

import os
import subprocess
import sys

import pytest

from sorry_agents import warm_up
from sorry_agents.cli import main
from sorry_agents.runtime import child
from sorry_env import Classic

from support.agents import tiny_recipe


def test_an_unknown_part_is_refused(capsys):
    assert main(["compile", "trainig"]) == 1
    assert "training" in capsys.readouterr().err


def test_the_helper_starts_only_for_an_empty_cache_and_ends_with_the_run(tmp_path, monkeypatch):
    def helpers():
        started.clear()
        with warm_up.head_start(tiny_recipe()):
            assert all(helper.poll() is None for helper in started)
        assert all(helper.returncode is not None for helper in started)
        return len(started)

    child._guard(os.getpid())  # It is no helper.
    started, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *words, **options: started.append(start(*words, **options)) or started[-1]
    )
    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(warm_up, "usable_cores", lambda: 2)
    assert helpers() == 1
    warm_up._done_file("policy", Classic()).touch()
    assert helpers() == 0


@pytest.mark.slow
def test_the_helper_notes_that_it_is_done():
    done = warm_up._done_file("policy", Classic())
    done.unlink(missing_ok=True)
    subprocess.run([sys.executable, "-P", "-m", warm_up.__name__, "policy", "classic"], check=True)
    assert done.exists()


HELP_THEN_TRAIN = """
import sys, sorry_env
from sorry_agents.compiled import policy, self_play, sparse
from sorry_env.engine import seated
from sorry_agents import warm_up
warm_up.run(("policy" if sys.argv[1] == "ppo" else "value", "classic"))
assert "torch" not in sys.modules
own = policy.list_choices if sys.argv[1] == "ppo" else self_play.play
passes = [sparse.embed_rows, sparse.add_gradient, sparse.add_strides, sparse.write_stride_gradient]
functions = [own, *passes, seated.play_on]
before = [each.signatures for each in functions]
from sorry_agents import train
train({"algorithm": sys.argv[1], "steps": 1, "evaluation": {"games": 4, "final_games": 0}}, "run")
assert all(before) and before == [each.signatures for each in functions]
"""


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_the_helper_compiles_just_what_the_run_then_calls(algorithm, tmp_path):
    subprocess.run([sys.executable, "-c", HELP_THEN_TRAIN, algorithm], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_the_commands_compile_nothing_afterwards(tmp_path):
    def sorry(words):
        environment = os.environ | {"SORRY_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-m", "sorry_agents", *words.split()]
        return subprocess.run(command, env=environment, cwd=tmp_path, check=True, capture_output=True, text=True).stderr

    assert "compiling" in sorry("compile --game classic")
    for words in (
        "train quick --players 2 steps=1 evaluation.games=10 evaluation.final_games=10 --out run",
        "arena run expert search:32:expert --players 2 --games 12",
    ):
        assert "compiling" not in sorry(words)
